"""Files in, and records out."""

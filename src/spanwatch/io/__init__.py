"""Files in, and records out."""

from spanwatch.io import forks as forks  # Before any reader loads polars.

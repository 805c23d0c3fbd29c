"""Structures with known damage."""

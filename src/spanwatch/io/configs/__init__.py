"""A structure's TOML file: its columns, events, thresholds, members and reading options."""

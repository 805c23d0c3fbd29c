"""Speed cases: each module lists its own as `CASES`."""

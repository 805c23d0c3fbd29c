"""Work that spans many analyses."""

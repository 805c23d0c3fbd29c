"""A plain-Python twin of each kernel, written straight from the formula."""

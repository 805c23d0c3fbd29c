"""Figures and pages out."""

from spanwatch.core.lazy import lazy_names

# Loaded on first use: the command line's summaries need the words, but not Matplotlib.
__getattr__, __dir__, __all__ = lazy_names(__name__, __file__)

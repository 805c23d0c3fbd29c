"""Figures and pages out."""

import lazy_loader

# Loaded on first use: the command line's summaries need the words, but not Matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

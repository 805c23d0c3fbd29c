"""Structural health monitoring: whether a structure changed, when, where and by how much."""

from spanwatch.core.lazy import lazy_names

__version__ = "0.1.0"

# The public names are listed in __init__.pyi. Each loads on first use, which keeps the file
# readers, plotting and the command line out of programs that do not need them.
__getattr__, __dir__, __all__ = lazy_names(__name__, __file__)

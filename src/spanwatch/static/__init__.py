"""Static records: normalisation, clustering of windows, the alarm and the monitor."""

from spanwatch.core.lazy import lazy_names

__getattr__, __dir__, __all__ = lazy_names(__name__, __file__)

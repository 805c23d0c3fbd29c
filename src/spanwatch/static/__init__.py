"""Static records: normalisation, clustering of windows, the alarm and the monitor."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""The alarm, live."""

from spanwatch.static.monitor.watch import Monitor

__all__ = ["Monitor"]

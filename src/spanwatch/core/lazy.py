"""Public names that load on first use, safely from any thread."""

import threading
from collections.abc import Callable
from typing import Any

import lazy_loader

# Threads that enter one package by different modules at once can each find it half imported.
_loading = threading.RLock()


def lazy_names(
    package: str, file: str
) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """A package's `__getattr__`, `__dir__` and `__all__`, for the names in its `__init__.pyi`."""
    load, listing, names = lazy_loader.attach_stub(package, file)

    def load_alone(name: str) -> Any:
        if name not in names:  # Python asks while importing, when waiting could deadlock.
            return load(name)
        with _loading:
            return load(name)

    return load_alone, listing, names

"""Ctrl-C that always ends the command.

Inside Numba's compiler, a KeyboardInterrupt can be swallowed, turn into another error, or leave a
lock held for which another thread then waits for ever.
"""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from spanwatch.cli.terminal import Status

_GRACE_SECONDS = 3.0
_SHOW_CURSOR = "\x1b[?25h\n"  # A progress bar hides it.


@contextmanager
def stopping_on_ctrl_c() -> Iterator[None]:
    """Raise KeyboardInterrupt as usual, and end the process if the block does not end soon."""
    usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not usual or threading.current_thread() is not threading.main_thread():
        yield
        return
    deadline, hook = threading.Timer(_GRACE_SECONDS, _give_up), sys.unraisablehook

    def interrupt(*_: object) -> None:
        if deadline.ident is None:
            deadline.start()
        sys.unraisablehook = lambda _: None
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except Exception:
        if deadline.ident is None:
            raise
        raise KeyboardInterrupt from None
    finally:
        deadline.cancel()
        sys.unraisablehook = hook
        signal.signal(signal.SIGINT, signal.default_int_handler)


def let_ctrl_c_end_waits() -> None:
    """Undo a side effect of importing polars, after which a wait on a lock outlasts Ctrl-C."""
    if sys.platform != "win32":
        signal.siginterrupt(signal.SIGINT, True)


def _give_up() -> None:
    os.write(2, f"{_SHOW_CURSOR if os.isatty(2) else ''}spanwatch: interrupted\n".encode())
    os._exit(Status.INTERRUPTED)

"""Reading in a forked process.

polars' threads do not survive a fork, and a child that uses them waits for ever. So a child of a
process that had loaded polars hands its reading to a fresh interpreter.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")

_FORKED_WITHOUT_EXEC = 0x40  # Among the flags that Linux keeps of a process.
_SERVE = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); "
    f"from {__name__} import serve; serve()"
)


def _is_fork() -> bool:
    status = Path("/proc/self/stat")
    flags = int(status.read_bytes().rpartition(b")")[2].split()[6]) if status.exists() else 0
    return bool(flags & _FORKED_WITHOUT_EXEC)


# This module loads before the readers do, so a polars that is already here may be a parent's.
_SAFE_PROCESS = None if "polars" in sys.modules and _is_fork() else os.getpid()


def relayed(produce: Callable[[], Iterator[Item]]) -> Iterator[Item]:
    """The items of `produce()`, which must pickle, made in a process where polars works."""
    if os.getpid() == _SAFE_PROCESS:
        yield from produce()
        return
    command = [sys.executable, "-P", "-c", _SERVE]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        assert reader.stdin
        assert reader.stdout
        try:
            pickle.dump(sys.path, reader.stdin)
            pickle.dump(produce, reader.stdin)
            reader.stdin.close()
            while (message := pickle.load(reader.stdout)) is not None:
                if isinstance(message, Exception):
                    raise message
                yield message[0]
        finally:
            reader.kill()


def fork_safe(function: Callable[Arguments, Item]) -> Callable[Arguments, Item]:
    """Make a module's function, whose arguments and result pickle, work after a fork."""

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Item:
        if os.getpid() == _SAFE_PROCESS:
            return function(*args, **kwargs)
        (result,) = relayed(partial(_once, partial(call, *args, **kwargs)))
        return result

    return call


def _once(call: Callable[[], Item]) -> Iterator[Item]:
    yield call()


def serve() -> None:
    """Answer one `relayed` request on the standard streams."""

    def send(message: Any) -> None:
        pickle.dump(message, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
        sys.stdout.buffer.flush()

    try:
        for item in pickle.load(sys.stdin.buffer)():
            send((item,))
    except Exception as error:
        send(error)
    send(None)

"""The one helper that runs GIL-free kernels on several threads."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from numbers import Integral
from typing import TypeVar

from spanwatch.core.errors import InputError
from spanwatch.core.groups import group_folders
from spanwatch.core.progress import report_progress

Block = TypeVar("Block")
Output = TypeVar("Output")

_GRACE_SECONDS = 2.0
_QUOTA_FILES = {2: ("cpu.max",), 1: ("cpu.cfs_quota_us", "cpu.cfs_period_us")}


@cache
def _container_quota() -> float:
    least = math.inf
    for version, folder in group_folders("cpu"):
        with suppress(OSError, ValueError):  # Not mounted here, or a quota of "max".
            text = " ".join((folder / name).read_text() for name in _QUOTA_FILES[version])
            quota, period = map(int, text.split())
            if quota > 0:
                least = min(least, math.ceil(quota / period))
    return least


def worker_count(workers: int | None) -> int:
    """`workers`, or by default the CPUs that this process may use."""
    if workers is None:
        cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return int(min(cpus or 1, _container_quota()))
    if not isinstance(workers, Integral) or workers < 1:
        raise InputError(f"workers must be a whole number from 1, or None; got {workers!r}")
    return int(workers)


def run_blocks(
    task: Callable[[Block], Output],
    blocks: Sequence[Block],
    workers: int | None,
    stage: str | None = None,
) -> list[Output]:
    """Return `task(block)` for each block, in order, reporting progress as `stage`.

    The caller's thread works too, so Ctrl-C is heard between blocks. No thread outlives the
    call, which keeps a later fork safe.
    """
    waiting = deque(enumerate(blocks))
    outputs: dict[int, Output] = {}
    failures: list[BaseException] = []

    def work(reports_as: str | None = None) -> None:
        try:
            while not failures:
                try:
                    index, block = waiting.popleft()
                except IndexError:
                    return
                outputs[index] = task(block)
                if reports_as:
                    report_progress(reports_as, len(blocks) - len(waiting), len(blocks))
        except BaseException as failure:
            failures.append(failure)

    extra_threads = min(worker_count(workers), len(blocks)) - 1
    threads = [threading.Thread(target=work, daemon=True) for _ in range(extra_threads)]
    for thread in threads:
        thread.start()
    work(stage)
    # Ctrl-C can leave Numba's compiler lock held, and a thread waiting for it would never end.
    interrupted = any(not isinstance(failure, Exception) for failure in failures)
    for thread in threads:
        thread.join(_GRACE_SECONDS if interrupted else None)
    if failures:
        raise failures[0]
    if stage:
        report_progress(stage, len(blocks), len(blocks))
    return [outputs[index] for index in range(len(blocks))]

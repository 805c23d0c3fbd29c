"""`warm_up`: compile now, not on the first request."""

from collections.abc import Callable
from functools import partial

import numba
import numpy as np

from spanwatch.core.progress import report_progress
from spanwatch.rough import kmeans_1d, positive_region
from spanwatch.static.detection import detect
from spanwatch.symbolic import (
    METRICS,
    cluster_intervals,
    cut,
    interval_distances,
    linkage,
    validity,
)

_MIDDLING, _LARGE = 1000, 2500  # Objects, whose matrices are merged by a chain and in rounds.


def warm_up() -> None:
    """Compile every built-in kernel, or load it from the cache. None compiles afterwards.

    Call it when a service starts, and before it forks. A `Dissimilarity` of your own is not built
    in: it compiles when it is made and first used.
    """
    if numba.config.DISABLE_JIT:
        return
    steps: list[Callable[[], None]] = [_static, _rough]
    for dtype in ("float64", "float32"):
        steps += [partial(step, dtype) for step in (_metrics, _trees)]
    for done, step in enumerate(steps):
        report_progress("Compiling", done, len(steps))
        step()
    report_progress("Compiling", len(steps), len(steps))


def _static() -> None:
    """Sixty days, of several readings an hour and with a hole."""
    minutes = np.arange(0, 60 * 24 * 60, 20)
    readings = np.random.default_rng(0).normal(size=(len(minutes), 3))
    readings[2000:2100, 0] = np.nan
    detect(readings, times=minutes.astype("datetime64[m]"), workers=1)


def _rough() -> None:
    kmeans_1d([0.0, 1.0, 2.0], 2)
    for dtype in (np.int64, np.uint8):
        positive_region(np.array([[0], [1]], dtype), [0, 1])


def _metrics(dtype: str) -> None:
    lower = np.arange(3.0)
    for metric in METRICS:
        interval_distances(lower, lower + 1, metric, dtype)
    distances = interval_distances(lower, lower + 1, dtype=dtype, gamma=0.25)
    validity(distances, cut(linkage(distances), 2))


def _trees(dtype: str) -> None:
    """Each way to a tree, at the least size that takes it."""
    lower = np.random.default_rng(0).random((_LARGE, 1))
    linkage(interval_distances(lower[:_MIDDLING], lower[:_MIDDLING], dtype=dtype), "ward")
    distances = interval_distances(lower, lower, dtype=dtype)
    linkage(distances, "ward")
    linkage(distances, "single")
    # Without the matrix: lists of neighbours, and a k-d tree for single linkage.
    lower = np.arange(200.0) ** 2
    linkage(interval_distances(lower, lower, dtype=dtype), memory="100kB")
    for method in ("ward", "single"):
        cluster_intervals(lower, lower, method, memory="100kB", dtype=dtype)

"""Regression terms for measured loads, for shared factors, and for the daily and yearly cycles."""

from collections.abc import Sequence

import numpy as np

from spanwatch.core.arrays import Floats
from spanwatch.static.alarm.series import interpolated

_LAGS = (2.0, 8.0, 32.0, 128.0)  # Blocks.
_RECORD_PER_LAG = 20.0  # A longer lag would pass for a trend.
_ROWS_PER_TERM = 10
_FORGOTTEN = 3.0  # Lags.


def load_terms(times: Floats, loads: Floats, at: Floats) -> Floats:
    """Curved and lagged forms of each load at the times `at`, the simplest first.

    `loads` has a row for each of `times`, which may start before `at` and be denser.
    """
    if not loads.shape[1]:
        return np.empty((len(at), 0))
    history = interpolated(loads, times)
    rows = np.searchsorted(times, at)
    history = (history - history[rows].mean(axis=0)) / history[rows].std(axis=0).clip(1e-100)
    now = history[rows]
    lags = [lag for lag in _LAGS if lag * _RECORD_PER_LAG <= at[-1] - at[0]]
    lagged = [_lagged(times, history, lag)[rows] for lag in lags]
    forms = [now, *lagged[:1], now**2, *lagged[1:2], now**3, *lagged[2:], np.abs(now) ** 3]
    forms = forms[: max(len(at) // (_ROWS_PER_TERM * loads.shape[1]), 1)]
    used = sum(any(one is form for form in forms) for one in lagged)
    return np.hstack([*forms, _unknown_past(at - times[0], lags[:used])])


def factor_terms(times: Floats, factors: Floats, leading: int) -> Floats:
    """The factors, the strongest first, with the forms that unmeasured loads may take.

    The `leading` ones are curved and lagged, and the first is also multiplied by the next two and
    by its own past. `times` are in usual spacings.
    """
    if not factors.size:
        return factors
    factors = factors - factors.mean(axis=0)
    main, first = factors[:, :leading], factors[:, :1]
    short, long = (_lagged(times, main, lag) for lag in _LAGS[:2])
    past = long[:, :1]
    products = [main**2, first**3, first * factors[:, 1:3], first * past, past**2]
    return np.hstack([factors, short, long, *products, _unknown_past(times, _LAGS[1:2])])


def _unknown_past(elapsed: Floats, lags: Sequence[float]) -> Floats:
    """What lagged terms still owe to the time before the first reading; it passes for a trend."""
    return np.exp(-elapsed[:, None] / [lag for lag in lags if elapsed[0] < _FORGOTTEN * lag])


def _lagged(times: Floats, values: Floats, lag: float) -> Floats:
    """First-order lag, summed by doubling the reach of each row."""
    keep = np.exp(-np.diff(times, prepend=-np.inf) / lag)[:, None]
    lagged = (1.0 - keep) * values
    reach = 1
    while reach < len(times):
        lagged[reach:] += keep[reach:] * lagged[:-reach]
        keep[reach:] = keep[reach:] * keep[:-reach]
        reach *= 2
    return np.asarray(lagged)


def cycle_terms(times: Floats, period: float, harmonics: int) -> Floats:
    """Sines and cosines of `period` and its first harmonics."""
    angles = np.outer(2.0 * np.pi * times / period, np.arange(1, harmonics + 1))
    return np.hstack([np.sin(angles), np.cos(angles)])

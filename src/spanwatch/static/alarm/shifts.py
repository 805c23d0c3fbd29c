"""From a movement of the channels to the shifts of the sensors."""

import math
from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Floats, Integers
from spanwatch.static.alarm.channels import Mixing

_POSSIBLY = 0.2
_CLEAR, _NOTABLE = 2.0, 0.2  # Standard deviations, and a share of the largest shift.
_ODDS = (0.4, 0.1, 0.1, 0.1, 0.1, 0.05)  # Beforehand, that one sensor shifted, two, etc.
_EXTENDED = 12


class Shifts(NamedTuple):
    """Each sensor's shift and its standard deviation. `clear` lists the notable, largest first.

    whitened: the evidence behind them, as `whitened` gives it.
    like_weather: sensors showed it alone, but it vanishes once the others explain them.
    """

    size: Floats
    uncertainty: Floats
    clear: Integers
    single: bool
    whitened: tuple[Floats, Floats]
    like_weather: bool = False


def whitened(mixing: Mixing, height: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """The channels' movement, and (channels, sensors) each sensor's pattern, in white noise."""
    known = np.isfinite(variance) & np.isfinite(height)
    # Channels are fitted apart, so their errors do not cancel as exactly as their noise does.
    correlation = 0.9 * mixing.correlation[np.ix_(known, known)] + 0.1 * np.eye(known.sum())
    scale = np.sqrt(variance[known])
    both = np.column_stack([height[known], mixing.weights.T[known]]) / scale[:, None]
    variances, axes = np.linalg.eigh(correlation)
    both = (axes / np.sqrt(variances.clip(0.1))).T @ both
    return both[:, 0], both[:, 1:]


def attribute(mixing: Mixing, height: Floats, variance: Floats) -> Shifts:
    """The shifts that explain the channels' `height`.

    A shift that mimics the weather cannot be told from it, so the data leave part of the answer
    open. We average over the accounts that one sensor shifted, that a few did, and that all did,
    each by its evidence; the uncertainty includes their disagreement.
    """
    moved, patterns = seen = whitened(mixing, height, variance)
    read = np.isfinite(variance[: mixing.sensors] + height[: mixing.sensors])
    read |= not read.any()  # Only factors were read, and any sensor may have a part in them.
    unit = 1.0 / np.linalg.norm(patterns[:, read], axis=0).clip(1e-100)
    patterns = patterns[:, read] * unit
    gram, alone, count = patterns.T @ patterns, patterns.T @ moved, len(unit)
    # Shifts may largely cancel in the channels, so a few of them need a roomy prior.
    few, many = 2.0 * (alone**2).max() + 1.0, 3.0 * float(moved @ moved) / count + 1.0
    sets, accounts = np.arange(count)[:, None], []
    for size, odds in enumerate(_ODDS[:count], start=1):
        accounts.append(_accounts(gram, alone, sets, few, odds / math.comb(count, size)))
        sets = _extended(sets[np.argsort(-accounts[-1][0])[:_EXTENDED]], count)
    accounts.append(_accounts(gram, alone, np.arange(count)[None], many, 1.0 - sum(_ODDS)))
    evidence, sizes, variances = (np.concatenate(parts) for parts in zip(*accounts, strict=True))
    weights = np.exp(evidence - evidence.max())
    weights /= weights.sum()
    size = weights @ sizes
    single = bool(count == 1 or weights[:count].sum() > _POSSIBLY)
    # Several shifted sensors may well have smaller company, which only the last account allows.
    open_part = 0.0 if single else 0.5 * variances[-1]
    spread = np.sqrt((weights @ (variances + (sizes - size) ** 2) + open_part).clip(1.0))
    if single:
        clear = weights[:count].argmax(keepdims=True)
    else:
        order = np.argsort(-np.abs(size), kind="stable")
        notable = (np.abs(size) > _CLEAR * spread) & (np.abs(size) > _NOTABLE * np.abs(size).max())
        clear = np.r_[order[0], order[1:][notable[order[1:]]]]
    shifts = np.full((2, mixing.sensors), np.nan)
    shifts[:, read] = size * unit, spread * unit
    return Shifts(shifts[0], shifts[1], np.flatnonzero(read)[clear], single, seen)


def _extended(sets: Integers, count: int) -> Integers:
    """Every set that holds one more sensor than one of `sets`."""
    larger = {tuple(sorted({*one, more})) for one in sets.tolist() for more in range(count)}
    return np.array(sorted(one for one in larger if len(one) > sets.shape[1]))


def _accounts(
    gram: Floats, alone: Floats, sets: Integers, prior: float, odds: float
) -> tuple[Floats, Floats, Floats]:
    """For each set of shifted sensors: its log evidence, the shifts and their variances."""
    precision = gram[sets[:, :, None], sets[:, None, :]] + np.eye(sets.shape[1]) / prior
    covariance = np.linalg.inv(precision)
    size = np.einsum("sij,sj->si", covariance, alone[sets])
    fit = np.einsum("si,si->s", size, alone[sets]) - np.linalg.slogdet(prior * precision)[1]
    sizes, variances = np.zeros((2, len(sets), len(gram)))
    np.put_along_axis(sizes, sets, size, axis=1)
    np.put_along_axis(variances, sets, np.einsum("sii->si", covariance), axis=1)
    return 0.5 * fit + np.log(odds), sizes, variances

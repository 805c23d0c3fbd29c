"""Which member's damage, if any, makes the pattern of a change."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import log_ndtr, logsumexp

from spanwatch.core.arrays import Floats
from spanwatch.static.criteria import NONE_OF_THESE, SENSOR_FAULT
from spanwatch.static.findings import Candidate

_MEMBER, _FAULT, _NEITHER = 0.45, 0.45, 0.1  # The odds beforehand.
_TABLE_ERRORS = (0.0, 0.05, 0.15)  # Of each shift: a model is never the structure.
_ALWAYS_LISTED, _WORTH_LISTING = 10, 1e-4


def rank_members(
    moved: Floats,
    patterns: Floats,
    sensors: Sequence[str],
    members: Mapping[str, Mapping[str, float]],
) -> tuple[Candidate, ...]:
    """The members, a sensor's fault and neither, by their posterior probability.

    `moved` is the change in white noise, and `patterns` the (channels, sensors) part of a unit
    shift of each sensor in it. Every account may be as large as what was seen, so only the pattern
    decides between them. Damage has the sign of the table; a fault has either.
    """
    table = np.array([[shifts.get(name, 0.0) for name in sensors] for shifts in members.values()])
    room = float(moved @ moved) + 1.0
    of_members = np.array([_member(moved, patterns, shifts, room) for shifts in table])
    of_faults = np.array([_along(moved, pattern, room) for pattern in patterns.T])
    faults = logsumexp(of_faults[:, 0]) + np.log(_FAULT / len(sensors))
    neither = _any_pattern(moved, patterns, room) + np.log(_NEITHER)
    evidence = np.r_[of_members[:, 0] + np.log(_MEMBER / len(table)), faults, neither]
    chances = np.exp(evidence - logsumexp(evidence)).tolist()
    ranked = sorted(
        (
            Candidate(name, chance, size, uncertainty)
            for name, chance, (_, size, uncertainty) in zip(
                members, chances, of_members.tolist(), strict=False
            )
        ),
        key=lambda one: -one.probability,
    )
    worth = max(sum(one.probability >= _WORTH_LISTING for one in ranked), _ALWAYS_LISTED)
    faulty = int(of_faults[:, 0].argmax())
    _, offset, doubt = of_faults[faulty].tolist()
    others = [
        Candidate(SENSOR_FAULT, chances[-2], offset, doubt, "sensor", sensors[faulty]),
        Candidate(NONE_OF_THESE, chances[-1], np.nan, np.nan, "none"),
    ]
    return tuple(sorted(ranked[:worth] + others, key=lambda one: -one.probability))


def _along(moved: Floats, pattern: Floats, room: float) -> tuple[float, float, float]:
    """The log evidence that `moved` is a multiple of `pattern`; the multiple, and its deviation."""
    length = float(np.linalg.norm(pattern))
    if length < 1e-100:
        return -np.inf, np.nan, np.nan
    z = float(pattern @ moved) / length
    left = moved @ moved - z**2 * room / (1.0 + room)
    return -0.5 * float(left + np.log1p(room)), z / length, 1.0 / length


def _member(
    moved: Floats, patterns: Floats, shifts: Floats, room: float
) -> tuple[float, float, float]:
    """The same for damage, which is positive, averaged over how wrong the table may be."""
    pattern = patterns @ shifts
    if np.isnan(size := _along(moved, pattern, room)[1]):
        return -np.inf, np.nan, np.nan
    axes, spreads, _ = np.linalg.svd(patterns * (size * shifts))
    spreads = np.pad(spreads, (0, len(axes) - len(spreads)))
    accounts = []
    for error in _TABLE_ERRORS:
        scales = np.hypot(1.0, error * spreads)
        seen, wanted = moved @ axes / scales, pattern @ axes / scales
        shrunk = room * (wanted @ wanted) / (pattern @ pattern)
        evidence, size, deviation = _along(seen, wanted, shrunk)
        evidence += np.log(2.0) + log_ndtr(size / deviation) - np.log(scales).sum()
        accounts.append((evidence - np.log(len(_TABLE_ERRORS)), size, deviation))
    evidences, sizes, deviations = np.transpose(accounts)
    weights = np.exp(evidences - logsumexp(evidences))
    size = float(weights @ sizes)
    variance = weights @ (deviations**2 + (sizes - size) ** 2)
    return float(logsumexp(evidences)), max(size, 0.0), float(np.sqrt(variance))


def _any_pattern(moved: Floats, patterns: Floats, room: float) -> float:
    """The log evidence that every sensor shifted by its own amount."""
    units = patterns / np.linalg.norm(patterns, axis=0).clip(1e-100)
    covariance = np.eye(len(moved)) + room / units.shape[1] * units @ units.T
    return -0.5 * float(
        moved @ np.linalg.solve(covariance, moved) + np.linalg.slogdet(covariance)[1]
    )

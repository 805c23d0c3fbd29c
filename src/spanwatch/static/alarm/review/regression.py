"""The alarm's model of a sensor, fitted again with the columns that a review needs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spanwatch.core.arrays import Floats
from spanwatch.static.alarm.model import NOISE_PARTS, Channel, Fit, first_fit, fit
from spanwatch.static.alarm.terms import ALL_LOADS, RATE, Terms

TURNS = "turns"
_KNOTS, _ROWS_A_KNOT = 24, 8
_ROUNDS = 20
_SETTLING = np.array([0.5, 0.2])  # Of the record: the times in which a young structure settles.
_BEND = 0.5  # Makes all the bends together about as large as one other column.


def turns_of(times: Floats) -> tuple[Floats, Floats]:
    """Columns with which the steady rate may die away or turn smoothly, and their speeds."""
    knots = np.linspace(0.0, times[-1], min(_KNOTS, len(times) // _ROWS_A_KNOT) + 2)[1:-1]
    past = (times[:, None] - knots) / times[-1]
    bends = np.hypot(past, 0.5 / len(knots))
    decays = np.exp(-times[:, None] / times[-1] / _SETTLING)
    columns = np.hstack([decays, bends])
    speeds = np.hstack([-decays / _SETTLING, past / bends]) / times[-1]
    slope, level = np.polyfit(times, columns, 1)
    left = columns - level - np.outer(times, slope)
    sizes = np.r_[left[:, : len(_SETTLING)].std(axis=0), np.full(len(knots), _BEND)]
    return left / sizes, (speeds - slope) / sizes


def bare(channel: Channel) -> Channel:
    """`channel`, explained by a level and a rate alone."""
    terms, line = channel.terms, slice(RATE + 1)
    fewer = _with(terms, terms.columns[:, line], terms.groups[line], terms.causes[line])
    return replace(channel, terms=fewer, declared=channel.declared[:, :0])


def turning(channel: Channel) -> Channel:
    """`channel`, with a rate that may turn."""
    terms, turns = _with_tied_starts(channel.terms), turns_of(channel.timeline.times)[0]
    of_turns = terms.groups.max() + 1 + (np.arange(turns.shape[1]) >= len(_SETTLING))
    groups, causes = np.r_[terms.groups, of_turns], np.r_[terms.causes, [TURNS] * len(of_turns)]
    return replace(channel, terms=_with(terms, np.hstack([terms.columns, turns]), groups, causes))


def _with_tied_starts(terms: Terms) -> Terms:
    """With each lag's unknown start in that lag's own group, and so about as large as the lag.

    A start looks like settling, and left free it could cancel any amount of that.
    """
    starts, lagged = terms.of_starts, terms.lagged
    if not starts.any():
        return terms
    tied = np.tile(0.5 * terms.columns[:, starts], len(lagged) // starts.sum())
    return _with(
        terms,
        np.hstack([terms.columns[:, ~starts], tied]),
        np.r_[terms.groups[~starts], terms.groups[lagged]],
        np.r_[terms.causes[~starts], [ALL_LOADS] * len(lagged)],
    )


def _with(terms: Terms, columns: Floats, groups: np.ndarray, causes: np.ndarray) -> Terms:
    unseen = np.isin(np.arange(groups.max() + 1), np.flatnonzero(terms.unseen))
    slopes = np.zeros((len(groups), 0))
    return replace(
        terms, columns=columns, groups=groups, causes=causes, slopes=slopes, unseen=unseen
    )


def moving(channel: Channel, columns: Sequence[Floats]) -> Channel:
    """`channel`, with these columns last, at free heights."""
    return replace(channel, declared=np.column_stack([channel.declared, *columns]))


def rescaled(channel: Channel, values: Floats) -> Channel:
    """`channel` with other `values`, in the sensor's units; scaled to what free columns leave."""
    read = channel.read
    free = np.hstack([channel.terms.columns[:, : RATE + 1], channel.declared])[read]
    left = values[read] - free @ np.linalg.lstsq(free, values[read])[0]
    scale = float(max(left.std(), 1e-4 * values[read].std(), 1e-6 * channel.scale))
    unloaded = channel.terms.unloaded
    extra = (channel.extra - unloaded).clip(0.0) * (channel.scale / scale) ** 2 + unloaded
    return replace(channel, values=np.nan_to_num(values / scale), extra=extra, scale=scale)


def settled(channel: Channel) -> Fit:
    """The fit, with every variance learnt afresh."""
    start = first_fit(channel)
    return fit(channel, (), start.variances.with_free_rate(), _ROUNDS)


def noise_variance(one: Fit) -> float:
    """Of all the noise's parts together, in the channel's scale."""
    return float((one.variances.noise @ NOISE_PARTS).sum())


def deviations(one: Fit, columns: Floats, places: np.ndarray) -> Floats:
    """The standard deviation of `columns` times the coefficients at `places`."""
    return np.asarray(one.channel.scale * np.linalg.norm(columns @ one.root[:, places].T, axis=1))

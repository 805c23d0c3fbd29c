"""The model of a whole record: first each sensor alone, then with the others to explain it.

Searching each sensor alone first means that no sensor's movement can hide another's, and that
movement which all share cannot pass for weather.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spanwatch.core.arrays import Floats
from spanwatch.records.events import Declared
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.averaging import Averages
from spanwatch.static.alarm.calibration import Calibration
from spanwatch.static.alarm.channels import Mixing
from spanwatch.static.alarm.excursions import Departure, departures, rows_of
from spanwatch.static.alarm.jumps import jumps
from spanwatch.static.alarm.model import Fit, first_fit, fit
from spanwatch.static.alarm.moves import Move, corrected, doubtful_shapes, moves_alone
from spanwatch.static.alarm.preparation import Setting
from spanwatch.static.alarm.search import Search
from spanwatch.static.alarm.shapes import Shape
from spanwatch.static.alarm.terms import YEAR, Terms
from spanwatch.static.alarm.timeline import Timeline

_WHOLE = np.ones(1)


@dataclass(frozen=True, eq=False)
class Analysis:
    """`alone` fits each sensor. `mixed` fits each channel, less the movement found alone.

    departures: of each sensor's channel.
    """

    averages: Averages
    timeline: Timeline
    terms: Terms
    calibration: Calibration
    threshold: float
    alone: list[Fit]
    mixing: Mixing
    mixed: list[Fit]
    moves: list[Move]
    departures: list[list[Departure]]


def analyse(
    averages: Averages, loads: tuple[str, ...], events: Sequence[Declared], rate: float
) -> Analysis:
    """Fit the model, and find the movement whose p-value is at most `rate`."""
    setting = Setting.of(averages, loads, events)
    sensors = averages.counts.shape[1]
    year = YEAR / averages.grid.block if loads and averages.grid.has_clock else None
    first = _searched(setting, Calibration.of(sensors, len(averages.times)), rate, year)
    # Movement would pass for lurching, so the noise is judged only with all of it taken out.
    calibration = first.calibration.among(first.mixed[:sensors], first.mixing.shares)
    threshold = calibration.threshold(rate)
    if any(move.found.strength < threshold for move in first.moves):
        return _searched(setting, calibration, rate, year)
    return replace(first, calibration=calibration, threshold=threshold)


def _searched(
    setting: Setting, calibration: Calibration, rate: float, year: float | None
) -> Analysis:
    averages, threshold = setting.averages, calibration.threshold(rate)
    sensors = averages.counts.shape[1]
    searches, spells, frosts = _search_alone(setting, threshold, year)
    alone = [search.fits[0] for search in searches]
    mixing, unmoved = setting.mix(alone)
    seen = [
        move for index, search in enumerate(searches) for move in moves_alone(search, index, mixing)
    ]
    doubtful = doubtful_shapes(seen)
    mixed = _fit_channels(setting, mixing, unmoved, alone, spells, frosts, doubtful)
    together = [(list(range(sensors)), mixing.shares, None)] if sensors > 1 else []
    singly = [([index], _WHOLE, year) for index in np.flatnonzero(mixing.borrows).tolist()]
    moves: list[Move] = []
    for chosen, shares, response_year in (*together, *singly):
        search = Search([mixed[index] for index in chosen], shares, threshold, response_year).run()
        heights = np.zeros((len(search.found), len(mixed)))
        for index, one in zip(chosen, search.fits, strict=True):
            mixed[index] = one
            heights[:, index] = one.channel.scale * one.heights[len(one.heights) - len(heights) :]
        moves.extend(map(Move, search.found, heights))
        for lead, spell in search.spells:
            spells[chosen[lead]].append(spell)
    return Analysis(
        averages=averages,
        timeline=setting.timeline,
        terms=setting.terms,
        calibration=calibration,
        threshold=threshold,
        alone=alone,
        mixing=mixing,
        mixed=mixed,
        moves=[*corrected(seen, doubtful, mixed, mixing), *moves],
        departures=spells,
    )


def _search_alone(
    setting: Setting, threshold: float, year: float | None
) -> tuple[list[Search], list[list[Departure]], list[Departure]]:
    """Each sensor's search, the departures set aside for it, and those that the mixes show."""
    readings, timeline = setting.averages.blocks.values, setting.timeline
    units = np.eye(readings.shape[1])
    fits = [first_fit(setting.channel(i, readings[:, i], unit)) for i, unit in enumerate(units)]
    shared: list[Departure] = []
    if len(fits) > 1:
        # A frost that is plain beside the other sensors is only a doubtful step in each alone.
        mixing, filled = setting.mix(fits)
        for index in np.flatnonzero(mixing.borrows).tolist():
            own = np.where(np.isnan(readings[:, index]), np.nan, filled @ mixing.weights[:, index])
            shared += [spell for spell in departures(own, timeline) if spell.is_long]
    searches, spells = [], [_departures(one, shared) for one in fits]
    for index, one in enumerate(fits):
        searches.append(Search([_without(one, spells[index])], _WHOLE, threshold, year).run())
        spells[index] += [spell for _, spell in searches[-1].spells]
        for found in jumps(setting.averages, index, searches[-1].fits[0]):
            searches[-1].add(found)
    return searches, spells, shared


def _fit_channels(
    setting: Setting,
    mixing: Mixing,
    unmoved: Floats,
    alone: Sequence[Fit],
    spells: list[list[Departure]],
    frosts: list[Departure],
    shapes: tuple[Shape, ...],
) -> list[Fit]:
    """The fit of each channel. Those that borrow hold `shapes`, and get their own `spells`."""
    fits = []
    for index, weights in enumerate(mixing.weights.T):
        if not mixing.mixes[index]:
            fits.append(_as_channel(alone[index], weights[index]))
            continue
        fits.append(first_fit(setting.channel(index, unmoved @ weights, weights), shapes))
        if index < mixing.sensors:
            spells[index] = _departures(fits[-1])
    # A spell that is plain in one channel is faint in those that borrow from it, and would pool.
    shared = frosts + [spell for found in spells for spell in found if spell.is_long]
    for index in np.flatnonzero(mixing.mixes).tolist():
        fits[index] = _without(fits[index], shared + (spells[index] if index < len(spells) else []))
    return fits


def _departures(one: Fit, known: Sequence[Departure] = ()) -> list[Departure]:
    """The terms for the start would bend a first level into a spell, so they are left in."""
    start = one.part(np.flatnonzero(one.channel.terms.of_starts))
    return departures(one.residual + start, one.channel.timeline, known)


def _without(one: Fit, spells: Sequence[Departure]) -> Fit:
    rows = rows_of(spells, len(one.channel.values))
    if not 0 < (rows & one.channel.read).sum() < 0.5 * one.channel.read.sum():
        return one
    return fit(one.channel.without(rows), one.shapes, one.variances, tuning.REFIT_ROUNDS)


def _as_channel(one: Fit, weight: float) -> Fit:
    """A sensor's fit as that of its channel. Its shapes stay in, at a height of nothing."""
    channel = one.channel
    values = (channel.values - one.movement) * (channel.counts > 0)
    scaled = replace(channel, values=values, scale=weight * channel.scale)
    return fit(scaled, one.shapes, one.variances, 0)

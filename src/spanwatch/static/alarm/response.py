"""Changes in how strongly a sensor answers its loads, such as less uplift at the same water level.

Such a change may vanish at low load, so it can hide from the search for steps.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from spanwatch.core.arrays import Floats
from spanwatch.static.alarm.averaging import edges_of
from spanwatch.static.alarm.model import YEAR, Model
from spanwatch.static.alarm.ramps import Design, fit_ramps, noise_models
from spanwatch.static.alarm.series import plain_means

_READINGS_A_PERIOD = 8  # The misfit of a load model is smooth from one reading to the next.
_MOST_PERIODS = 160
_WORTH_A_TERM = 0.9
_SHARE = 0.2  # Of the false-alarm rate.
_MISFIT_DISCOUNT = 1.4  # No load model is exact, and its errors are not Gaussian.
_PLAUSIBLE = 6.0


class Response(NamedTuple):
    """One sensor's changed response, as the mean shift since a step within (earliest, latest)."""

    sensor: int
    time: float
    earliest: float
    latest: float
    log_p: float
    shift: float
    uncertainty: float


def changed_responses(model: Model, log_level: float) -> Iterator[Response]:
    """The sensors whose response changed, with a year of loads on either side to compare."""
    if not model.load_terms.size or model.years < 2.0:
        return
    for sensor in range(model.sensors):
        response = _best_change(model, sensor)
        if response and response.log_p <= log_level:
            yield response


def _best_change(model: Model, sensor: int) -> Response | None:
    read = ~np.isnan(model.values[:, sensor])
    length = max(_READINGS_A_PERIOD * model.spacing, model.times[-1] / _MOST_PERIODS)
    edges = edges_of((model.times[read] // length).astype(np.int64))
    required, optional = model.step_terms(sensor), np.hstack([model.load_terms, model.cycle_terms])
    table = np.column_stack([model.times, model.values[:, sensor], required, optional])[read]
    table = plain_means(table, edges)
    times, series = table[:, 0].copy(), table[:, 1:2]
    year = YEAR / model.grid.block
    rows = np.flatnonzero((times > times[0] + year) & (times < times[-1] - year))
    if not len(rows):
        return None
    terms = _selected(table[:, 2:], series[:, 0], required.shape[1])
    design = Design(
        times, terms, np.ones((terms.shape[1], 1), bool), noise_models(length, len(times))
    )
    coefficients = np.linalg.lstsq(terms, series[:, 0])[0]
    answer = terms[:, required.shape[1] :] @ coefficients[required.shape[1] :]
    steps = np.column_stack([times[rows - 1], times[rows]])
    # The unloaded state, where nothing shifts, is at one end of the response or the other.
    profiles = [answer - answer.min(), answer.max() - answer]
    fits = [fit_ramps(design, series, steps, profile=profile) for profile in profiles]
    ratios = np.array([fit.ratio[:, 0] for fit in fits])
    side, best = np.unravel_index(ratios.argmax(), ratios.shape)
    if not ratios[side, best] > 0:
        return None
    tries = 2.0 * ratios.size * model.sensors / _SHARE
    load = profiles[side][rows[best] :].mean()
    plausible = rows[ratios[side] >= ratios[side, best] - _PLAUSIBLE]
    readings = model.times[read]
    return Response(
        sensor,
        time=float(readings[edges[rows[best]]]),
        earliest=float(readings[edges[plausible[0] - 1]]),
        latest=float(readings[edges[plausible[-1] + 1] - 1]),
        log_p=float(log_ndtr(-np.sqrt(ratios[side, best] / _MISFIT_DISCOUNT)) + np.log(tries)),
        shift=float(fits[side].height[best, 0] * load),
        uncertainty=float(np.sqrt(fits[side].variance[best, 0] * _MISFIT_DISCOUNT) * load),
    )


def _selected(terms: Floats, series: Floats, required: int) -> Floats:
    """The first `required` terms, and those of the rest that each explain a tenth of what is left."""
    chosen = list(range(required))
    while len(chosen) < len(series) // 4:
        both = np.column_stack([terms, series])
        both -= terms[:, chosen] @ np.linalg.lstsq(terms[:, chosen], both)[0]
        others, left = both[:, :-1], both[:, -1]
        gains = (left @ others) ** 2 / ((others**2).sum(axis=0) + 1e-9)
        if not gains.max() > (1.0 - _WORTH_A_TERM) * (left @ left):
            break
        chosen.append(int(gains.argmax()))
    return terms[:, chosen]

"""Changes in how strongly a sensor answers its loads, such as less uplift at the same water level.

Such a change may vanish at low load, so it can hide from the search for steps.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from spanwatch.core.arrays import Floats
from spanwatch.static.alarm.averaging import edges_of
from spanwatch.static.alarm.model import YEAR, Model
from spanwatch.static.alarm.ramps import Design, fit_ramps, noise_models
from spanwatch.static.alarm.scan import Found
from spanwatch.static.alarm.series import plain_means
from spanwatch.static.alarm.shifts import Shifts, attribute

_READINGS_A_PERIOD = 8  # The misfit of a load model is smooth from one reading to the next.
_MOST_PERIODS = 160
_WORTH_A_TERM = 0.9
_SHARE = 0.2  # Of the false-alarm rate.
_MISFIT_DISCOUNT = 1.4  # No load model is exact, and its errors are not Gaussian.
_PLAUSIBLE = 6.0


class Response(NamedTuple):
    """A changed response, and the term that stands for it in a model."""

    found: Found
    term: Floats


def changed_responses(model: Model, log_level: float, doubted: Sequence[Found]) -> list[Response]:
    """Each sensor's clearest changed response. `doubted` ramps may be true, so are fitted too.

    Each needs a year of loads on either side, or the season would pass for it.
    """
    if not model.load_terms.size or model.years < 2.0:
        return []
    changes = (_best_change(model, sensor, log_level, doubted) for sensor in range(model.sensors))
    return [one for one in changes if one]


def is_known(response: Found, known: Sequence[Found]) -> bool:
    """Whether a changed response is part of one of the `known` changes."""
    return any(
        response.earliest <= other.latest
        and other.earliest <= response.latest
        and response.shifts.clear[0] in other.shifts.clear
        and not other.is_trend
        for other in known
    )


def _best_change(
    model: Model, sensor: int, log_level: float, doubted: Sequence[Found]
) -> Response | None:
    read = ~np.isnan(model.values[:, sensor])
    length = max(_READINGS_A_PERIOD * model.spacing, model.times[-1] / _MOST_PERIODS)
    edges = edges_of((model.times[read] // length).astype(np.int64))
    own = np.reshape([one.ramp for one in doubted if one.shifts.clear[0] == sensor], (-1, 2))
    required = model.step_terms(sensor, own)
    offered = np.hstack([required, model.load_terms, model.cycle_terms])
    table = np.column_stack([model.times, model.values[:, sensor], offered])[read]
    table = plain_means(table, edges)
    times, series = table[:, 0].copy(), table[:, 1:2]
    year = YEAR / model.grid.block
    rows = np.flatnonzero((times > times[0] + year) & (times < times[-1] - year))
    if not len(rows):
        return None
    chosen = _selected(table[:, 2:], series[:, 0], required.shape[1])
    terms = table[:, 2:][:, chosen]
    design = Design(
        times, terms, np.ones((terms.shape[1], 1), bool), noise_models(length, len(times))
    )
    coefficients = np.linalg.lstsq(terms, series[:, 0])[0]
    coefficients[: required.shape[1]] = 0.0
    answer = terms @ coefficients
    steps = np.column_stack([times[rows - 1], times[rows]])
    # The unloaded state, where nothing shifts, is at either end of the response, or between.
    unloaded = [answer.min(), answer.max(), answer.mean()]
    profiles = [answer - level for level in unloaded]
    fits = [fit_ramps(design, series, steps, profile=profile) for profile in profiles]
    ratios = np.array([fit.ratio[:, 0] for fit in fits])
    side, best = np.unravel_index(ratios.argmax(), ratios.shape)
    tries = 2.0 * ratios.size * model.sensors / _SHARE
    log_p = float(log_ndtr(-np.sqrt(ratios[side, best] / _MISFIT_DISCOUNT)) + np.log(tries))
    if log_p > log_level:
        return None
    plausible = rows[ratios[side] >= ratios[side, best] - _PLAUSIBLE]
    earliest, time, latest = model.times[read][
        [edges[plausible[0] - 1], edges[rows[best]], edges[plausible[-1] + 1] - 1]
    ]
    ramp, load = np.array([time - 1.0, time]), profiles[side][rows[best] :].mean()
    plain = model.fit(ramp[None])
    height, variance = plain.height[0], plain.variance[0]
    size, uncertainty, _, _ = attribute(model.mixing, height, variance)
    size[sensor] = fits[side].height[best, 0] * load
    uncertainty[sensor] = np.sqrt(fits[side].variance[best, 0] * _MISFIT_DISCOUNT) * abs(load)
    shifts = Shifts(size, uncertainty, np.array([sensor]), single=True)
    found = Found(ramp, earliest, latest, log_p, height, variance, shifts)
    term = (offered[:, chosen] @ coefficients - unloaded[side]) * (model.times >= time)
    return Response(found._replace(load_dependent=True, held=model.hold), term)


def _selected(terms: Floats, series: Floats, required: int) -> list[int]:
    """The first `required` terms, and the others that each explain a tenth of the rest."""
    chosen = list(range(required))
    while len(chosen) < len(series) // 4:
        both = np.column_stack([terms, series])
        both -= terms[:, chosen] @ np.linalg.lstsq(terms[:, chosen], both)[0]
        others, left = both[:, :-1], both[:, -1]
        gains = (left @ others) ** 2 / ((others**2).sum(axis=0) + 1e-9)
        if not gains.max() > (1.0 - _WORTH_A_TERM) * (left @ left):
            break
        chosen.append(int(gains.argmax()))
    return chosen

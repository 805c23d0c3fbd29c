"""Rival accounts of a significant ramp: weather that the model lacks, and the record's manners."""

import numpy as np

from spanwatch.core.arrays import Floats
from spanwatch.static.alarm.model import Allowance
from spanwatch.static.alarm.ramps import Fit
from spanwatch.static.alarm.scan import Found, Scan, say_of

_CHANCE_GAIN = 1.3  # What a useless slow term gains on wander, in twice the log likelihood.
_PLAINLY_NEEDED = 3.0  # Standard deviations of that gain.
_BENEFIT_OF_DOUBT = 4.0  # Weather is likelier than a change, and wins a close contest.
_YEARS_FOR_A_SEASON = 0.5  # Over less, a yearly cycle can mimic any trend.
_FEWEST_PLACES = 5
_QUANTILE, _ITS_SCORE = 0.95, 1.96


def is_weather(scan: Scan, found: Found) -> bool:
    """Whether more weather terms explain a ramp away. If so, the model keeps them.

    Relations are learnt from quick movements. Lags, curvature and unmeasured causes make slow
    movements differ, which leaves a part of the season in the channels.
    """
    model, ramp = scan.model, found.ramp[None]
    untried = [one for one in Allowance if one not in model.allowed]
    if found.is_trend and model.years < _YEARS_FOR_A_SEASON:
        untried = [one for one in untried if one is not Allowance.SEASON]
    if not untried:
        return False
    plain = model.fit(ramp)
    for allowance in untried:
        model.allowed.add(allowance)
        fuller = model.fit(ramp)
        terms = (fuller.coefficients != 0).sum(axis=0) - (plain.coefficients != 0).sum(axis=0)
        if not scan.is_significant(found.ramp, fuller) and _earn_their_place(terms, plain, fuller):
            model.discount_for(terms)
            model.review_departures()
            return True
        model.allowed.remove(allowance)
    return False


def _earn_their_place(terms: Floats, plain: Fit, fuller: Fit) -> bool:
    """Whether the added terms are needed beside the ramp, or do about as well without it.

    Enough terms would explain any ramp away, so that alone is no reason to keep them.
    """
    say = say_of(plain.ratio[0])
    gains = (plain.deviance - plain.ratio[0]) - (fuller.deviance - fuller.ratio[0])
    gain = say @ (np.nan_to_num(gains) - _CHANCE_GAIN * terms)
    needed = _PLAINLY_NEEDED * np.sqrt(2.0 * say**2 @ terms.clip(0))
    as_good = say @ (fuller.ratio[0] - 1.0) - _BENEFIT_OF_DOUBT
    return bool(terms.any() and gain > min(needed, as_good))


def stands_out(scan: Scan, found: Found, index: int) -> bool:
    """Whether the model's ramp `index` is significant, measured by its like at other places.

    Channels are fitted apart, so a slow cause that they share would count once for each. The
    other findings must be in the model by now, or true changes would discredit one another.
    """
    model, (start, end) = scan.model, found.ramp
    width = end - start
    ends = model.times[model.times >= width][:: max(int(width / model.spacing / 4), 1)]
    ends = ends[(ends < start + width / 4) | (ends > end + 3 * width / 4)]
    if len(ends) < _FEWEST_PLACES:
        return True
    others = np.column_stack([ends - width, ends])
    fit = model.fit(others)
    variance = scan.variances(others, fit)
    known = np.isfinite(variance)
    spread = found.direction * np.sqrt(np.where(known, variance, 0.0))
    expected = np.einsum("ij,ij->i", spread @ model.mixing.correlation, spread)
    # Channels that seem to cancel may not, once the strong factors are taken out of them.
    expected = np.maximum(expected, (spread**2).sum(axis=1))
    scores = (fit.height * known) @ found.direction / np.sqrt(expected.clip(1e-200))
    excess = float(np.quantile(np.abs(scores), _QUANTILE) / _ITS_SCORE) ** 2
    if excess <= 1.0:
        return True
    return scan.is_significant(found.ramp, model.fit(found.ramp[None], index), excess)

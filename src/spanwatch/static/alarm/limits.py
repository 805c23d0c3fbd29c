"""How small a step a record could have shown."""

import numpy as np
from scipy.special import ndtri_exp

from spanwatch.core.arrays import Floats
from spanwatch.static.alarm import ramps
from spanwatch.static.alarm.search import Search
from spanwatch.static.alarm.series import quantile

_PLACES = np.array([0.25, 0.5, 0.75])
_NINE_IN_TEN = 1.2816


def smallest_steps(search: Search) -> Floats:
    """Per sensor, the step of it alone that would be found nine times in ten."""
    model = search.model
    return np.full(model.sensors, np.nan)

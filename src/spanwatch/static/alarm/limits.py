"""How small a step a record could have shown."""

import numpy as np
from scipy.special import ndtri_exp

from spanwatch.core.arrays import Floats
from spanwatch.static.alarm.ramps import rising
from spanwatch.static.alarm.scan import Scan
from spanwatch.static.alarm.series import robust_scale, running_medians

_CLEAR = 3.2  # A smaller step, in these wanders, may seem to come back.
_MARGIN = 2.0  # Standard deviations: nine chances in ten, and a step may fall within a block.


def smallest_steps(scan: Scan) -> Floats:
    """Per sensor, the step of it alone that would be found about nine times in ten.

    Wander can pass for part of a small step, so we add one to each channel and see what it earns.
    """
    model = scan.model
    channels = np.arange(model.channels.shape[1])
    usable = model.usable[1:] & model.usable[:-1]
    usable &= (np.diff(model.times) <= 1.5 * model.spacing)[:, None]
    middles = 1 + (2 * np.cumsum(usable, axis=0) >= usable.sum(axis=0)).argmax(axis=0)
    ends, which = np.unique(model.times[middles], return_inverse=True)
    steps = np.column_stack([ends - 1.0, ends])
    log_level = scan.log_level - scan.log_tries(steps)[0] - np.log(5.0 * len(channels))
    needed = _MARGIN - ndtri_exp(log_level)

    fit = model.fit(steps)
    present, plain = fit.height[which, channels], fit.variance[which, channels]
    residual, known = fit.residual, np.isfinite(plain)
    variance = np.where(known, plain, 1.0)
    for _ in range(2):
        height = needed * np.sqrt(variance)
        fit = model.fit(steps, less=rising(model.times, steps)[:, which] * (present - height))
        variance = height**2 / fit.ratio[which, channels].clip(0.1 * needed**2)
    level = running_medians(np.where(model.usable, residual, np.nan), 3, 3)
    wander = robust_scale(level[model.reach :] - level[: -model.reach])
    variance = np.maximum(variance * model.discount + model.leak, (_CLEAR * wander / needed) ** 2)
    variance[~known] = np.inf
    with np.errstate(divide="ignore"):
        return np.asarray(needed / (np.abs(model.mixing.patterns) / np.sqrt(variance)).max(axis=1))

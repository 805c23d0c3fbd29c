"""Tables of intervals: their checks, and the prototypes of their clusters."""

import numpy as np
from numpy.typing import ArrayLike

from spanwatch.core.arrays import Floats, as_array, as_floats
from spanwatch.core.errors import InputError


def as_intervals(lower: ArrayLike, upper: ArrayLike) -> tuple[Floats, Floats]:
    """Check bounds of shape (objects, variables); one dimension means one variable."""
    low, high = as_floats(lower, "lower", ndim=(1, 2)), as_floats(upper, "upper", ndim=(1, 2))
    if low.shape != high.shape:
        raise InputError(f"lower has shape {low.shape} but upper has shape {high.shape}")
    if (low > high).any():
        place = tuple(np.argwhere(low > high)[0])
        at = ", ".join(map(str, place))
        raise InputError(f"lower[{at}] = {low[place]} is above upper[{at}] = {high[place]}")
    return low.reshape(len(low), -1), high.reshape(len(high), -1)


def prototypes(lower: ArrayLike, upper: ArrayLike, labels: ArrayLike) -> tuple[Floats, Floats]:
    """Each cluster's prototype: the interval from its mean lower to its mean upper bound.

    Returns lower and upper bounds of shape (clusters, variables), in the order of sorted labels.
    """
    low, high = as_intervals(lower, upper)
    names = as_array(labels, "labels")
    if names.shape != (len(low),):
        raise InputError(f"labels must have shape ({len(low)},), one an object; got {names.shape}")
    missing = np.ma.filled(names != names, True)
    if missing.any():
        raise InputError(f"labels[{missing.argmax()}] is missing (NaN or masked)")
    _, clusters, sizes = np.unique(np.asarray(names), return_inverse=True, return_counts=True)
    order, starts = clusters.argsort(kind="stable"), sizes.cumsum() - sizes
    lows, highs = (np.add.reduceat(bound[order], starts) / sizes[:, None] for bound in (low, high))
    return lows, highs

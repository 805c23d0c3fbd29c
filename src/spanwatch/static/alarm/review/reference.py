"""A stated period, from which the model learns what to expect of the rest."""

import numpy as np

from spanwatch.core.arrays import Booleans
from spanwatch.core.errors import InputError
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.averaging import Averages
from spanwatch.static.criteria import Bound


class ShortReferenceError(InputError):
    """The period holds too few readings to learn from."""


def reference_rows(period: tuple[Bound, Bound] | None, averages: Averages) -> Booleans:
    """The blocks that `period` touches; all, without one."""
    keys, grid = averages.keys(averages.blocks), averages.grid
    rows = np.ones(len(keys), bool)
    for bound, keeps in zip(period or (), (np.greater_equal, np.less_equal), strict=False):
        if bound is None:
            continue
        if grid.has_clock == isinstance(bound, int):
            wanted = "dates, as the record has stamps" if grid.has_clock else "rows, without stamps"
            raise InputError(f"reference must be {wanted}; got {bound}")
        rows &= keeps(keys, np.asarray(bound).astype(np.int64) // grid.block)
    if rows.sum() < tuning.FEWEST_BLOCKS:
        raise ShortReferenceError(
            f"the reference period holds readings in {rows.sum()} blocks, and the model needs"
            f" {tuning.FEWEST_BLOCKS}"
        )
    return rows

"""Each sensor's readings, split into what comes back and what does not."""

from dataclasses import dataclass
from typing import Any, Literal

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from spanwatch.core.arrays import Floats
from spanwatch.core.errors import InputError
from spanwatch.core.results import Result

_LATEST = ("irreversible", "uncertainty", "rate", "rate_uncertainty")
_SERIES = (
    "measured",
    "expected",
    "band",
    "reversible",
    "irreversible",
    "uncertainty",
    "rate",
    "rate_uncertainty",
    "season",
    "shared",
    "declared",
)


@dataclass(frozen=True, repr=False)
class Movement(Result):
    """Where one sensor stands at its last reading, in its units.

    Attributes
    ----------
    irreversible, uncertainty : float
        How far it has moved for good since its first reading, and one standard deviation of that.
    rate, rate_uncertainty : float
        How fast it is moving, a year (a row, without stamps), and one standard deviation of that.
    coverage : float
        The share of its blocks within the band; of those outside the reference period, if any.
    """

    irreversible: float
    uncertainty: float
    rate: float
    rate_uncertainty: float
    coverage: float


@dataclass(frozen=True, repr=False, eq=False)
class Behaviour(Result):
    """Measured against expected, for every sensor.

    The series are (times, sensors), in each sensor's units, and NaN where it was not read.

    Attributes
    ----------
    times : array
        The first reading of each block, usually a day. Rows, without stamps.
    sensors : tuple of str
    measured : array
        The block means.
    expected, band : array
        The model's value, and the half-width within which 95% of the means should lie. It is
        `reversible + irreversible`; with a reference period, what that period predicts.
    reversible : array
        `level + season + shared + declared`, plus all of `by_load`.
    irreversible, uncertainty : array
        The movement since the sensor's first reading, and one standard deviation of it.
    rate, rate_uncertainty : array
        Its speed without any step, in units a year (a row), and one standard deviation of that.
    level : array of (sensors,)
        The reading at the start, under average loads.
    season, shared : array
        The yearly and daily cycles; and unmeasured weather, as the other sensors show it.
    declared : array
        The steps at known events, such as a new zero. They are no movement of the structure.
    by_load : dict of str to array
        What each load explains, about its mean.
    loads : dict of str to array of (times,)
        Each load's own block means.
    reference : array of bool, (times,)
        The blocks that the model learnt from.
    """

    times: NDArray[Any]
    sensors: tuple[str, ...]
    measured: Floats
    expected: Floats
    band: Floats
    reversible: Floats
    irreversible: Floats
    uncertainty: Floats
    rate: Floats
    rate_uncertainty: Floats
    level: Floats
    season: Floats
    shared: Floats
    declared: Floats
    by_load: dict[str, Floats]
    loads: dict[str, Floats]
    reference: NDArray[np.bool_]

    def movements(self) -> dict[str, Movement]:
        """Where each sensor stands at its last reading."""
        read, inside = ~np.isnan(self.measured), np.abs(self.measured - self.expected) <= self.band
        movements = {}
        for column, name in enumerate(self.sensors):
            rows = np.flatnonzero(read[:, column])
            judged = rows if self.reference[rows].all() else rows[~self.reference[rows]]
            now = {key: float(getattr(self, key)[rows[-1], column]) for key in _LATEST}
            movements[name] = Movement(**now, coverage=float(inside[judged, column].mean()))
        return movements

    def to_frame(self, backend: Literal["polars", "pandas", "pyarrow"] = "polars") -> Any:
        """A table with a row for each time and sensor.

        Parameters
        ----------
        backend : {"polars", "pandas", "pyarrow"}
            The library whose frame is returned.

        Returns
        -------
        frame
            `time` (or `row`), `sensor`, each series, and `load:NAME` for each load. What was not
            read is missing.
        """
        if backend not in ("polars", "pandas", "pyarrow"):
            raise InputError(f"backend must be polars, pandas or pyarrow; got {backend!r}")
        series = {name: getattr(self, name) for name in _SERIES}
        series |= {f"load:{name}": part for name, part in self.by_load.items()}
        clock = "time" if self.times.dtype.kind == "M" else "row"
        columns = {
            clock: np.repeat(self.times, len(self.sensors)),
            "sensor": np.tile(self.sensors, len(self.times)),
            **{name: values.ravel() for name, values in series.items()},
        }
        frame = nw.from_dict(columns, backend=backend)
        return frame.with_columns(nw.nth(range(2, len(columns))).fill_nan(None)).to_native()

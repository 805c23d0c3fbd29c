"""Dissimilarities between objects that are described by intervals."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from spanwatch.core.arrays import Booleans, Floats, Integers, read_only
from spanwatch.core.errors import InputError
from spanwatch.core.memory import require_memory
from spanwatch.core.threads import run_blocks
from spanwatch.symbolic.dissimilarity import COMBINES
from spanwatch.symbolic.intervals import as_intervals
from spanwatch.symbolic.metrics import Formula, Metric, resolve_metric
from spanwatch.symbolic.pairs import (
    ObjectPairs,
    Values,
    pair_at,
    pair_count,
    row_blocks,
    row_offset,
)
from spanwatch_kernels import distances as kernels

_SYMMETRY_SAMPLE = 256


def interval_distances(
    lower: ArrayLike,
    upper: ArrayLike,
    metric: Metric = "ichino-yaguchi",
    dtype: DTypeLike = "float64",
    workers: int | None = None,
    *,
    scale: str | None = None,
    gamma: float | None = None,
) -> Values:
    """The dissimilarity of each pair of objects, as SciPy's condensed matrix.

    `lower` and `upper` have shape (objects, variables). A metric compares two intervals of one
    variable by φ, divides that by the variable's scale s, and combines the p variables:

    - "ichino-yaguchi": √(Σ (φ/s)² / p), φ = join − meet + γ (2 meet − both widths); `gamma` is
      from 0 to 0.5, and 0.5 by default.
    - "gowda-diday": Σ (|Δwidth| + both widths − 2 meet) / join + |Δlower| / span.
    - "hausdorff": √(Σ (φ/s)²), φ = max(|Δlower|, |Δupper|).
    - "wasserstein": √(Σ (φ/s)²), φ² = Δcentre² + Δradius² / 3.
    - "city-block": Σ φ/s, φ = |Δlower| + |Δupper|.
    - a `Dissimilarity` of your own.

    Join is the length of the smallest interval that holds both, and meet that of their overlap.
    `scale` is "span" (the default), "sqrt-span", "dispersion" (√(Σᵢ Σⱼ φ² / 2N²), Hausdorff's
    default) or "none". A term with a zero denominator is 0. O(N² p); the result is the same
    for every number of `workers`.
    """
    pairs = interval_pairs(lower, upper, metric, dtype, workers, scale=scale, gamma=gamma)
    require_memory(
        pair_count(pairs.objects) * pairs.dtype.itemsize,
        f"the dissimilarity matrix of {pairs.objects:,} objects",
        "cluster_intervals gives the tree and the indexes without it",
    )
    return pairs.condensed(workers)


def interval_pairs(
    lower: ArrayLike,
    upper: ArrayLike,
    metric: Metric = "ichino-yaguchi",
    dtype: DTypeLike = "float64",
    workers: int | None = None,
    *,
    scale: str | None = None,
    gamma: float | None = None,
) -> "IntervalPairs":
    """The dissimilarities of `interval_distances`, computed piece by piece when asked for."""
    formula = resolve_metric(metric, scale, gamma)
    precision = _precision(dtype)
    low, high = as_intervals(lower, upper)
    bounds = np.empty((low.shape[1], 2, len(low)))
    bounds[:, 0], bounds[:, 1] = low.T, high.T
    spans = _spans(bounds)
    # A constant variable adds nothing, unless a user's unscaled φ says that it does.
    kept = (spans > 0) | (formula.custom_phi is not None and formula.scale == "none")
    if not kept.all():
        bounds, spans = bounds[kept], spans[kept]
    units = np.ones(len(spans))
    if formula.degree is not None:
        # Powers of two bring every span near 1 without rounding, so nothing leaves the range.
        spans, exponents = np.frexp(spans)
        np.ldexp(bounds, -exponents[:, None, None], out=bounds)
        units = np.ldexp(units, formula.degree * exponents)
    fold, power = COMBINES[formula.combine]
    parameters, root = formula.parameters(spans), fold is kernels.add_square
    unscaled = IntervalPairs(formula, (bounds, np.ones(len(spans)), parameters, root), bounds.dtype)
    with np.errstate(over="ignore"):  # What overflows is refused when it is used.
        weights = _weights(unscaled, spans, units, workers) * (
            formula.factor / low.shape[1] ** power
        )
        if formula.degree == 1 and precision == np.float32:
            # Single precision is spent on the differences between objects, not on their offset.
            bounds -= bounds.mean(axis=(1, 2), keepdims=True)
            bounds, weights, parameters = (
                x.astype(precision) for x in (bounds, weights, parameters)
            )
    pairs = IntervalPairs(formula, (bounds, weights, parameters, root), precision)
    if formula.custom_phi is not None:
        pairs.require_symmetry()
    return pairs


@dataclass(eq=False)
class IntervalPairs(ObjectPairs):
    """Pairs that a metric computes anew each time they are asked for."""

    formula: Formula
    table: kernels.Table
    dtype: np.dtype[Any]

    def __post_init__(self) -> None:
        self.objects = self.table[0].shape[2]
        self.cost = max(len(self.table[0]), 1)

    def rows(self, rows: range, out: Values | None = None) -> Values:
        first = row_offset(self.objects, rows.start)
        run = self._room(row_offset(self.objects, rows.stop) - first, out)
        block = rows.start, rows.stop, rows.start, self.objects, True
        if not self.formula.fill(self.table, block, run):
            self._refuse(*pair_at(self.objects, first + int(_valid(run).argmin())))
        return read_only(run)

    def tile(self, rows: range, columns: range, out: Values | None = None) -> Values:
        run = self._room(len(rows) * len(columns), out)
        block = rows.start, rows.stop, columns.start, columns.stop, False
        valid = self.formula.fill(self.table, block, run)
        tile = run.reshape(len(rows), len(columns))
        if self.formula.custom_phi is not None:  # Its φ(a, a) may be anything.
            corner = max(rows.start, columns.start)
            np.fill_diagonal(tile[corner - rows.start :, corner - columns.start :], 0)
        if not valid and not _valid(tile).all():
            row, column = np.argwhere(~_valid(tile))[0]
            self._refuse(rows[row], columns[column])
        return read_only(tile)

    def take(self, order: Integers) -> "IntervalPairs":
        return replace(self, table=(self.table[0].take(order, axis=2), *self.table[1:]))

    def require_symmetry(self) -> None:
        """Compare d(a, b) with d(b, a) on evenly spread objects and each variable's extremes."""
        bounds = self.table[0]
        spread = np.linspace(0, self.objects - 1, _SYMMETRY_SAMPLE).astype(np.int64)
        extremes = np.append(bounds.argmin(axis=2), bounds.argmax(axis=2))[:_SYMMETRY_SAMPLE]
        sample = self.take(np.union1d(spread, extremes))
        tile = sample.tile(range(sample.objects), range(sample.objects))
        # Rounding may differ between the two orders, also where terms nearly cancel.
        excess = np.abs(tile - tile.T) - 1e-6 * (tile + tile.mean())
        if excess.max() > 0:
            row, column = np.unravel_index(excess.argmax(), tile.shape)
            calls = zip(sample._calls(row, column), sample._calls(column, row), strict=True)
            (one, _), (other, _) = max(calls, key=lambda both: abs(both[0][1] - both[1][1]))
            raise InputError(
                f"dissimilarity {self.formula.name!r} is not symmetric: {one} but {other}"
            )

    def _calls(self, row: Any, column: Any) -> list[tuple[str, float]]:
        """Each variable's call of a user's φ for one pair, as text and as its value."""
        bounds, phi = self.table[0], self.formula.custom_phi
        arguments = np.hstack([bounds[:, :, row], bounds[:, :, column]])
        values = [(tuple(four.tolist()), phi(*four)) for four in arguments] if phi else []
        return [(f"phi{four} = {value}", value) for four, value in values]

    def _refuse(self, row: int, column: int) -> NoReturn:
        for call, value in self._calls(row, column):
            if not 0 <= value < np.inf:
                fault = "negative" if value < 0 else "NaN" if np.isnan(value) else "infinite"
                raise InputError(f"dissimilarity {self.formula.name!r} is {fault}: {call}")
        raise InputError(
            f"dissimilarity {self.formula.name!r} exceeds {kernels.LARGEST} or overflows "
            f"{self.dtype}; use larger units, or scale='span'"
        )


def _valid(values: Values) -> Booleans:
    return values <= np.float64(kernels.LARGEST)


def _precision(dtype: DTypeLike) -> np.dtype[Any]:
    with suppress(TypeError):
        if (code := np.dtype(dtype).char) in "fd":
            return np.dtype(code)
    raise InputError(f"dtype must be 'float32' or 'float64'; got {dtype!r}")


def _spans(bounds: Floats) -> Floats:
    lowest, highest = bounds[:, 0].min(axis=1), bounds[:, 1].max(axis=1)
    if (extreme := max(-lowest.min(), highest.max())) > 1e300:
        raise InputError(f"bounds must be within ±1e300; got one of size {extreme}")
    return np.asarray(highest - lowest)


def _weights(pairs: IntervalPairs, spans: Floats, units: Floats, workers: int | None) -> Floats:
    """One over each variable's scale, for a φ and `spans` that are measured in `units`."""
    formula, bounds = pairs.formula, pairs.table[0]
    if formula.scale != "dispersion":
        power = {"span": 1, "sqrt-span": 0.5, "none": 0}[formula.scale]
        return np.asarray(units ** (1 - power) / spans**power)
    if formula.dispersion:
        step = 2**14 // pairs.objects + 1  # Variables that are worth a thread.
        parts = [bounds[v : v + step] for v in range(0, len(bounds) or 1, step)]
        scales = np.concatenate(run_blocks(formula.dispersion, parts, workers))
    else:
        scales = np.array([_dispersion(pairs, v, workers) for v in range(len(bounds))])
    return 1 / np.where(scales > 0, scales, 1)  # No dispersion: φ is 0 throughout.


def _dispersion(pairs: IntervalPairs, variable: int, workers: int | None) -> float:
    bounds, weights, parameters = (part[variable : variable + 1] for part in pairs.table[:3])
    alone = IntervalPairs(pairs.formula, (bounds, weights, parameters, pairs.table[3]), pairs.dtype)
    blocks = row_blocks(pairs.objects, 2**18)
    squares = run_blocks(lambda rows: np.square(alone.rows(rows)).sum(), blocks, workers, "scale")
    return float(pairs.formula.factor * np.sqrt(sum(squares)) / pairs.objects)

"""Dissimilarities between objects described by intervals: one tiled loop, many formulas.

`fill` is inlined into a small kernel for each formula. That turns its function arguments into
plain calls, which vectorise and, unlike real function arguments, can be cached.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spanwatch_kernels.intrinsics import on_stack, prefetch
from spanwatch_kernels.jit import kernel, subroutine

Array = NDArray[Any]
Phi = Callable[[float, float, float, float], float]
Fold = Callable[[float, float], float]
# Bounds (variables, 2, objects); for each variable a weight and a parameter; whether to take roots.
Table = tuple[Array, Array, Array, bool]
# First and past-last row, the same for columns, and whether to keep only columns after the row
# (in which case the first column is the first row).
Block = tuple[int, int, int, int, bool]
Fill = Callable[[Table, Block, Array], bool]

# A tile of columns is compared with a few rows at once, which share each load from it.
TILE, ROWS = 256, 4
_TOTALS = TILE * ROWS
# Runs of columns are whole vectors. What is computed beyond the block is not stored.
_STEP = 16
# Sums of squares of dissimilarities up to this cannot overflow.
LARGEST = 1e100


@subroutine(fastmath=("contract",))
def add_square(total: float, term: float) -> float:
    return total + term * term


@subroutine(fastmath=("contract",))
def add(total: float, term: float) -> float:
    return total + term


@subroutine()
def keep_largest(total: float, term: float) -> float:
    return max(total, term)


@subroutine()
def _load_columns(bounds: Array, start: int, width: int, room: Array, skipped: int) -> None:
    """Copy each line of a tile's bounds to `TILE` places of `room`, after the first `skipped`."""
    for line in range(2 * len(bounds)):
        source, target = bounds[line >> 1, line & 1], room[skipped + line * TILE :]
        for k in range(width):
            target[k] = source[np.uint64(start + k)]
        for k in range(-width % _STEP):  # A real interval, on which a user's φ cannot fail.
            target[np.uint64(width + k)] = source[np.uint64(start)]


@subroutine()
def _load_rows(line: Array, top: int, last: int) -> tuple[float, ...]:
    """One bound of `ROWS` rows, as a tuple so that they stay in registers."""
    return line[top], line[min(top + 1, last)], line[min(top + 2, last)], line[min(top + 3, last)]


@subroutine()
def _place(block: Block, row: int, column: int) -> int:
    """Where a pair stands in the block's output."""
    first_row, _, first_column, column_stop, triangular = block
    above = row - first_row
    left_out = (above + 1) * (above + 2) >> 1 if triangular else 0  # On and below the diagonal.
    return above * (column_stop - first_column) + column - first_column - left_out


@subroutine()
def _fetch_ahead(block: Block, top: int, start: int, part: int, out: Array) -> None:
    """Ask for one of eight parts of the memory that these rows will be written to."""
    place = _place(block, top + (part >> 1), start + (part & 1) * (TILE >> 1))
    for k in range(0, TILE >> 1, 8):
        prefetch(out, place + k)


@subroutine()
def _store(totals: Array, root: bool, block: Block, top: int, start: int, out: Array) -> bool:
    """Write the rows from `top` of the tile at `start`, and say if all their values are valid."""
    valid = True
    for r in range(min(ROWS, block[1] - top)):
        first = max(top + r + 1, start) if block[4] else start
        source, target = totals[r * TILE + first - start :], out[_place(block, top + r, first) :]
        for k in range(min(start + TILE, block[3]) - first):
            target[k] = np.sqrt(source[k]) if root else source[k]
            valid &= bool(np.float64(target[k]) <= LARGEST)
    return valid


@kernel(inline=True)
def fill(phi: Callable[..., float], fold: Fold, table: Table, block: Block, out: Array) -> bool:
    """Write a block's dissimilarities to `out`, row after row, and say if all are valid.

    Each few rows are stored a turn late. Their memory has then arrived, and the divider, which
    would stand idle, takes their roots during the arithmetic of the next rows.
    """
    bounds, weights, parameters, root = table
    first_row, row_stop, first_column, column_stop, triangular = block
    totals, waiting = on_stack(_TOTALS, bounds.dtype), on_stack(_TOTALS, bounds.dtype)
    # The columns start on a cache line; split loads cost a third more.
    room, valid = np.empty(2 * len(weights) * TILE + _STEP, bounds.dtype), True
    aligned: Any = -np.int64(room.ctypes.data) % 64 // room.itemsize

    def compare(v: int, lowers: Any, uppers: Any, weight: float, parameter: float, k: Any) -> None:
        at = np.uint64(aligned + 2 * v * TILE) + np.uint64(k)
        lower, upper = room[at], room[at + np.uint64(TILE)]
        for r in range(ROWS):
            term = weight * phi(lowers[r], uppers[r], lower, upper, parameter)
            place = np.uint64(r * TILE) + np.uint64(k)
            totals[place] = fold(totals[place], term)

    for start in range(first_column, column_stop, TILE):
        width = min(TILE, column_stop - start)
        _load_columns(bounds, start, width, room, aligned)
        bottom = min(row_stop, start + width - 1) if triangular else row_stop
        for top in range(first_row, bottom + ROWS, ROWS):
            skipped = max(top + 1 - start, 0) & -_STEP if triangular else 0
            run = range(np.uint64(skipped), np.uint64(width + -width % _STEP))
            whole = width == TILE and (top <= start or not triangular)
            meanwhile = root and whole and first_row < top < bottom and len(weights) >= ROWS
            for place in range(_TOTALS):
                waiting[place], totals[place] = totals[place], 0
            for v in range(len(weights) if top < bottom else 0):
                if v < 2 * ROWS:
                    _fetch_ahead(block, top, start, v, out)
                lowers = _load_rows(bounds[v, 0], top, bottom - 1)
                uppers = _load_rows(bounds[v, 1], top, bottom - 1)
                weight, parameter = weights[v], parameters[v]
                if meanwhile and v < ROWS:
                    target = np.uint64(_place(block, top - ROWS + v, start))
                    for k in run:
                        compare(v, lowers, uppers, weight, parameter, k)
                        value = np.sqrt(waiting[np.uint64(v * TILE) + np.uint64(k)])
                        out[target + np.uint64(k)] = value
                        valid &= bool(np.float64(out[target + np.uint64(k)]) <= LARGEST)
                else:
                    for k in run:
                        compare(v, lowers, uppers, weight, parameter, k)
            if top > first_row and not meanwhile:
                valid &= _store(waiting, root, block, top - ROWS, start, out)
    return valid


def compile_fill(phi: Phi, fold: Fold) -> Fill:
    """The loop around a user's compiled `phi`. A negative or NaN φ comes out as infinity."""

    @kernel(cache=False)
    def checked(a_lower: float, a_upper: float, b_lower: float, b_upper: float, _: float) -> float:
        value = phi(a_lower, a_upper, b_lower, b_upper)
        return value if value >= 0 else np.inf

    @kernel(cache=False)
    def fill_custom(table: Table, block: Block, out: Array) -> bool:
        return fill(checked, fold, table, block, out)

    return fill_custom


# The formulas avoid float constants, which would widen float32 arithmetic to float64.


@kernel()
def city_block(a_lower: float, a_upper: float, b_lower: float, b_upper: float) -> float:
    return abs(a_lower - b_lower) + abs(a_upper - b_upper)


@kernel()
def wasserstein(a_lower: float, a_upper: float, b_lower: float, b_upper: float) -> float:
    lower, upper = a_lower - b_lower, a_upper - b_upper
    return np.sqrt((lower * lower + lower * upper + upper * upper) * (1 / 3))  # type: ignore[no-any-return]


@subroutine()
def _city_block(a_lower: float, a_upper: float, b_lower: float, b_upper: float, _: float) -> float:
    return city_block(a_lower, a_upper, b_lower, b_upper)


@subroutine()
def _wasserstein(a_lower: float, a_upper: float, b_lower: float, b_upper: float, _: float) -> float:
    return wasserstein(a_lower, a_upper, b_lower, b_upper)


@subroutine()
def _hausdorff(a_lower: float, a_upper: float, b_lower: float, b_upper: float, _: float) -> float:
    return max(abs(a_lower - b_lower), abs(a_upper - b_upper))


@subroutine()
def _ichino_yaguchi(
    a_lower: float, a_upper: float, b_lower: float, b_upper: float, gap_share: float
) -> float:
    """φ / (1 − γ), with `gap_share` = (1 − 2γ) / (1 − γ)."""
    start = max(a_lower, b_lower)
    gap = start - min(a_upper, b_upper, start)
    return city_block(a_lower, a_upper, b_lower, b_upper) - gap_share * gap


@subroutine()
def _gowda_diday(
    a_lower: float, a_upper: float, b_lower: float, b_upper: float, per_span: float
) -> float:
    # |wa − wb| + wa + wb − 2 overlap is twice the part of the wider interval that is not shared.
    join = max(a_upper, b_upper) - min(a_lower, b_lower)
    overlap = max(min(a_upper, b_upper) - max(a_lower, b_lower), 0.0)
    unshared = max(a_upper - a_lower, b_upper - b_lower) - overlap
    return (2 * unshared / join if join > 0 else 0.0) + abs(a_lower - b_lower) * per_span


@kernel()
def fill_ichino_yaguchi(table: Table, block: Block, out: Array) -> bool:
    return fill(_ichino_yaguchi, add_square, table, block, out)


@kernel()
def fill_ichino_yaguchi_half(table: Table, block: Block, out: Array) -> bool:
    """At γ = 0.5 the gap drops out."""
    return fill(_city_block, add_square, table, block, out)


@kernel()
def fill_hausdorff(table: Table, block: Block, out: Array) -> bool:
    return fill(_hausdorff, add_square, table, block, out)


@kernel()
def fill_gowda_diday(table: Table, block: Block, out: Array) -> bool:
    return fill(_gowda_diday, add, table, block, out)


@kernel()
def fill_wasserstein(table: Table, block: Block, out: Array) -> bool:
    return fill(_wasserstein, add_square, table, block, out)


@kernel()
def fill_city_block(table: Table, block: Block, out: Array) -> bool:
    return fill(_city_block, add, table, block, out)


@kernel(allocates=False)
def lay_out(
    lower: Array, upper: Array, objects: int, powers: tuple[int, float], table: tuple[Array, Array]
) -> bool:
    """Fill bounds (variables, 2, all objects), and a row each of spans and of one over the scales.

    Spans are those of the first `objects`. `powers` are the degree of φ, and the power of the span
    that is the scale. Unless the degree is −1, powers of two bring each span near 1 without
    rounding, so that nothing leaves the range. Says whether all are intervals within ±1e300.
    """
    (degree, power), (bounds, scales), valid = powers, table, True
    for v in range(len(bounds)):
        lowest, highest = np.inf, -np.inf
        for i in range(objects):
            lowest, highest = min(lowest, lower[i, v]), max(highest, upper[i, v])
        span, exponent = math.frexp(highest - lowest) if degree >= 0 else (highest - lowest, 0)
        # In two steps, since either may be all that a float can hold.
        first, second = math.ldexp(1.0, -(exponent // 2)), math.ldexp(1.0, exponent // 2 - exponent)
        for i in range(len(lower)):
            low, high = lower[i, v], upper[i, v]
            valid &= (low >= -1e300) & (low <= high) & (high <= 1e300)
            bounds[v, 0, i], bounds[v, 1, i] = low * first * second, high * first * second
        unit = 1 / first / second if degree > 0 else 1.0
        scales[0, v], scales[1, v] = span, unit ** (1 - power) / np.float64(span) ** power
    return valid


@kernel()
def sum_of_gap_products(x: Array, y: Array, y_ranks: Array) -> Array:
    """For each row, Σ over i < j of |xᵢ − xⱼ| |yᵢ − yⱼ|, where x ascends. O(N log N).

    A Fenwick tree over the ranks of y holds the sums of 1, x, y and xy for the objects so far.
    """
    variables, objects = x.shape
    sums = np.zeros(variables)
    for v in range(variables):
        tree = np.zeros((objects + 1, 4))
        all_x = all_y = all_xy = 0.0
        for j in range(objects):
            xj, yj = x[v, j], y[v, j]
            count = sum_x = sum_y = sum_xy = 0.0
            node = y_ranks[v, j]
            while node > 0:
                count, sum_x = count + tree[node, 0], sum_x + tree[node, 1]
                sum_y, sum_xy = sum_y + tree[node, 2], sum_xy + tree[node, 3]
                node &= node - 1
            below = count * xj * yj - xj * sum_y - yj * sum_x + sum_xy
            signed = j * xj * yj - xj * all_y - yj * all_x + all_xy
            sums[v] += 2 * below - signed
            all_x, all_y, all_xy = all_x + xj, all_y + yj, all_xy + xj * yj
            node = y_ranks[v, j] + 1
            while node <= objects:
                tree[node, 0] += 1
                tree[node, 1] += xj
                tree[node, 2] += yj
                tree[node, 3] += xj * yj
                node += node & -node
    return sums

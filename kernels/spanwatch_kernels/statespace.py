"""Kalman passes for noise that is white plus four decaying states, read at uneven times.

The noise has the covariance Σ[s, t] = white[t] δ(s, t) + Σᵢ sills[i] Πᵤ decay[u, i], with u over
the rows after s up to t. A sill may be negative, so long as Σ is positive definite. `white` is
infinite where a row is missing. Matrices of `columns` have a row for each time.
"""

import numpy as np
from numpy.typing import NDArray

from spanwatch_kernels.intrinsics import on_stack
from spanwatch_kernels.jit import kernel

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
STATES = 4
_WITH_LEVEL = STATES + 1
_PAIRS = _WITH_LEVEL**2


@kernel(fastmath=("contract",), allocates=False)
def filter_gains(decay: Floats, sills: Floats, white: Floats, gains: Floats) -> None:
    """Fill each row of `gains` with the Kalman gain, then 1 / the innovation's deviation."""
    # What the readings so far have taken off the states' covariance. Scalars stay in registers.
    e00 = e01 = e02 = e03 = e11 = e12 = e13 = e22 = e23 = e33 = 0.0
    for t in range(len(white)):
        d0, d1, d2, d3 = decay[t, 0], decay[t, 1], decay[t, 2], decay[t, 3]
        e00, e01, e02, e03 = e00 * (d0 * d0), e01 * (d0 * d1), e02 * (d0 * d2), e03 * (d0 * d3)
        e11, e12, e13 = e11 * (d1 * d1), e12 * (d1 * d2), e13 * (d1 * d3)
        e22, e23, e33 = e22 * (d2 * d2), e23 * (d2 * d3), e33 * (d3 * d3)
        c0 = sills[0] - ((e00 + e01) + (e02 + e03))
        c1 = sills[1] - ((e01 + e11) + (e12 + e13))
        c2 = sills[2] - ((e02 + e12) + (e22 + e23))
        c3 = sills[3] - ((e03 + e13) + (e23 + e33))
        precision = 1.0 / (max((c0 + c1) + (c2 + c3), 0.0) + white[t])
        k0, k1, k2, k3 = c0 * precision, c1 * precision, c2 * precision, c3 * precision
        e00, e01, e02, e03 = e00 + k0 * c0, e01 + k0 * c1, e02 + k0 * c2, e03 + k0 * c3
        e11, e12, e13 = e11 + k1 * c1, e12 + k1 * c2, e13 + k1 * c3
        e22, e23, e33 = e22 + k2 * c2, e23 + k2 * c3, e33 + k3 * c3
        gains[t, 0], gains[t, 1], gains[t, 2], gains[t, 3] = k0, k1, k2, k3
        gains[t, STATES] = np.sqrt(precision)


@kernel(fastmath=("contract",))
def whiten(decay: Floats, gains: Floats, columns: Floats, innovations: Floats) -> None:
    """The standardised innovations of each column: L⁻¹ `columns`, where Σ = L Lᵀ."""
    width = columns.shape[1]
    a0, a1, a2, a3 = np.zeros(width), np.zeros(width), np.zeros(width), np.zeros(width)
    for t in range(len(columns)):
        d0, d1, d2, d3 = decay[t, 0], decay[t, 1], decay[t, 2], decay[t, 3]
        k0, k1, k2, k3, scale = gains[t, 0], gains[t, 1], gains[t, 2], gains[t, 3], gains[t, 4]
        for j in range(width):
            p0, p1, p2, p3 = d0 * a0[j], d1 * a1[j], d2 * a2[j], d3 * a3[j]
            miss = columns[t, j] - ((p0 + p1) + (p2 + p3))
            a0[j], a1[j] = p0 + k0 * miss, p1 + k1 * miss
            a2[j], a3[j] = p2 + k2 * miss, p3 + k3 * miss
            innovations[t, j] = miss * scale


@kernel(fastmath=("contract",))
def smooth(decay: Floats, gains: Floats, innovations: Floats, energies: Floats) -> None:
    """Turn `innovations` into u = L⁻ᵀ `innovations`, in place.

    `energies`, of (5, columns), gets uᵀ Eᵢ u for each state's correlation matrix Eᵢ, then uᵀu.
    """
    width = innovations.shape[1]
    r0, r1, r2, r3 = np.zeros(width), np.zeros(width), np.zeros(width), np.zeros(width)
    s0, s1, s2, s3 = np.zeros(width), np.zeros(width), np.zeros(width), np.zeros(width)
    squares = np.zeros(width)
    for t in range(len(innovations) - 1, -1, -1):
        d0, d1, d2, d3 = decay[t, 0], decay[t, 1], decay[t, 2], decay[t, 3]
        k0, k1, k2, k3, scale = gains[t, 0], gains[t, 1], gains[t, 2], gains[t, 3], gains[t, 4]
        for j in range(width):
            p0, p1, p2, p3 = r0[j], r1[j], r2[j], r3[j]
            u = scale * innovations[t, j] - ((k0 * p0 + k1 * p1) + (k2 * p2 + k3 * p3))
            innovations[t, j] = u
            s0[j] += u * p0
            s1[j] += u * p1
            s2[j] += u * p2
            s3[j] += u * p3
            squares[j] += u * u
            r0[j], r1[j], r2[j], r3[j] = d0 * (p0 + u), d1 * (p1 + u), d2 * (p2 + u), d3 * (p3 + u)
    for j in range(width):
        energies[0, j], energies[1, j] = 2.0 * s0[j] + squares[j], 2.0 * s1[j] + squares[j]
        energies[2, j], energies[3, j] = 2.0 * s2[j] + squares[j], 2.0 * s3[j] + squares[j]
        energies[STATES, j] = squares[j]


@kernel(fastmath=("contract",), allocates=False)
def precision_traces(decay: Floats, gains: Floats, traces: Floats) -> None:
    """The traces of Σ⁻¹ Eᵢ for each state's correlation matrix Eᵢ, then of Σ⁻¹."""
    n00 = n01 = n02 = n03 = n11 = n12 = n13 = n22 = n23 = n33 = 0.0
    s0 = s1 = s2 = s3 = total = 0.0
    for t in range(len(gains) - 1, -1, -1):
        k0, k1, k2, k3, scale = gains[t, 0], gains[t, 1], gains[t, 2], gains[t, 3], gains[t, 4]
        c0 = (n00 * k0 + n01 * k1) + (n02 * k2 + n03 * k3)
        c1 = (n01 * k0 + n11 * k1) + (n12 * k2 + n13 * k3)
        c2 = (n02 * k0 + n12 * k1) + (n22 * k2 + n23 * k3)
        c3 = (n03 * k0 + n13 * k1) + (n23 * k2 + n33 * k3)
        own = scale * scale + ((c0 * k0 + c1 * k1) + (c2 * k2 + c3 * k3))
        s0, s1, s2, s3, total = s0 + c0, s1 + c1, s2 + c2, s3 + c3, total + own
        c0, c1, c2, c3 = c0 - 0.5 * own, c1 - 0.5 * own, c2 - 0.5 * own, c3 - 0.5 * own
        d0, d1, d2, d3 = decay[t, 0], decay[t, 1], decay[t, 2], decay[t, 3]
        n00, n01 = (n00 - c0 - c0) * (d0 * d0), (n01 - c0 - c1) * (d0 * d1)
        n02, n03 = (n02 - c0 - c2) * (d0 * d2), (n03 - c0 - c3) * (d0 * d3)
        n11, n12 = (n11 - c1 - c1) * (d1 * d1), (n12 - c1 - c2) * (d1 * d2)
        n13, n22 = (n13 - c1 - c3) * (d1 * d3), (n22 - c2 - c2) * (d2 * d2)
        n23, n33 = (n23 - c2 - c3) * (d2 * d3), (n33 - c3 - c3) * (d3 * d3)
    traces[0], traces[1] = total - 2.0 * s0, total - 2.0 * s1
    traces[2], traces[3] = total - 2.0 * s2, total - 2.0 * s3
    traces[STATES] = total


@kernel(fastmath=("contract",), allocates=False)
def tail_precisions(decay: Floats, gains: Floats, tails: Floats) -> None:
    """Fill `tails[t]`, which weighs (the predicted states, negated; a level) by the rows from t on.

    This is the backward pass of de Jong and Penzer (1998), with a lasting level as a fifth state.
    """
    carried = on_stack(_PAIRS, np.float64)
    kept, pull = on_stack(_WITH_LEVEL, np.float64), on_stack(_WITH_LEVEL, np.float64)
    kept[STATES] = 1.0
    for i in range(_PAIRS):
        carried[i] = 0.0
    for t in range(len(gains) - 1, -1, -1):
        own = gains[t, STATES] ** 2
        for i in range(_WITH_LEVEL):
            pull[i] = 0.0
            for j in range(STATES):
                pull[i] += carried[i * _WITH_LEVEL + j] * gains[t, j]
        for i in range(STATES):
            own += pull[i] * gains[t, i]
            kept[i] = decay[t, i]
        for i in range(_WITH_LEVEL):
            for j in range(_WITH_LEVEL):
                tail = carried[i * _WITH_LEVEL + j] - pull[i] - pull[j] + own
                tails[t, i, j], carried[i * _WITH_LEVEL + j] = tail, tail * kept[i] * kept[j]


@kernel(fastmath=("contract",), allocates=False)
def ramp_energies(
    times: Floats,
    decay: Floats,
    gains: Floats,
    tails: Floats,
    firsts: Integers,
    lasts: Integers,
    energies: Floats,
) -> None:
    """sᵀ Σ⁻¹ s for each ramp s that is 0 up to row `firsts[i]` and 1 from row `lasts[i]`.

    The filter runs along the slope only; the level part after it is read from `tails`.
    """
    state = on_stack(_WITH_LEVEL, np.float64)
    state[STATES] = 1.0
    for ramp in range(len(energies)):
        first, last = firsts[ramp], lasts[ramp]
        slope = 1.0 / (times[last] - times[first])
        a0 = a1 = a2 = a3 = energy = 0.0
        for t in range(np.uint64(first + 1), np.uint64(last)):
            miss = ((times[t] - times[first]) * slope + a0) + (a1 + (a2 + a3))
            energy += (miss * gains[t, STATES]) ** 2
            after = t + np.uint64(1)
            d0, d1, d2, d3 = decay[after, 0], decay[after, 1], decay[after, 2], decay[after, 3]
            a0, a1 = a0 * d0 - gains[t, 0] * d0 * miss, a1 * d1 - gains[t, 1] * d1 * miss
            a2, a3 = a2 * d2 - gains[t, 2] * d2 * miss, a3 * d3 - gains[t, 3] * d3 * miss
        state[0], state[1], state[2], state[3] = a0, a1, a2, a3
        for i in range(_WITH_LEVEL):
            row = 0.0
            for j in range(_WITH_LEVEL):
                row += tails[last, i, j] * state[j]
            energy += state[i] * row
        energies[ramp] = energy


@kernel(fastmath=("contract",))
def hinge_products(times: Floats, columns: Floats, hinges: Floats) -> None:
    """Fill `hinges[t]` with the columns' products with a line that starts to rise at row t."""
    rows, width = columns.shape
    total = np.zeros(width)
    for j in range(width):
        hinges[rows - 1, j] = 0.0
    for t in range(rows - 2, -1, -1):
        elapsed = times[t + 1] - times[t]
        for j in range(width):
            total[j] += columns[t + 1, j]
            hinges[t, j] = hinges[t + 1, j] + elapsed * total[j]


@kernel(fastmath=("contract", "reassoc"), allocates=False)
def ramp_products(
    times: Floats, hinges: Floats, firsts: Integers, lasts: Integers, scores: Floats, shared: Floats
) -> None:
    """Each ramp's product with the last column, and its squared products with the others summed."""
    width = hinges.shape[1]
    for ramp in range(len(scores)):
        first, last = firsts[ramp], lasts[ramp]
        slope, squares = 1.0 / (times[last] - times[first]), 0.0
        for j in range(width - 1):
            squares += (hinges[first, j] - hinges[last, j]) ** 2
        scores[ramp] = (hinges[first, width - 1] - hinges[last, width - 1]) * slope
        shared[ramp] = squares * slope**2

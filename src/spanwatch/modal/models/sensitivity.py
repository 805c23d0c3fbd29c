"""How the modes at the sensors answer small changes of a model."""

from functools import cached_property

import numpy as np
from scipy import sparse

from spanwatch.core.arrays import Floats, Integers
from spanwatch.modal.models.assembly import Sparse, Vibration, selection

_SOLVED_TOGETHER = 160_000  # Sensors times freedoms. More values than this fall out of the cache.
_LEAST_GAP = 0.005  # Between two eigenvalues, as a share. Equal ones would mix without limit.


class Sensitivity:
    """Derivatives (modes, sensors + 1, causes) of the unit-rms shapes and, last, of ln frequency.

    A change makes the force f = (λᵢ∂M − ∂K)φᵢ. Then ∂φᵢ = Σⱼ φⱼ φⱼᵀf / (λⱼ − λᵢ) over all the other
    modes, and ∂ln fᵢ = −φᵢᵀf / 2λᵢ. The higher modes answer statically, so one solve for each
    sensor gives their whole sum, whatever the number of causes.

    `reader` (sensors, freedoms) reads the sensors. The model's `modes` are signed like `measured`.
    """

    def __init__(
        self, vibration: Vibration, reader: Sparse, modes: Integers, measured: Floats
    ) -> None:
        self.vibration, self.reader, self.modes = vibration, reader, modes
        self.readings = reader @ vibration.vectors
        own = self.readings[:, modes]
        self.scales = np.copysign(np.sqrt((own**2).mean(axis=0)), (own * measured).sum(axis=0))
        self.shapes = own / self.scales

    @cached_property
    def _fields(self) -> list[tuple[slice, Floats]]:
        """Some sensors at a time: by reciprocity, what a static force anywhere does to each."""
        sensors, freedoms = self.reader.shape
        step = max(_SOLVED_TOGETHER // freedoms, 4)
        solve = self.vibration.factor.solve
        return [
            (some, np.ascontiguousarray(solve(self.reader[some].toarray().T)))
            for some in (
                slice(first, min(first + step, sensors)) for first in range(0, sensors, step)
            )
        ]

    def to_flexibility(self, shares: Sparse, out: Floats | None = None) -> Floats:
        """For causes that each raise the flexibility of the model's rows by `shares` (·, rows)."""
        assembly = self.vibration.assembly
        stresses = assembly.stress @ self.vibration.vectors[:, self.modes]
        return self._answers(_weighted(shares, stresses / self.scales) @ assembly.strain, out)

    def to_mass(self, freedoms: Integers) -> Floats:
        """For a unit mass at each of `freedoms`."""
        vibration = self.vibration
        inertia = vibration.vectors[:, self.modes] * vibration.eigenvalues[self.modes]
        return self._answers(_weighted(selection(freedoms, len(inertia)), inertia / self.scales))

    def _answers(self, forces: Sparse, out: Floats | None = None) -> Floats:
        """From the forces (modes × causes, freedoms) that go with the unit-rms shapes."""
        eigenvalues, each = self.vibration.eigenvalues, np.arange(len(self.modes))
        own = eigenvalues[self.modes, None]
        gaps, order = eigenvalues - own, np.arange(len(eigenvalues)) - self.modes[:, None]
        gaps = np.copysign(np.maximum(np.abs(gaps), _LEAST_GAP * own), np.where(gaps, gaps, order))
        gaps[each, self.modes] = np.inf
        modal = (forces @ self.vibration.vectors).reshape(len(each), -1, len(eigenvalues))
        if out is None:
            out = np.empty((len(each), len(self.readings) + 1, modal.shape[1]))
        # The static fields hold the low modes too, so their static share is taken out here.
        np.matmul(self.readings * (1 / gaps - 1 / eigenvalues)[:, None], modal.mT, out=out[:, :-1])
        for some, fields in self._fields:
            out[:, some] += (forces @ fields).reshape(*modal.shape[:2], -1).mT
        out[:, -1] = -modal[each, :, self.modes] * self.scales[:, None] / (2 * own)
        return out


def _weighted(matrix: Sparse, weights: Floats) -> Sparse:
    """matrix · diag(w) for each column w of `weights`, one below the other."""
    count = weights.shape[1]
    starts = matrix.indptr[:-1] + matrix.nnz * np.arange(count)[:, None]
    return sparse.csr_array(
        (
            (weights[matrix.indices].T * matrix.data).ravel(),
            np.tile(matrix.indices, count),
            np.append(starts, count * matrix.nnz),
        ),
        shape=(count * matrix.shape[0], matrix.shape[1]),
    )

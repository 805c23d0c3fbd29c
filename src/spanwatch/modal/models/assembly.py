"""What every model comes down to: sparse matrices of mass and stiffness, and their lowest modes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import splu

from spanwatch.core.arrays import Booleans, Floats, Integers
from spanwatch.core.errors import InputError

Sparse = Any  # A SciPy array in compressed rows.

_ROUNDING = 1e-15
_NEGATIVE = 1e-9  # Of the largest strain energy: more than rounding makes of none.
_LOOSE = (
    "the model can move without straining any member: it is a mechanism, or lacks supports. "
    "Leave out the fixed degrees of freedom, or hold them by a member of springs"
)


@dataclass(frozen=True)
class Assembly:
    """A mass matrix, and the stiffness K = strainᵀ · stress with its parts kept apart.

    `strain` and `stress` are (rows, freedoms). Each row belongs to one member, so weakening a
    member scales its rows of `stress`.
    """

    mass: Sparse
    strain: Sparse
    stress: Sparse

    def scaled(self, factors: Floats) -> Self:
        """With the stiffness of each row multiplied."""
        return replace(self, stress=scale_rows(self.stress, factors))

    @cached_property
    def stiffness(self) -> Sparse:
        return (self.strain.T @ self.stress).tocsc()


@dataclass(frozen=True)
class Vibration:
    """The lowest modes. The columns of `basis` have unit strain energy: basisᵀ K basis = I.

    Beyond the modes that were asked for come rougher ones, which serve to expand a change in.
    """

    assembly: Assembly
    eigenvalues: Floats
    basis: Floats
    factor: Any

    @property
    def frequencies(self) -> Floats:
        return np.asarray(np.sqrt(self.eigenvalues) / (2 * np.pi))

    @cached_property
    def vectors(self) -> Floats:
        """The modes at unit modal mass."""
        return np.asarray(self.basis * np.sqrt(self.eigenvalues))

    def visible(self, reader: Sparse) -> Booleans:
        """Which modes move the sensors. What they read of a mode in another plane is rounding."""
        readings = np.abs(reader @ self.basis).max(axis=0)
        return np.asarray(readings > 1e-4 * np.abs(self.basis).max(axis=0))

    def residual(self, loads: Floats) -> Floats:
        """The static deflection of all the higher modes under `loads`: K⁻¹ less the basis."""
        return np.asarray(self.factor.solve(loads) - self.basis @ (self.basis.T @ loads))


def selection(columns: Integers, size: int) -> Sparse:
    """A row for each of `columns`, which picks it out."""
    count = len(columns)
    return sparse.csr_array((np.ones(count), columns, np.arange(count + 1)), shape=(count, size))


def scale_rows(matrix: Sparse, factors: Floats) -> Sparse:
    """diag(factors) · matrix."""
    values = matrix.data * np.repeat(factors, np.diff(matrix.indptr))
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def vibrate(
    assembly: Assembly,
    modes: int,
    start: Vibration | None = None,
    *,
    spare: int = 8,
    tolerance: float = 1e-10,
) -> Vibration:
    """Solve Kφ = λMφ for the lowest `modes`, with one sparse factorisation.

    Subspace iteration, unlike Lanczos's, finds both of two equal modes and can `start` from those
    of a similar model. It carries twice as many vectors as `modes`, and `spare` more.
    """
    mass = assembly.mass
    factor = start.factor if start and start.assembly is assembly else _factorise(assembly)
    count = min(2 * modes + spare, int(np.count_nonzero(mass.diagonal())))
    basis = np.empty((mass.shape[0], 0)) if start is None else start.basis
    fresh = np.random.default_rng(0).random((len(basis), max(count - basis.shape[1], 0))) - 0.5
    loads = mass @ (np.hstack([basis, fresh]) if basis.size else fresh)
    if basis.size or 50 * count > len(basis):  # A few long random vectors are all but orthogonal.
        loads = linalg.qr(loads, mode="economic", check_finite=False)[0]
    previous = np.inf
    for _ in range(200):
        basis = np.ascontiguousarray(factor.solve(loads))
        inertia = mass @ basis
        energies, ways = np.linalg.eigh(basis.T @ loads)
        if energies[0] < -_NEGATIVE * energies[-1]:
            raise InputError(_LOOSE)
        # A freedom that is held by a penalty spring yields to no load, within rounding.
        yielding = energies > _ROUNDING * energies[-1]
        ways = ways[:, yielding] / np.sqrt(energies[yielding])
        inverse, mix = np.linalg.eigh(ways.T @ (basis.T @ inertia) @ ways)
        moving = np.flatnonzero(inverse > 100 * _ROUNDING * inverse[-1])[::-1]
        eigenvalues, mix = 1 / inverse[moving], ways @ mix[:, moving]
        if abs(np.log(eigenvalues[:modes]).sum() - previous) < tolerance:
            break
        previous, loads = np.log(eigenvalues[:modes]).sum(), inertia @ (mix * eigenvalues)
    basis = basis @ mix
    # LAPACK's signs hang on rounding. These are the same on every machine.
    basis *= np.sign(np.random.default_rng(0).random(len(basis)) @ basis + 1e-300)
    # A mechanism's strain energy is all rounding.
    if _ROUNDING * (basis[:, 0] ** 2 @ assembly.stiffness.diagonal()) > 1:
        raise InputError(_LOOSE)
    return Vibration(assembly, eigenvalues, basis, factor)


def lowest_visible(assembly: Assembly, reader: Sparse, modes: int) -> tuple[Vibration, Integers]:
    """The modes, and which are the lowest that move the sensors of `reader` (sensors, freedoms)."""
    count, found = modes, None
    while True:
        found = vibrate(assembly, count, found)
        seen = np.flatnonzero(found.visible(reader)[:count])
        if len(seen) >= modes:
            return found, seen[:modes]
        if count >= min(len(found.eigenvalues), 8 * modes):
            raise InputError(f"the sensors see only {len(seen)} of the lowest {count} modes")
        count = min(2 * count, len(found.eigenvalues))


def _factorise(assembly: Assembly) -> Any:
    try:
        return splu(
            assembly.stiffness,
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0.0,
            options={"SymmetricMode": True},
        )
    except RuntimeError:
        raise InputError(_LOOSE) from None

"""A user's own finite-element model: a mass matrix, and a stiffness matrix for each member."""

import copy
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse

from spanwatch.core.arrays import Floats, Integers, as_floats, read_only
from spanwatch.core.errors import InputError
from spanwatch.core.results import Result
from spanwatch.core.saving import saving
from spanwatch.modal.models.assembly import Assembly, Sparse, lowest_visible, selection
from spanwatch.modal.models.sensitivity import Sensitivity
from spanwatch.modal.survey import Survey

Entries = tuple[Integers, Integers, Floats]

_ASYMMETRY = 1e-4  # Matrices are often exported to five or six figures.


@dataclass(frozen=True, repr=False, eq=False, init=False)
class Structure(Result):
    """A linear model of any structure, in which `locate` can name the damaged members.

    Parameters
    ----------
    mass : (freedoms, freedoms) array or sparse matrix
        Symmetric. Some freedoms may be massless. Leave out those that the supports fix.
    members : mapping of str to (freedoms, freedoms) array or sparse matrix
        Each member's symmetric stiffness matrix. Their sum is the structure's. A member is whatever
        weakens as one: a bar, a storey, a bearing, a patch of elements. One that is zero
        throughout, like a bar between two supports, is left out.
    sensors : sequence of int, optional
        The degrees of freedom, from 0, that are measured: row i of a survey is read at
        ``sensors[i]``. By default, all of them.
    labels : sequence of str, optional
        A name for each degree of freedom, such as "B3 z". By default, its number.

    Attributes
    ----------
    names : tuple of str
        Of the members.
    sensors : (sensors,) ndarray of int
    labels : tuple of str

    Examples
    --------
    >>> spring = np.array([[1.0, -1.0], [-1.0, 1.0]])
    >>> sw.modal.Structure(np.eye(2), {"base": np.diag([1.0, 0.0]), "link": spring}).names
    ('base', 'link')
    """

    names: tuple[str, ...]
    sensors: Integers
    labels: tuple[str, ...] = field(repr=False)
    _assembly: Assembly = field(repr=False)
    _owners: Integers = field(repr=False)  # The member of each of the assembly's rows.

    def __init__(
        self,
        mass: object,
        members: Mapping[Any, object],
        sensors: object = None,
        *,
        labels: Sequence[str] | None = None,
    ) -> None:
        size = _side(mass)
        if not isinstance(members, Mapping) or not members:
            raise InputError(f"members must map names to stiffness matrices; got {members!r:.60}")
        names = tuple(map(str, members))
        if len(set(names)) < len(names):
            raise InputError(f"two members are called {max(names, key=names.count)!r}")
        titles = ["mass", *(f"member {name!r}" for name in names)]
        matrices = zip([mass, *members.values()], titles, strict=True)
        entries = [_entries(matrix, title, size) for matrix, title in matrices]
        # A member between two supports never strains.
        kept = [0, *(i for i in range(1, len(entries)) if entries[i][2].any())]
        if not kept[1:]:
            raise InputError("every member is zero throughout")
        names, entries = tuple(names[i - 1] for i in kept[1:]), [entries[i] for i in kept]
        _require_physical(entries, [titles[i] for i in kept], size)
        assembly, owners = _assemble(entries, size)
        labels = tuple(map(str, range(size) if labels is None else labels))
        if len(labels) != size:
            raise InputError(f"there are {len(labels)} labels for {size} degrees of freedom")
        if (unheld := np.setdiff1d(np.arange(size), assembly.strain.indices)).size:
            raise InputError(
                f"no member holds degree of freedom {labels[unheld[0]]}: fix it, or leave it out"
            )
        vars(self).update(
            names=names,
            sensors=_freedoms(np.arange(size) if sensors is None else sensors, size),
            labels=labels,
            _assembly=assembly,
            _owners=owners,
        )

    @classmethod
    def shear_building(cls, masses: object, stiffnesses: object, sensors: object = None) -> Self:
        """Rigid floors that sway in one direction, on storeys named "storey 1" upwards.

        Parameters
        ----------
        masses, stiffnesses : float or (storeys,) array_like
            Of each floor, and of the storey under it, from the ground up. One of them may be a
            single number. Only their proportions matter to `locate`.
        sensors : sequence of int, optional
            The measured floors; 0 is the one above the ground. By default, all.

        Returns
        -------
        Structure
        """
        given = {"masses": masses, "stiffnesses": stiffnesses}
        floors, storeys = (as_floats(each, name, ndim=(0, 1)) for name, each in given.items())
        count = max(floors.size, storeys.size)
        if {floors.size, storeys.size} - {1, count} or min(floors.min(), storeys.min()) <= 0:
            raise InputError(
                "masses and stiffnesses must be positive, and one for each storey; "
                f"got {floors.tolist()} and {storeys.tolist()}"
            )
        drifts = sparse.csr_array(sparse.eye_array(count) - sparse.eye_array(count, k=-1))
        members = {
            f"storey {index + 1}": stiffness * drifts[[index]].T @ drifts[[index]]
            for index, stiffness in enumerate(np.broadcast_to(storeys, count))
        }
        labels = [f"floor {index + 1}" for index in range(count)]
        return cls(sparse.diags_array(floors * np.ones(count)), members, sensors, labels=labels)

    @property
    def mass(self) -> Sparse:
        """The mass matrix, sparse."""
        return self._assembly.mass.copy()

    @property
    def members(self) -> dict[str, Sparse]:
        """Each member's stiffness matrix, sparse."""
        table = self._member_entries()
        cuts = np.searchsorted(table[:, 0], np.arange(1, len(self.names)))
        return {
            name: sparse.coo_array(
                (own[:, 3], own[:, 1:3].T.astype(int)), self._assembly.mass.shape
            )
            for name, own in zip(self.names, np.split(table, cuts), strict=True)
        }

    def with_sensors(self, sensors: object) -> Self:
        """The same structure, measured elsewhere.

        Parameters
        ----------
        sensors : sequence of int
            Degrees of freedom, such as `place_sensors` returns.

        Returns
        -------
        Structure
        """
        return self._with(sensors=_freedoms(sensors, len(self.labels)))

    def scaled(self, stiffness: object) -> Self:
        """The structure with stiffer or softer members.

        Parameters
        ----------
        stiffness : float or (members,) array_like
            Positive factors, in the order of `names`.

        Returns
        -------
        Structure
        """
        factors = as_floats(stiffness, "stiffness", ndim=(0, 1))
        if factors.size not in (1, len(self.names)) or factors.min() <= 0:
            raise InputError(f"stiffness must be a positive factor, or {len(self.names)} of them")
        each = np.broadcast_to(factors, len(self.names))
        return self._with(_assembly=self._assembly.scaled(each[self._owners]))

    def damaged(self, member: str, loss: float) -> Self:
        """The structure with one member weakened.

        Parameters
        ----------
        member : str
            One of `names`.
        loss : float
            The share of its stiffness that is gone, under 1. A negative loss stiffens.

        Returns
        -------
        Structure
        """
        if member not in self.names or not loss < 1:
            raise InputError(f"damage needs a member and a loss under 1; got {member!r} and {loss}")
        return self.scaled([1 - loss * (name == member) for name in self.names])

    def survey(self, modes: int = 4) -> Survey:
        """The lowest modes that move the sensors, free of noise and of unit modal mass.

        Parameters
        ----------
        modes : int

        Returns
        -------
        Survey
            With a row for each of `sensors`.
        """
        require_count(modes, "modes", 1, len(self.labels))
        reader = selection(self.sensors, len(self.labels))
        found, seen = lowest_visible(self._assembly, reader, modes)
        return Survey(None, found.frequencies[seen], reader @ found.vectors[:, seen])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an ``.npz`` file for `read_structure` and ``spanwatch locate --model``.

        Parameters
        ----------
        path : str or path
        """
        mass = self._assembly.mass.tocoo()
        with saving(path) as file:
            np.savez_compressed(
                file,
                mass_entries=np.column_stack([mass.row, mass.col, mass.data]),
                member_entries=self._member_entries(),
                names=self.names,
                sensors=self.sensors,
                labels=self.labels,
            )

    def _member_entries(self) -> Floats:
        """(entries, 4): member, row, column and value."""
        stress, freedoms = self._assembly.stress.tocoo(), self._assembly.strain.indices
        return np.column_stack(
            [self._owners[stress.row], freedoms[stress.row], stress.col, stress.data]
        )

    def _with(self, **changes: object) -> Self:
        other = copy.copy(self)
        vars(other).update(changes)
        return other


class MemberFamily:
    """A structure whose members may each be stiffer or softer than in its model."""

    spare = 8
    slack = 0.02
    tolerance = 0.01
    _SPREAD = 0.12  # The standard deviation of each member's ln flexibility.
    _MOST_MODES = 64

    def __init__(self, structure: Structure, sensors: Integers, modes: int) -> None:
        """`sensors` are the degrees of freedom that are read."""
        self.names, self.nominal, self.owners = (
            structure.names,
            structure._assembly,
            structure._owners,
        )
        self.size, self.modes = len(self.names), (modes, max(self._MOST_MODES, 2 * modes))
        self.sensors, self.labels = sensors, [structure.labels[each] for each in sensors]
        self.reader = selection(sensors, len(structure.labels))
        self.shares = selection(self.owners, self.size).T.tocsr()

    def flexibility(self, parameters: Floats) -> Floats:
        """Of each member, relative to the model's."""
        return np.exp(self._SPREAD * parameters)

    def assembly(self, parameters: Floats) -> Assembly:
        return self.nominal.scaled(1 / self.flexibility(parameters)[self.owners])

    def slopes(self, parameters: Floats, of: Sensitivity) -> Floats:
        return self._SPREAD * of.to_flexibility(self.shares)


def require_structure(model: object) -> Structure:
    """`model`, if it is one."""
    if not isinstance(model, Structure):
        raise InputError(f"model must be a Structure; got {model!r:.60}")
    return model


def require_count(count: object, name: str, least: int, most: int) -> None:
    """Refuse all but a whole number from `least` to `most`."""
    if not isinstance(count, Integral) or not least <= int(count) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most}; got {count!r}")


def _side(mass: Any) -> int:
    shape = mass.shape if sparse.issparse(mass) else as_floats(mass, "mass", ndim=2).shape
    return int(shape[0])


def _entries(matrix: Any, title: str, size: int) -> Entries:
    matrix = matrix if sparse.issparse(matrix) else as_floats(matrix, title, ndim=2)
    if matrix.shape != (size, size) or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"{title} must be a real {size} × {size} matrix; got {matrix.dtype} {matrix.shape}"
        )
    if isinstance(matrix, np.ndarray):
        rows, columns = np.nonzero(matrix)
        return rows, columns, matrix[rows, columns]
    if matrix.format in ("csr", "csc"):  # Far quicker than `tocoo`, and the matrix is symmetric.
        places = np.arange(matrix.indptr[-1], dtype=matrix.indptr.dtype)
        return matrix.indptr.searchsorted(places, "right") - 1, matrix.indices, matrix.data
    matrix = matrix.tocoo()
    return matrix.row, matrix.col, matrix.data


def _joined(entries: list[Entries]) -> tuple[Integers, Integers, Integers, Floats]:
    """Which matrix each entry is in, its row, its column and its value."""
    rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
    owners = np.repeat(np.arange(len(entries)), [len(each[0]) for each in entries])
    return owners, rows, columns, values.astype(np.float64)


def _require_physical(entries: list[Entries], titles: list[str], size: int) -> None:
    """Each matrix is tried on two random motions, which takes one pass over the entries."""
    owners, rows, columns, values = _joined(entries)
    first, second = np.random.default_rng(0).uniform(0.5, 1.5, (2, size))

    def total(terms: Floats) -> Floats:
        return np.asarray(np.bincount(owners, terms, len(entries)), np.float64)

    def refuse(faulty: Any, fault: str) -> None:
        if faulty.any():
            raise InputError(f"{titles[faulty.argmax()]} {fault}")

    sizes = total(np.abs(values))
    refuse(~np.isfinite(sizes), "holds a missing or infinite value")
    refuse(sizes == 0, "is zero throughout")
    skew = total(values * (first[rows] * second[columns] - second[rows] * first[columns]))
    refuse(np.abs(skew) > _ASYMMETRY * sizes, "is not symmetric: give both triangles")
    energies = np.minimum(
        total(values * first[rows] * first[columns]), total(values * (rows == columns))
    )
    refuse(energies < -_ASYMMETRY * sizes, "is not positive semi-definite: check its signs")


def _assemble(entries: list[Entries], size: int) -> tuple[Assembly, Integers]:
    """One row of the assembly for each freedom of each member."""
    rows, columns, values = entries[0]
    mass = sparse.csr_array((values, (rows, columns)), shape=(size, size), dtype=np.float64)
    owners, rows, columns, values = _joined(entries[1:])
    held = values != 0
    keys, places = np.unique((owners * size + rows)[held], return_inverse=True)
    stress = sparse.csr_array((values[held], (places, columns[held])), shape=(len(keys), size))
    return Assembly(mass, selection(keys % size, size), stress), keys // size


def _freedoms(sensors: object, size: int) -> Integers:
    numbers = as_floats(sensors, "sensors", ndim=1)
    if (wrong := numbers[(numbers % 1 != 0) | (numbers < 0) | (numbers >= size)]).size:
        raise InputError(f"sensors are degrees of freedom from 0 to {size - 1}; got {wrong[0]:g}")
    return read_only(numbers.astype(np.int64))

"""Trusses and frames, from their nodes and the bars and beams between them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from spanwatch.core.arrays import Floats
from spanwatch.core.errors import InputError
from spanwatch.modal.models.elements import bending_stiffness, cubic_mass
from spanwatch.modal.models.structure import Structure

DIRECTIONS = "x", "y", "z", "rx", "ry", "rz"
_IN_PLANE = {"xy": ("x", "y", "rz"), "xz": ("x", "z", "ry"), "yz": ("y", "z", "rx")}
_SPRING = np.array([[1.0, -1.0], [-1.0, 1.0]])
_LINEAR_MASS = np.array([[2.0, 1.0], [1.0, 2.0]]) / 6


@dataclass(frozen=True)
class Node:
    """A joint at `point` (x, y, z). `fixed` and `measured` are among `DIRECTIONS`."""

    point: tuple[float, float, float]
    fixed: tuple[str, ...] = ()
    measured: tuple[str, ...] = ()
    mass: float = 0.0


@dataclass(frozen=True)
class Element:
    """A straight piece of the member `name`: a pinned bar, or with `bending` a rigid-jointed beam.

    `axial` is EA, `mass` is per length, and `torsion` is GJ. `bending` is EI about the element's y
    and z axes. Its y is level (the global y, if it is upright), until turned by `roll` radians.
    """

    name: str
    start: str
    end: str
    axial: float
    mass: float
    bending: tuple[float, float] = (0.0, 0.0)
    torsion: float = 0.0
    roll: float = 0.0


def framework(nodes: Mapping[str, Node], elements: Sequence[Element], axes: str) -> Structure:
    """The structure in the plane or space of `axes`, such as "xz". Labels read like "B3 z".

    The sensors are the `measured` directions, node by node, or else every free translation.
    """
    numbers = {name: index for index, name in enumerate(nodes)}
    ends = np.array([[numbers[each.start], numbers[each.end]] for each in elements])
    points = np.array([node.point for node in nodes.values()])
    turning = {n for each in elements if any(each.bending) for n in (each.start, each.end)}
    free = [
        (name, way)
        for name, node in nodes.items()
        for way in _IN_PLANE.get(axes, DIRECTIONS)
        if way not in node.fixed and (name in turning or len(way) == 1)
    ]
    if not free:
        raise InputError("every node is fixed")
    places = np.full((len(nodes), 6), -1)
    for freedom, (name, way) in enumerate(free):
        places[numbers[name], DIRECTIONS.index(way)] = freedom
    stiffness, mass = _matrices(elements, points[ends[:, 1]] - points[ends[:, 0]])
    lumped = np.outer([node.mass for node in nodes.values()], [1, 1, 1, 0, 0, 0])

    def gathered(blocks: Floats, which: Sequence[int]) -> sparse.coo_array:
        own = places[ends[which]].reshape(-1, 12)
        rows, columns = np.broadcast_arrays(own[:, :, None], own[:, None])
        kept = (rows >= 0) & (columns >= 0) & (blocks[which] != 0)
        return sparse.coo_array(
            (blocks[which][kept], (rows[kept], columns[kept])), (len(free),) * 2
        )

    pieces: dict[str, list[int]] = {}
    for index, element in enumerate(elements):
        pieces.setdefault(element.name, []).append(index)
    members = {name: gathered(stiffness, which) for name, which in pieces.items()}
    inertia = np.zeros(len(free))
    inertia[places[places >= 0]] = lumped[places >= 0]
    return Structure(
        gathered(mass, list(range(len(elements)))) + sparse.diags_array(inertia),
        members,
        _sensors(nodes, free),
        labels=[f"{name} {way}" for name, way in free],
    )


def _sensors(nodes: Mapping[str, Node], free: list[tuple[str, str]]) -> list[int]:
    numbers = {freedom: index for index, freedom in enumerate(free)}
    measured = [(name, way) for name, node in nodes.items() for way in node.measured]
    for name, way in measured:
        if (name, way) not in numbers:
            raise InputError(f"node {name} has a sensor along {way}, but cannot move that way")
    return [numbers[each] for each in measured or free if measured or len(each[1]) == 1]


def _matrices(elements: Sequence[Element], spans: Floats) -> tuple[Floats, Floats]:
    """Stiffness and mass (elements, 12, 12) in global axes, with six freedoms at each end."""
    lengths = np.linalg.norm(spans, axis=1)
    if not lengths.all():
        raise InputError(f"member {elements[lengths.argmin()].name!r} has no length")
    axial, mass, about_y, about_z, torsion, roll = np.array(
        [(e.axial, e.mass, *e.bending, e.torsion, e.roll) for e in elements]
    ).T
    stiffness, inertia = np.zeros((2, len(elements), 12, 12))
    for way, rigidity in ((0, axial), (3, torsion)):
        stiffness[:, way::6, way::6] = np.multiply.outer(rigidity / lengths, _SPRING)
    for way in range(3):
        inertia[:, way::6, way::6] = np.multiply.outer(mass * lengths, _LINEAR_MASS)
    beams = np.flatnonzero(about_y + about_z)
    # A rotation about y tilts the element down, and one about z tilts it towards y.
    for ways, rigidity, sign in (([2, 4, 8, 10], about_y, -1), ([1, 5, 7, 11], about_z, 1)):
        block, signs = np.ix_(beams.tolist(), ways, ways), np.outer([1, sign] * 2, [1, sign] * 2)
        stiffness[block] = signs * bending_stiffness(lengths[beams], rigidity[beams])
        inertia[block] = signs * cubic_mass(lengths[beams], mass[beams])
    polar = mass * lengths * (about_y + about_z) / axial
    inertia[:, 3::6, 3::6] = np.multiply.outer(polar, _LINEAR_MASS)

    along = spans / lengths[:, None]
    level = np.cross([0.0, 0.0, 1.0], along)
    level[np.linalg.norm(level, axis=1) < 1e-6] = 0.0, 1.0, 0.0
    level /= np.linalg.norm(level, axis=1, keepdims=True)
    level = np.cos(roll)[:, None] * level + np.sin(roll)[:, None] * np.cross(along, level)
    turn = np.kron(np.eye(4), np.stack([along, level, np.cross(along, level)], axis=1))
    return turn.mT @ stiffness @ turn, turn.mT @ inertia @ turn

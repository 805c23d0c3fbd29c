"""Trusses, frames and towers to try the locator on, in metres, newtons and kilograms."""

from itertools import pairwise

import numpy as np

from spanwatch.modal.models.framework import Element, Node, framework
from spanwatch.modal.models.structure import Structure, require_count
from spanwatch.simulate.beam import Seed

_YOUNG, _DENSITY = 210e9, 7850.0  # Steel.
_MOST_BAYS = 5000


def _bar(start: str, end: str, area: float) -> Element:
    return Element(f"{start}-{end}", start, end, _YOUNG * area, _DENSITY * area)


def truss(bays: int = 8, *, crossed: bool = False) -> Structure:
    """A simply supported steel truss under a heavy deck, read vertically at each free node.

    Parameters
    ----------
    bays : int
        Each is 4 m long and 3.5 m deep. The bottom nodes are B0, B1, ..., and the top ones T1, ...
    crossed : bool
        False gives a Warren truss of 4 × bays − 1 bars, each of which it needs. True gives posts
        and two diagonals a bay: 5 × bays − 5 bars, with some to spare.

    Returns
    -------
    Structure
    """
    require_count(bays, "bays", 2, _MOST_BAYS)
    held = {0: ("x", "z"), bays: ("z",)}
    nodes = {
        f"B{i}": Node((4.0 * i, 0, 0), held.get(i, ()), () if i in held else ("z",), 2000.0)
        for i in range(bays + 1)
    }
    tops = range(1, bays + 1 - crossed)
    nodes |= {f"T{i}": Node((4.0 * i - 2 * (not crossed), 0, 3.5), (), ("z",), 500.0) for i in tops}
    chords = [*pairwise(f"B{i}" for i in range(bays + 1)), *pairwise(f"T{i}" for i in tops)]
    web = [(f"B{i + step}", f"T{i}") for i in tops for step in range(-1, 1 + crossed)]
    bars = [_bar(*ends, 0.006) for ends in chords] + [_bar(*ends, 0.003) for ends in web]
    return framework(nodes, bars, "xz")


def frame(storeys: int = 4, bays: int = 2, *, pieces: int = 1) -> Structure:
    """A plane steel frame with rigid joints and fixed feet, read sideways at each joint.

    Parameters
    ----------
    storeys, bays : int
        Each is 3.5 m high or 6 m wide.
    pieces : int
        The elements in each beam. A column has one.

    Returns
    -------
    Structure
    """
    for name, count in {"storeys": storeys, "bays": bays, "pieces": pieces}.items():
        require_count(count, name, 1, _MOST_BAYS)
    nodes, elements = {}, []
    for level, step in np.ndindex(storeys + 1, bays * pieces + 1):
        name, (line, within) = f"{level}.{step}", divmod(step, pieces)
        point = 6.0 * step / pieces, 0, 3.5 * level
        if level:
            nodes[name] = Node(point, measured=() if within else ("x",))
        elif not within:
            nodes[name] = Node(point, fixed=("x", "z", "ry"))
        if level and not within:
            ends = f"column {level}.{line + 1}", f"{level - 1}.{step}", name
            elements.append(Element(*ends, _YOUNG * 0.015, 120.0, (_YOUNG * 2.5e-4,) * 2))
        if level and step:
            ends = f"beam {level}.{(step - 1) // pieces + 1}", f"{level}.{step - 1}", name
            elements.append(Element(*ends, _YOUNG * 0.01, 1500.0, (_YOUNG * 3.4e-4,) * 2))
    return framework(nodes, elements, "xz")


def tower(levels: int = 5) -> Structure:
    """A square lattice tower, read in both level directions at two corners of each level.

    Its symmetry makes its bending modes come in equal pairs.

    Parameters
    ----------
    levels : int
        Each is 3 m high, with four legs, four diagonals, four rails and a tie: 13 bars.

    Returns
    -------
    Structure
    """
    require_count(levels, "levels", 1, _MOST_BAYS)
    corners = {"A": (0, 0), "B": (2.5, 0), "C": (2.5, 2.5), "D": (0, 2.5)}
    nodes = {
        f"{corner}{level}": Node(
            (x, y, 3.0 * level),
            fixed=() if level else ("x", "y", "z"),
            measured=("x", "y") if level and corner in "AC" else (),
            mass=200.0,
        )
        for level in range(levels + 1)
        for corner, (x, y) in corners.items()
    }
    bars = []
    for level in range(1, levels + 1):
        for this, following in pairwise("ABCDA"):
            bars.append(_bar(f"{this}{level - 1}", f"{this}{level}", 0.003))
            bars.append(_bar(f"{this}{level - 1}", f"{following}{level}", 0.001))
            bars.append(_bar(f"{this}{level}", f"{following}{level}", 0.001))
        bars.append(_bar(f"A{level}", f"C{level}", 0.001))
    return framework(nodes, bars, "xyz")


def as_erected(model: Structure, spread: float = 0.1, *, seed: Seed = None) -> Structure:
    """`model` as a real structure would be: no member quite as stiff as drawn.

    Parameters
    ----------
    model : Structure
    spread : float
        Each member's stiffness is multiplied by a factor that is uniform within 1 ± `spread`.
    seed : int or numpy.random.Generator, optional

    Returns
    -------
    Structure
    """
    return model.scaled(1 + spread * np.random.default_rng(seed).uniform(-1, 1, len(model.names)))

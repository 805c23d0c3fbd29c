"""Accelerations, sized by their fitted laws.

The alarm's search knows a curve only as well as it needs to find it. In a short record the season
then takes up the misfit, and some of the movement with it.
"""

from collections.abc import Sequence
from dataclasses import replace

from spanwatch.static.alarm.review.creep import Creep
from spanwatch.static.alarm.review.decomposition import Decomposer
from spanwatch.static.findings import Change


def with_curves(
    changes: Sequence[Change], decomposer: Decomposer
) -> tuple[list[Change], Decomposer, dict[str, Creep]]:
    """The changes and the decomposer with each law that fits better; and each sensor's creep."""
    sized, courses, creeps = list(changes), dict(decomposer.courses), dict[str, Creep]()
    speeding = {
        name: index
        for index, change in enumerate(changes)
        if change.kind == "acceleration"
        for name in change.sensors
    }
    for name, index in speeding.items():
        course = courses[name]
        if (creep := Creep.of(course)) is None:
            continue
        creeps[name] = creep
        if (curve := creep.best) and curve.deviance < creep.deviance:
            courses[name] = replace(course, outlines=(*course.outlines, creep.outline(curve)))
            old, moved = sized[index], float(curve.path[-1] - curve.path[creep.change[0]])
            sized[index] = replace(
                old,
                shift=old.shift | {name: moved},
                rate=old.rate | {name: curve.speed * decomposer.blocks_a_year},
            )
    return sized, replace(decomposer, courses=courses), creeps

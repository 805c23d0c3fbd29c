"""How well the irreversible part, the forecasts and the members are found where they are known.

python -m benchmarks.review_study [parts] [runaways] [false-runaways] [limits] [members]
"""

from functools import partial

import numpy as np

from benchmarks.review_trials import (
    COURSES,
    LAYOUTS,
    MOVEMENTS,
    crack,
    dates,
    decomposed,
    limit_dates,
    sensor_named,
    stay_named,
)
from benchmarks.studies import run_studies
from spanwatch.simulate import CALM, HOSTILE, Nuisances

RUNAWAY_DAY = 120
SIZES = (50, 200, 1000)  # Of the movement so far, in deviations of one reading's noise.
BRIDGES = {"White noise": CALM, "Wander": Nuisances(wander=0.3), "All together": HOSTILE}


def heading(*columns):
    print(f"\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def in_turn(layout, seed):
    """Each seed takes the next kind of movement."""
    return decomposed(seed, layout, list(MOVEMENTS)[seed % len(MOVEMENTS)])


def parts(run):
    heading(
        "Readings",
        "Moving sensor: median error",
        "Worst",
        "All: within 1.5",
        "Coverage",
        "Least to most",
        "End within 2 deviations",
    )
    for layout in LAYOUTS:
        errors, coverage, ends = map(np.array, zip(*run(partial(in_turn, layout)), strict=True))
        row(
            layout,
            f"{np.median(errors[:, 0]):.2f}",
            f"{errors[:, 0].max():.2f}",
            f"{(errors <= 1.5).mean():.1%}",
            f"{coverage.mean():.1%}",
            f"{coverage.min():.1%} to {coverage.max():.1%}",
            f"{(abs(ends) <= 2).mean():.1%}",
        )


def runaway_dates(course, size, seed):
    return dates(crack(seed, course, size), "runaway")


def accuracy(found, truth):
    """The share of trials with a date; of those, the median error and the share in range."""
    earliest, when, latest = found.T
    given = ~np.isnan(when)
    if not given.any():
        return "0%", "", ""
    held = (earliest <= truth) & (truth <= latest)
    error = np.median(abs(when - truth)[given])
    return f"{given.mean():.0%}", f"{error:.1f}", f"{held[given].mean():.0%}"


def runaways(run):
    heading("Course", "Moved", "Dated", "Median error, days", "In range")
    for course in filter(lambda name: name.startswith("creep"), COURSES):
        for size in SIZES:
            found = np.array(run(partial(runaway_dates, course, size)))
            row(course, str(size), *accuracy(found, RUNAWAY_DAY))


def false_runaways(run):
    heading("Course", *(f"Moved {size}" for size in SIZES))
    for course in filter(lambda name: not name.startswith("creep"), COURSES):
        found = [np.array(run(partial(runaway_dates, course, size))) for size in SIZES]
        row(course, *(f"{np.isfinite(one[:, 1]).mean():.0%}" for one in found))


def limits(run):
    heading("Course", "Dated", "Median error, days", "In range")
    for course, size in (("steady throughout", 100), ("new steady rate", 20), ("creep", 200)):
        found = np.array(run(partial(limit_dates, course=course, size=size)))
        row(course, *accuracy(found[:, :3], found[:, 3]))


def members(run):
    heading("Bridge", "Loss found", "Stay first", "First of the stays", "Size", "Sensor first")
    for name, nuisances in BRIDGES.items():
        conditions = {"nuisances": nuisances, "temperatures": False}
        first, near, sizes = np.transpose(run(partial(stay_named, **conditions)))
        sensors = np.array(run(partial(sensor_named, **conditions)), float)
        # Shares are of all trials, so a change that was not found is a miss.
        hits = (~np.isnan(first), first == 1, near == 1, sensors == 1)
        *stays, sensor = (f"{one.mean():.0%}" for one in hits)
        row(name, *stays, f"{np.median(sizes[first == 1]):.2f}%", sensor)


def main():
    studies = {
        "parts": parts,
        "runaways": runaways,
        "false-runaways": false_runaways,
        "limits": limits,
        "members": members,
    }
    run_studies(studies, __doc__, trials=100)


if __name__ == "__main__":
    main()

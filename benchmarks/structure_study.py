"""How often `locate` names the right member of a model, and what `place_sensors` gains.

python -m benchmarks.structure_study [naming] [verdicts] [layouts] [ideal] [--trials N] [--seed S]
"""

import numpy as np

from benchmarks.ideal_observer import IdealObserver
from benchmarks.locator_study import heading, main, row, tally
from benchmarks.structure_trials import MODELS, Conditions, listed, named_alone, run
from spanwatch.modal import place_sensors
from spanwatch.simulate.structures import truss

NAMING = {
    "Building, 20%": Conditions("building", (0.2,)),
    "Building, 20%, noise not given": Conditions("building", (0.2,), stated=False),
    "Building, 99%": Conditions("building", (0.99,)),
    "Building, 80% and 30%": Conditions("building", (0.8, 0.3)),
    "Truss, 30%": Conditions(),
    "Truss, 30%, noise not given": Conditions(stated=False),
    "Truss, 30%, no frequencies": Conditions(frequencies=False),
    "Truss, 30%, members within ±40%": Conditions(spread=0.4),
    "Truss, 80%": Conditions(losses=(0.8,)),
    "Truss, 99%": Conditions(losses=(0.99,)),
    "Truss, 30% in each of two": Conditions(losses=(0.3, 0.3)),
    "Truss, 80% and 30%": Conditions(losses=(0.8, 0.3)),
    "Crossed truss, 30%": Conditions("crossed truss"),
    "Crossed truss, 80%": Conditions("crossed truss", (0.8,)),
    "Crossed truss, 30%, 0.1% noise": Conditions("crossed truss", noise=0.001),
    "Frame, 30%": Conditions("frame"),
    "Frame, 80%": Conditions("frame", (0.8,)),
    "Tower, 30%": Conditions("tower"),
    "Tower, 80%": Conditions("tower", (0.8,)),
}
VERDICTS = {
    **{f"Intact {name}": Conditions(name, ()) for name in MODELS},
    "Intact building, noise not given": Conditions("building", (), stated=False),
    "Intact truss, noise not given": Conditions(losses=(), stated=False),
    "Intact truss, 2 + 2 repeats": Conditions(losses=(), stated=False, repeats=2),
    "Truss, every bar changed within ±3%": Conditions(losses=(), drift=0.03),
    "Truss, one bar 50% stiffer": Conditions(losses=(-0.5,)),
}
TRUSSES = {f"Truss of {4 * bays - 1} bars": truss(bays) for bays in (7, 8, 10)}
TRUSSES["Crossed truss"] = MODELS["crossed truss"]
RANDOM_LAYOUTS, MIDDLE = 101, slice(48, 53)


def naming(trials, streams):
    heading("Structure and loss", "Named alone", "Listed", "Loss error", "Loss covered")
    for name, conditions in NAMING.items():
        results = [run(conditions, rng) for rng in streams(name, trials)]
        pairs = [
            (s, true[s.member]) for found, true in results for s in found.sites if s.member in true
        ]
        row(
            name,
            *(
                f"{np.mean([test(*each) for each in results]):.1%}"
                for test in (named_alone, listed)
            ),
            f"{100 * np.median([abs(site.loss - loss) for site, loss in pairs]):.1f}",
            f"{np.mean([s.loss_range[0] <= loss <= s.loss_range[1] for s, loss in pairs]):.0%}",
        )


def verdicts(trials, streams):
    tally(VERDICTS, run, trials, streams)


def ranked_layouts(name, streams):
    """A truss's ideal observer, and random layouts of a third of its sensors, the best first."""
    model, (rng,) = TRUSSES[name], streams(name, 1)
    observer, count = IdealObserver(Conditions(model), rng), round(len(model.sensors) / 3)
    drawn = [rng.choice(model.sensors, count, False) for _ in range(RANDOM_LAYOUTS)]
    return observer, sorted(drawn, key=lambda each: observer.misses(each, 15))


def layouts(trials, streams):
    """A miss is any answer but the right bar alone, for a 30% loss."""

    def misses(model, sensors):
        conditions = Conditions(model.with_sensors(sensors))
        return np.mean([not named_alone(*run(conditions, rng)) for rng in streams("bar", trials)])

    heading("Structure", "Sensors", "Misses, placed", "Misses, median random layout")
    for name, model in TRUSSES.items():
        middle = ranked_layouts(name, streams)[1][MIDDLE]
        count = len(middle[0])
        placed = misses(model, place_sensors(model, count))
        median = np.median([misses(model, each) for each in middle])
        row(name, f"{count} of {len(model.sensors)}", f"{placed:.1%}", f"{median:.1%}")


def ideal(trials, streams):
    """The ideal observer's misses, which tell the limits of the surveys from the locator's."""
    heading("Structure", "All sensors", "Best layout found", "Placed", "Median random layout")
    for name, model in TRUSSES.items():
        observer, drawn = ranked_layouts(name, streams)
        placed = place_sensors(model, len(drawn[0]))
        best = observer.best_layout([placed, *drawn[:2]], model.sensors)
        rates = [observer.misses(each) for each in (model.sensors, best, placed)]
        rates.append(np.median([observer.misses(each) for each in drawn[MIDDLE]]))
        row(name, *(f"{rate:.1%}" for rate in rates))


if __name__ == "__main__":
    main((naming, verdicts, layouts, ideal), __doc__)

"""Do Ichino-Yaguchi and standardised scores win? Prints the tables of docs/compare.md."""

import sys
from itertools import groupby

import spanwatch as sw
from spanwatch.simulate import Nuisances
from spanwatch.symbolic import METRICS

SMALL, LARGE = (0.0025, 0.005, 0.01), (0.01, 0.02, 0.05)
CONDITIONS = {
    "White noise": {"sizes": SMALL},
    "White noise, with five components dropped as in the paper": {"sizes": SMALL, "rule": 5},
    "Sensor wander of 0.3 noise spans": {"sizes": LARGE, "nuisances": Nuisances(wander=0.3)},
}


def print_table(comparison):
    sizes = [f"{100 * size:g}%" for size in comparison.sizes]
    head = ["Metric", "Scores", *sizes, f"Advantage at {sizes[1]}", f"Agreement at {sizes[2]}"]
    print("|", " | ".join(head), "|\n" + "|---" * len(head) + "|")
    printed = []
    for (metric, standard), group in groupby(comparison.rows, lambda r: (r.metric, r.standardised)):
        rows = list(group)
        cells = [spell(row.detection, 100, ".0f") for row in rows]
        cells += [spell(rows[1].advantage, 100, "+.0f"), spell(rows[2].agreement, 1, ".2f")]
        if [metric, cells] not in printed:  # Raw scores get a row only where they differ.
            print("|", " | ".join([metric, "standardised" if standard else "raw", *cells]), "|")
        printed.append([metric, cells])


def spell(estimate, factor, form):
    value, low, high = (format(factor * x, form) for x in vars(estimate).values())
    return f"{value} ({low} to {high})"


def main(trials=400):
    for name, options in CONDITIONS.items():
        print(f"\n{name}\n")
        print_table(sw.compare(metrics=METRICS, trials=trials, seed=1, **options))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

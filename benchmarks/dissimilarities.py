"""Do Ichino-Yaguchi and standardised scores win? Prints the tables of docs/compare.md."""

import sys
from itertools import groupby

import spanwatch as sw
from spanwatch.simulate import CALM, Nuisances
from spanwatch.symbolic import METRICS

CONDITIONS = {
    "White noise": (CALM, (0.0025, 0.005, 0.01, 0.02)),
    "Sensor wander of 0.3 noise spans": (Nuisances(wander=0.3), (0.01, 0.02, 0.05, 0.1)),
}


def print_table(comparison, ranked_at=2):
    sizes = [f"{100 * size:g}%" for size in comparison.sizes]
    at = sizes[ranked_at]
    head = ["Metric", "Scores", *sizes, f"Advantage at {at}", f"Agreement at {at}"]
    print("|", " | ".join(head), "|\n" + "|---" * len(head) + "|")
    for (metric, standard), group in groupby(comparison.rows, lambda r: (r.metric, r.standardised)):
        rows = list(group)
        cells = [spell(row.detection, 100, ".0f") for row in rows]
        cells += [
            spell(rows[ranked_at].advantage, 100, "+.0f"),
            spell(rows[ranked_at].agreement, 1, ".2f"),
        ]
        print("|", " | ".join([metric, "standardised" if standard else "raw", *cells]), "|")


def spell(estimate, factor, form):
    value, low, high = (format(factor * x, form) for x in vars(estimate).values())
    return f"{value} ({low} to {high})"


def main(trials=400):
    for name, (nuisances, sizes) in CONDITIONS.items():
        print(f"\n{name}\n")
        print_table(
            sw.compare(None, METRICS, sizes=sizes, trials=trials, nuisances=nuisances, seed=1)
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

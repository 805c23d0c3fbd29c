"""The alarm's kernels against their twins, across sizes."""

from functools import partial

import numpy as np

from benchmarks.harness import Case, Race
from spanwatch.reference import ramps as ramp_twin
from spanwatch.reference import robust as twin
from spanwatch.static.alarm import ramps, series

close = partial(np.testing.assert_allclose, rtol=1e-6, atol=1e-8)


def holed(rows, columns=1):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, columns))
    values[rng.random(values.shape) < 0.1] = np.nan
    return values


def fenced_mean(rows):
    values = holed(rows)
    return Race(
        lambda _: series.fenced_means(values, np.array([0, rows])),
        lambda: twin.fenced_mean(values[:, 0].tolist()),
        close,
    )


def running_medians(rows):
    values = holed(rows)[:, 0]
    return Race(
        lambda _: series.running_medians(values, 18, 18),
        lambda: twin.running_medians(values.tolist(), 18, 18),
        close,
    )


def conditional_filling(rows):
    values, precision = holed(rows, 15), np.eye(15) + 0.5
    return Race(
        lambda _: series.fill_conditionally(values, precision)[0],
        lambda: [twin.fill_conditionally(row, precision)[0] for row in values],
        close,
    )


def closing_holes(rows):
    values, steps, places = holed(rows), np.ones((rows - 1, 1)), np.arange(rows)
    return Race(
        lambda _: series.close_holes(values, steps, places, rows)[:, 0],
        lambda: twin.close_holes(values[:, 0].tolist(), steps[:, 0].tolist(), places, rows),
        close,
    )


def ten_ramp_fits(rows):
    times, terms = np.arange(float(rows)), np.ones((rows, 1))
    values = np.random.default_rng(0).normal(size=rows)
    design = ramps.Design(times, terms, np.ones((1, 1), bool), ramps.noise_models(1.0, rows))
    shapes = np.linspace(2, rows - 8, 10)[:, None] + [0.0, 4.0]
    return Race(
        lambda _: ramps.fit_ramps(design, values[:, None], shapes).ratio[:, 0],
        lambda: [
            ramp_twin.fit_ramp(times, values, terms, shape, design.noises)[0]
            for shape in ramps.rising(times, shapes).T
        ],
        close,
    )


CASES = [
    Case(f"{work}, {rows} rows", "reference", partial(prepare, rows), group="reference")
    for work, prepare in {
        "Fenced mean": fenced_mean,
        "Running medians": running_medians,
        "Conditional filling": conditional_filling,
        "Closing holes": closing_holes,
        "Ten ramp fits": ten_ramp_fits,
    }.items()
    for rows in (40, 200)
]

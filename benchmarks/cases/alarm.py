"""The alarm against statsmodels, and its kernels against their twins."""

import warnings
from functools import partial

import numpy as np
from scipy.signal import lfilter
from statsmodels.tsa.statespace.structural import UnobservedComponents

import spanwatch as sw
from benchmarks.harness import Case, Race
from spanwatch.reference import robust as twin
from spanwatch.reference import statespace as dense
from spanwatch.static.alarm import series
from spanwatch.static.alarm.model import NOISE_PARTS
from spanwatch.static.alarm.timeline import Timeline
from spanwatch_kernels import statespace

YEAR = 365.25
KINDS = ("quiet", "smooth", "changing")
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


def state_space_race(kernel, rows):
    """Each kernel fills the array that is its last argument."""
    timeline = Timeline(np.cumsum(np.random.default_rng(0).uniform(1, 3, rows)))
    times, decay, ramps = timeline.times, timeline.decay(), timeline.ramps[:2]
    sills, columns = NOISE_PARTS.mean(axis=0), np.random.default_rng(1).normal(size=(rows, 12))
    white = np.where(np.isnan(holed(rows)[:, 0]), np.inf, sills[4])
    sigma = dense.covariance(decay, sills, white)
    gains, tails = dense.filter_gains(decay, sills, sigma), dense.tail_precisions(decay, sigma)
    hinges = dense.hinge_products(times, columns)
    arguments, peer = {
        "filter_gains": (
            lambda: (decay, sills, white),
            lambda: dense.filter_gains(decay, sills, sigma),
        ),
        "whiten": (lambda: (decay, gains, columns), lambda: dense.whiten(sigma, columns)),
        "smooth": (
            lambda: (decay, gains, columns.copy()),
            lambda: dense.smooth(decay, sigma, columns)[1],
        ),
        "precision_traces": (lambda: (decay, gains), lambda: dense.precision_traces(decay, sigma)),
        "tail_precisions": (lambda: (decay, gains), lambda: dense.tail_precisions(decay, sigma)),
        "ramp_energies": (
            lambda: (times, decay, gains, tails, *ramps),
            lambda: dense.ramp_energies(times, sigma, *ramps),
        ),
        "hinge_products": (lambda: (times, columns), lambda: dense.hinge_products(times, columns)),
        "ramp_products": (
            lambda: (times, hinges, *ramps, np.empty(len(ramps[0]))),
            lambda: dense.ramp_products(times, columns, *ramps)[1],
        ),
    }[kernel]
    answer = np.empty(peer().shape)

    def ours(_):
        getattr(statespace, kernel)(*arguments(), answer)
        return answer

    return Race(ours, peer, close)


def daily_record(kind, years, sensors):
    """Times, readings and one load, the air's temperature. Readings have a season and a rate.

    "quiet" has white and short-lived noise, like a displacement. "smooth" wanders like a
    piezometer. "changing" is quiet but for a step in the first sensor half way, and a later ramp
    in the last.
    """
    rng, days = np.random.default_rng(0), np.arange(round(years * YEAR))
    shape, half = (len(days), sensors), len(days) // 2
    air = 10 * np.sin(2 * np.pi * days / YEAR) + lfilter([2], [1, -0.7], rng.normal(size=len(days)))
    causes = np.column_stack([0.2 * air, np.cos(2 * np.pi * days / YEAR), 0.2 * days / YEAR])
    noise = lfilter([0.5], [1, -0.8], rng.normal(size=shape), axis=0)
    if kind == "smooth":
        noise = lfilter([0.1], [1, -0.97], noise, axis=0) + 0.01 * rng.normal(size=shape)
    else:
        noise += 0.5 * rng.normal(size=shape)
    readings = causes @ rng.normal(size=(3, sensors)) + noise
    if kind == "changing":
        readings[half:, 0] += 10
        readings[:, -1] += 10 * np.clip((days - 1.5 * half) / 30, 0, 1)
    return np.datetime64("2010-01-01") + days, readings, air[:, None]


def detect(times, readings, loads, workers=1):
    names = [f"sensor {i}" for i in range(readings.shape[1])]
    causes = [f"load {i}" for i in range(loads.shape[1])]
    values = np.hstack([readings, loads])
    return sw.detect(values, times=times, names=names + causes, loads=causes, workers=workers)


def unobserved_components(readings, loads):
    """Each sensor's fit of a local linear trend, two yearly harmonics, AR(1) and the loads.

    Rows are consecutive days. Only the readings may have holes.
    """
    with warnings.catch_warnings(action="ignore"):  # It often stops at its 50 iterations.
        return [
            UnobservedComponents(
                sensor,
                level="local linear trend",
                freq_seasonal=[{"period": YEAR, "harmonics": 2}],
                autoregressive=1,
                exog=loads if loads.size else None,
            ).fit(disp=False)
            for sensor in readings.T
        ]


def detect_race():
    times, readings, loads = daily_record("changing", 10, 3)

    def both_see_the_step(result, fits):
        surprise = np.abs(fits[0].standardized_forecasts_error[0]).argmax()
        assert surprise == len(times) // 2
        assert times[surprise] in [change.onset for change in result.changes]

    return Race(
        partial(detect, times, readings, loads),
        partial(unobserved_components, readings, loads),
        both_see_the_step,
    )


KERNELS = {
    "Fenced mean": fenced_mean,
    "Running medians": running_medians,
    "Conditional filling": conditional_filling,
    "Closing holes": closing_holes,
    "Kalman gains": partial(state_space_race, "filter_gains"),
    "Whitening": partial(state_space_race, "whiten"),
    "Smoothing": partial(state_space_race, "smooth"),
    "Precision traces": partial(state_space_race, "precision_traces"),
    "Tail precisions": partial(state_space_race, "tail_precisions"),
    "Ramp energies": partial(state_space_race, "ramp_energies"),
    "Hinge products": partial(state_space_race, "hinge_products"),
    "Ramp products": partial(state_space_race, "ramp_products"),
}
PEER = "statsmodels' `UnobservedComponents`"
CASES = [
    Case("`detect`, ten years daily, 3 sensors and a load", PEER, detect_race, target=10),
    *(
        Case(f"{work}, {rows} rows", "reference", partial(prepare, rows), group="reference")
        for work, prepare in KERNELS.items()
        for rows in (40, 200)
    ),
]

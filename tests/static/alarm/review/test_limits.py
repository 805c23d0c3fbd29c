import numpy as np
import pytest

import spanwatch as sw
from benchmarks.review_trials import DAY, START

pytestmark = pytest.mark.compiled
HOUR = DAY // 24


def noise(rows, seed=0):
    return 0.01 * np.random.default_rng(seed).normal(size=(rows, 2))


def detect(values, step=DAY, **options):
    times = START + np.arange(len(values)) * step if step else None
    return sw.detect(values, times=times, names=["a", "b"], cluster=False, **options)


@pytest.mark.parametrize("rows", [1, 2, 12, 200])
@pytest.mark.parametrize("step", [None, HOUR, DAY])
def test_one_reading_past_a_limit_alarms_in_any_record(rows, step):
    values = noise(rows)
    values[rows // 2, 0] = 1.5
    result = detect(values, step, limits={"a": sw.Limit(high=1)})
    (breach,) = result.breaches
    assert (result.verdict, result.alarm) == ("changed", True)
    assert (breach.sensor, breach.kind, breach.row, breach.peak) == ("a", "high", rows // 2, 1.5)


def test_a_stuck_or_saturated_sensor_still_passes_its_limit():
    values = noise(200)
    values[:, 0], values[50:60, 1] = -3.0, 25.0
    result = detect(values, limits=sw.Limit(-1, 1), tolerance=100)
    assert [(one.sensor, one.readings, one.ongoing) for one in result.breaches] == [
        ("a", 200, True),
        ("b", 10, False),
    ]


def test_missing_value_codes_and_allowed_spikes_pass_no_limit():
    values = noise(200)
    values[[20, 90], 0], values[[30, 70, 71], 0], values[100, 1] = -9999, -200, 5
    limits = {"a": sw.Limit(low=-1), "b": sw.Limit(high=1, readings=2)}
    assert not detect(values, limits=limits).breaches


def test_a_rate_limit_ignores_the_daily_cycle_and_catches_a_slide():
    days = np.arange(60 * 24) / 24
    values = noise(len(days)) + np.sin(2 * np.pi * days)[:, None]
    values[:, 0] -= 0.3 * (days - 50).clip(0)
    (breach,) = detect(values, HOUR, limits=sw.Limit(rate=0.2)).breaches
    assert (breach.sensor, breach.kind, breach.ongoing) == ("a", "rate", True)
    assert 50 < breach.row / 24 < 52
    assert breach.peak == pytest.approx(-0.3, abs=0.03)


def test_a_small_change_is_listed_and_raises_no_alarm():
    values = noise(200)
    values[120:, 0] += 0.2
    result = detect(values, tolerance={"a": 0.3})
    assert (result.verdict, [one.tolerated for one in result.changes]) == ("no change", [True])
    assert detect(values, tolerance={"a": 0.15}).alarm
    assert detect(values, tolerance={"b": 0.3}).alarm


@pytest.mark.parametrize("size", [0.1, 1.0])
@pytest.mark.parametrize("steps", [2, 3, 4, 6, 9])
def test_small_steps_add_up_past_a_tolerance(steps, size):
    values = noise(600, steps)
    values[:, 0] += size * (np.arange(600) * (steps + 1) // 600)
    past = detect(values, tolerance=0.8 * steps * size)
    assert past.verdict == detect(values).verdict  # Many faint steps are a drift.
    assert past.alarm or "past tolerance" in past.summary
    assert not detect(values, tolerance=1.3 * steps * size).alarm


def test_a_drift_past_tolerance_is_said_to_be():
    values = noise(300) + np.outer(np.arange(300) / 300, [1, 0])
    assert "has taken a past tolerance" in detect(values, tolerance=0.5).summary


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"limits": {"c": sw.Limit(high=1)}}, "no column matches 'c'"),
        ({"limits": {"a": 5}}, "must be a Limit"),
        ({"limits": {"a": {"low": 2, "high": 1}}}, "below its high"),
        ({"limits": {"a": {"high": np.nan}}}, "finite number"),
        ({"tolerance": -1}, "0 or more"),
        ({"members": {"bar": {"c": 1}}}, "'c', which is no column"),
    ],
)
def test_bad_criteria_are_refused(options, cause):
    with pytest.raises(sw.InputError, match=cause):
        detect(noise(30), **options)

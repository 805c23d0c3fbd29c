"""What counts for a faint movement, and what counts against it."""

import numpy as np
import pytest
from scipy.signal import lfilter

import spanwatch as sw

pytestmark = pytest.mark.compiled
START, HOUR, DAY = np.datetime64("2020-01-01T00"), np.timedelta64(1, "h"), np.timedelta64(1, "D")


def wander(seed, rows, memory):
    """With a standard deviation of one."""
    keep = np.exp(-1 / memory)
    shocks = np.random.default_rng(seed).normal(size=2 * rows)
    return lfilter([np.sqrt(1 - keep**2)], [1, -keep], shocks)[rows:]


def daily(values):
    return sw.detect(values, times=START + np.arange(len(values)) * DAY)


def test_a_step_at_noon_is_not_lost_between_two_daily_means():
    hours = np.arange(7200)
    step = 3.5 * (hours >= 150 * 24 + 12)
    records = (wander(seed, 7200, 400) + wander(seed + 100, 7200, 0.1) for seed in range(30))
    assert sum(sw.detect(one + step, times=START + hours * HOUR).alarm for one in records) >= 28


@pytest.mark.parametrize("seed", range(4))
def test_two_high_last_readings_may_be_wild_and_six_are_not(seed):
    values = wander(seed, 406, 0.1)
    values[400:] = 5 + 0.1 * values[400:]
    assert not daily(values[:402]).alarm
    assert [change.row for change in daily(values).changes] == [400]


def test_a_slow_movement_between_two_levels_stands_out_from_wander():
    ramp = 8 * ((np.arange(300) - 140) / 30).clip(0, 1)
    assert sum(daily(wander(seed, 300, 17) + ramp).alarm for seed in range(30)) >= 22
    assert not any(daily(wander(seed, 300, 17)).alarm for seed in range(30))


@pytest.mark.parametrize("seed", range(4))
def test_a_ramp_against_a_true_drift_is_found(seed):
    days = np.arange(730)
    values = wander(seed, 730, 2) + 0.1 * days - 10 * ((days - 400) / 30).clip(0, 1)
    assert [change.row for change in daily(values).changes] == pytest.approx([400], abs=8)


def test_a_slow_movements_range_of_onsets_holds_the_true_one():
    ramp = 8 * ((np.arange(400) - 200) / 40).clip(0, 1)
    changes = [daily(wander(seed, 400, 2) + ramp).changes[0] for seed in range(30)]
    assert sum(one.earliest <= START + 200 * DAY <= one.latest for one in changes) >= 27

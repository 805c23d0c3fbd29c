"""Made-up wells: smooth sensors that lurch after rain, more or less than its gauge says."""

import numpy as np
import pytest
from scipy.signal import lfilter

import spanwatch as sw

pytestmark = [pytest.mark.compiled, pytest.mark.parametrize("seed", range(4))]


def well(seed, days=1000):
    """Its head, with a standard deviation of one, and the rain."""
    rng = np.random.default_rng(seed)
    rain = rng.exponential(size=days + 200) * (rng.random(days + 200) < 0.3)
    head = lfilter([1], np.poly([0.97, 0.7]), rain * rng.lognormal(0, 0.5, len(rain)))[200:]
    return head / head.std(), rain[200:]


def judged(head, rain):
    times = np.datetime64("2020-01-01") + np.arange(len(head))
    return sw.detect(np.c_[head, rain], times=times, names=["head", "rain"], loads="rain")


def test_its_lurches_are_no_change(seed):
    assert not judged(*well(seed)).alarm


def test_a_gross_ramp_is_not_taken_for_its_wander(seed):
    head, rain = well(seed)
    head += 30 * ((np.arange(1000) - 400) / 60).clip(0, 1)
    changes = judged(head, rain).changes
    assert [change.kind for change in changes if abs(change.row - 400) < 10] == ["ramp"]


def test_the_level_before_an_early_step_is_no_spell(seed):
    head, rain = well(seed)
    head[15:] += 50
    assert [change.row for change in judged(head, rain).changes] == [15]


def test_a_jump_that_starts_to_recover_in_the_last_days_is_no_row_of_spikes(seed):
    head, rain = well(seed)
    head[-3:] += [100, 98, 96]
    assert [change.row for change in judged(head, rain).changes] == [997]


def test_a_staircase_is_no_season_and_starts_at_its_first_stair(seed):
    head, rain = well(seed, days=365)
    head += 50 * ((np.arange(365) - 110) // 21).clip(0)
    assert 110 <= judged(head, rain).changes[0].row <= 135


def test_a_ramp_whose_corners_fall_between_readings_is_no_drift(seed):
    head, rain = well(seed)
    head = lfilter([0.01], np.poly([0.9, 0.9]), head - head[0])
    head += 100 * ((np.arange(1000) - 400.5) / 60).clip(0, 1)
    changes = judged(head, rain).changes
    moved = [change.shift["head"] for change in changes if abs(change.row - 400) < 3]
    assert moved == [pytest.approx(100, rel=0.1)]


def test_a_gross_ramp_in_one_year_is_no_season(seed):
    head, rain = well(seed, days=365)
    head = lfilter([0.09], np.poly([0.7, 0.7]), head - head[0])
    head -= 25 * ((np.arange(365) - 210.5) / 60).clip(0, 1)
    assert any(abs(change.row - 210) < 10 for change in judged(head, rain).changes)


@pytest.mark.parametrize("height", [1.5, 2.5])
def test_a_low_spell_with_sharp_edges_came_back(seed, height):
    head, rain = well(seed)
    head[700:712] += height
    result = judged(head, rain)
    assert not result.alarm
    assert any(one.row <= 705 <= one.end_row for one in result.excursions)


def test_what_a_spell_leaves_behind_is_a_change(seed):
    head, rain = well(seed)
    head[500:512] += 40
    head[512:] += 10
    assert sum(one.shift["head"] for one in judged(head, rain).changes) == pytest.approx(10, abs=2)


def field(seed, wells=12):
    """A year of wells whose rain was not measured."""
    heads = np.column_stack([well([seed, number], days=365)[0] for number in range(wells)])
    return heads, np.datetime64("2020-01-01") + np.arange(365)


def test_many_wells_raise_no_more_alarms_than_one(seed):
    heads, times = field(seed)
    assert not sw.detect(heads, times=times).alarm


def test_the_detectable_step_is_found_among_many_wells(seed):
    heads, times = field(seed)
    name, step = next(iter(sw.detect(heads, times=times).detectable.items()))
    heads[200:, 0] += 1.5 * step
    assert [change.sensors[0] for change in sw.detect(heads, times=times).changes] == [name]


def test_a_rise_that_sinks_back_within_the_year_is_seldom_a_change(seed):
    days = np.arange(365)
    sawtooth = 6 * (((days - 160) / 30).clip(0, 1) - 1.4 * days / 365)
    wells = (well(number, days=365) for number in range(3 * seed, 3 * seed + 3))
    assert sum(judged(head + sawtooth, rain).alarm for head, rain in wells) <= 1


def test_a_gross_ramp_and_its_return_do_not_hide_each_other(seed):
    head, rain = well(seed, days=365)
    head = lfilter([0.09], np.poly([0.7, 0.7]), head - head[0])
    head += np.interp(np.arange(365), [100.5, 130.5, 230.5, 260.5], [0, 60, 60, 0])
    changes = judged(head, rain).changes
    assert [change.row for change in changes] == pytest.approx([101, 231], abs=3)
    assert [change.shift["head"] for change in changes] == pytest.approx([60, -60], rel=0.15)


FORMS = {  # Of the days since the onset.
    "settling": lambda days: np.log1p(days / 10) / 4,
    "relaxing": lambda days: 1 - np.exp(-days / 40),
    "two ramps": lambda days: np.interp(days, [0, 20, 250, 270], [0, 0.5, 0.5, 1]),
    "out and back": lambda days: np.interp(days, [0, 150, 300], [0, 1, 0]),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_gross_movement_of_any_form_is_no_drift(seed, form):
    head, rain = well(seed)
    head = lfilter([0.01], np.poly([0.9, 0.9]), head - head[0])
    moved = 60 * FORMS[form]((np.arange(1000) - 450.5).clip(0))
    changes = judged(head + moved, rain).changes
    assert abs(changes[0].row - 451) <= 10
    assert sum(change.shift["head"] for change in changes) == pytest.approx(moved[-1], abs=12)

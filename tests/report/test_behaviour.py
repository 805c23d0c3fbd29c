"""A sensor's figures and its words tell the same story."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.dates import date2num

import spanwatch as sw
from spanwatch import report
from spanwatch.report.behaviour_outline import causes, outline_page, sensor_text
from spanwatch.report.detection_outline import outline_detection
from spanwatch.report.panels import detection_groups
from spanwatch.report.words import quantity
from spanwatch.static.findings import Forecast

pytestmark = [pytest.mark.compiled, pytest.mark.filterwarnings("error")]

START = np.datetime64("2024-01-01T00", "us")
DAY = np.timedelta64(1, "D")


@pytest.fixture(scope="module")
def creep():
    """From day 100, one over the speed of `crack` falls from 50 days a mm to zero on day 220."""
    rng = np.random.default_rng(0)
    day = np.arange(0, 200, 0.25)
    air = 10 + 5 * np.sin(day / 3) + rng.normal(0, 1, len(day))
    opening = -2.4 * np.log(np.minimum((220 - day) / 120, 1))
    cracks = np.c_[opening, 0 * day] - 0.02 * air[:, None] + rng.normal(0, 0.02, (len(day), 2))
    times = START + np.arange(len(day)) * np.timedelta64(6, "h")
    record = sw.Record(np.c_[cracks, air], times, ["crack", "still", "air"], ["mm", "mm", "degC"])
    limits = {"crack": sw.Limit(high=3, rate=0.08), "air": sw.Limit(high=40)}
    return sw.detect(record, limits=limits, reference=("2024-01-01", "2024-03-31"))


def line(ax, label):
    return next(one for one in ax.lines if one.get_label().startswith(label))


def test_the_irreversible_line_ends_where_the_words_say(ax, creep):
    report.plot_irreversible(ax, creep)
    end, now = line(ax, "Irreversible").get_ydata()[-1], creep.behaviour.movements()["crack"]
    text = sensor_text(creep, creep.behaviour, "crack")
    assert f"has moved {quantity(end, 'mm', now.uncertainty)} for good" in text
    assert all(part in text for part in ("mm a day", "above its limit of 3 mm since 2024-07"))


def test_a_sensor_that_did_not_move_is_not_marked(ax, creep):
    report.plot_irreversible(ax, creep, "still")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["Irreversible"]
    assert sensor_text(creep, creep.behaviour, "still").startswith("No lasting movement")


def test_movement_that_no_finding_names_is_never_called_none(creep):
    text = sensor_text(replace(creep, changes=(), trends=()), creep.behaviour, "crack")
    assert "keep it under watch" in text
    watched = outline_page(replace(creep, changes=(), trends=())).findings[-1]
    assert (watched.title, watched.rows[0][0]) == ("To keep under watch", "crack")
    assert outline_page(creep) == outline_detection(creep)


def test_the_times_that_one_limit_was_passed_share_a_row(creep):
    spell = next(one for one in creep.breaches if one.kind == "high")
    earlier = replace(spell, start=START, end=START, row=0, end_row=0, peak=9.04, ongoing=False)
    (row,) = outline_detection(replace(creep, breaches=(earlier, spell))).findings[0].rows
    assert row[1].startswith("2 times from 2024-01-01; and ever since 2024-07")
    assert (row[0], row[2]) == ("crack above 3 mm", "9 mm")


def test_a_change_that_the_scatter_hides_is_shown_against_the_other_sensors(creep):
    faint = replace(creep.changes[0], sensors=("still",), shift={"still": 0.001})
    (part, _) = next(
        detection_groups(replace(creep, changes=(faint,), breaches=(), forecasts=()), None)
    ).parts
    assert part.text.startswith("Its shift of +0.001 mm")
    assert part.panels[-1].title == "Against the other sensors"


def test_expected_is_drawn_with_its_reference_period(ax, creep):
    report.plot_expected(ax, creep, "still")
    np.testing.assert_array_equal(line(ax, "Expected").get_ydata(), creep.behaviour.expected[:, 1])
    np.testing.assert_array_equal(line(ax, "Measured").get_ydata(), creep.behaviour.measured[:, 1])
    assert ax.patches[0].get_width() == 90


def test_the_limit_the_peak_and_the_forecast_are_all_in_view(ax, creep):
    runaway = Forecast("crack", "runaway", *(START + DAY * np.array([220, 215, 230])))
    report.plot_limits(ax, replace(creep, forecasts=(runaway,)))
    assert line(ax, "Limit 3").get_ydata()[0] == 3
    assert line(ax, "Runaway 2024-08-08").get_xdata()[0] == date2num(runaway.when)
    assert ax.get_xlim()[1] >= date2num(runaway.latest)
    assert ax.get_ylim()[1] >= max(breach.peak for breach in creep.breaches)


def test_inverse_velocity_falls_to_zero_at_the_runaway(ax, creep):
    runaway = Forecast("crack", "runaway", *(START + DAY * np.array([220, 215, 230])))
    report.plot_inverse_velocity(ax, creep, runaway)
    slope, intercept = np.polyfit(*line(ax, "Measured").get_data(), 1)
    assert -intercept / slope == pytest.approx(date2num(runaway.when), abs=6)


def test_the_page_goes_from_limits_through_sensors_and_loads_to_the_paper(creep):
    assert outline_detection(creep).findings[0].title == "Limits passed"
    sensors, loads, *closing = detection_groups(creep, None)
    assert [part.title for part in sensors.parts] == ["crack", "still"]
    assert sensors.parts[0].panels[2].title.startswith("Limits")
    assert loads.panels[0][:2] == ("air", "It has not been above its limit of 40 degC.")
    assert [group.closing for group in closing] == [True, True]
    assert "crack: above 3 mm or faster than 0.08 mm a day" in report.page(
        replace(creep, clusters=None)
    )


def test_a_breach_without_a_model_or_a_clock_gets_its_page():
    result = sw.detect([[1.0], [2.0], [7.5]], limits=sw.Limit(high=5))
    assert all(text in report.page(result) for text in ("since row 2", "7.5"))
    report.picture(result).draw_without_rendering()


def test_loads_that_cancel_each_other_are_told_as_one(creep):
    air = creep.behaviour.by_load["air"]
    by_load, loads = {"air": 5 * air, "shade": -4 * air}, dict.fromkeys(["air", "shade"])
    told = causes(replace(creep.behaviour, by_load=by_load, loads=loads), "still")
    np.testing.assert_allclose(told["air + shade"], air[:, 1])
    assert "air" not in told


def test_a_page_keeps_each_date_on_one_line(creep):
    assert f"<time>{str(creep.changes[0].onset)[:10]}</time>" in report.page(creep)

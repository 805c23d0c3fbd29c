"""Statuses, when the looks say what a script tells them to and the readings may disagree."""

from dataclasses import replace

import numpy as np
import pytest

import spanwatch as sw
from spanwatch.static.findings import Change, Detection, Evidence, Trend
from spanwatch.static.monitor import looks

pytestmark = pytest.mark.compiled
DAY = np.timedelta64(1, "D")
START = np.datetime64("2020-01-01", "us")


def readings(*spells, days=200):
    values = np.random.default_rng(0).normal(size=days)
    for first, stop, size in spells:
        values[first:stop] += size
    return values


def step(day, size):
    onset = START + day * DAY
    return Change(
        *(onset, day, onset, onset),
        p_value=1e-5,
        strength=30.0,
        status="confirmed",
        sensors=("a",),
        single_sensor=True,
        shift={"a": size},
        uncertainty={"a": 1.0},
        end=onset,
    )


@pytest.fixture
def statuses(monkeypatch):
    def fed_daily(values, change, until=np.inf, trends=()):
        """The day of each status, if the looks find `change` from its onset `until` a day."""

        def judged(state):
            record = state.record()
            found = change.row <= (record.times[-1] - START) / DAY < until
            evidence = Evidence(record.times, record.values, record.values)
            return Detection(
                sensors=("a",), changes=(change,) * int(found), trends=trends, evidence=evidence
            )

        monkeypatch.setattr(looks, "judged", judged)
        monkeypatch.setattr(looks, "is_due", lambda _: True)
        monitor = sw.Monitor("a")
        return {
            one.status: day
            for day in np.flatnonzero(~np.isnan(values)).tolist()
            for one in monitor.update(values[day : day + 1], START + day * DAY)
        }

    return fed_daily


def test_a_lasting_step_is_confirmed_once_it_outlasts_a_frost(statuses):
    assert statuses(readings((100, None, 9)), step(100, 9)) == {
        "provisional": 100,
        "confirmed": 119,
    }


@pytest.mark.parametrize(
    ("spells", "change"),
    [
        pytest.param([], step(100, 9), id="not in the readings"),
        pytest.param([(88, 100, -20)], step(100, 20), id="a thaw"),
        pytest.param([(100, 112, 20), (115, 129, 20)], step(100, 20), id="two frosts"),
        pytest.param([(0, 11, -8)], step(11, 8), id="the thaw of a frost at the start"),
    ],
)
def test_what_every_look_finds_is_not_confirmed_against_the_readings(statuses, spells, change):
    assert list(statuses(readings(*spells), change)) == ["provisional"]


def test_a_gross_step_is_confirmed_without_a_long_past(statuses):
    assert "confirmed" in statuses(readings((11, None, 100)), step(11, 100))


def test_a_step_against_a_trend_is_confirmed(statuses):
    values = readings((100, None, 9)) - np.arange(200)
    trend = Trend(START, START + 200 * DAY, 0, 199, 1e-9, ("a",), True, {}, {}, {"a": -200})
    assert statuses(values, step(100, 9), trends=(trend,))["confirmed"] == 119


def test_an_outage_is_no_probation(statuses):
    values = readings((100, None, 9), (102, 130, np.nan))
    assert statuses(values, step(100, 9))["confirmed"] == 140


@pytest.mark.parametrize("earliest", [0, 100])
def test_a_thaw_that_looks_no_longer_find_is_withdrawn(statuses, earliest):
    change = replace(step(100, 20), earliest=START + earliest * DAY)
    told = statuses(readings((88, 100, -20)), change, until=105)
    assert told == {"provisional": 100, "withdrawn": 107}


@pytest.mark.parametrize("until", [105, 130])
def test_a_change_that_looks_lose_stands_until_the_readings_are_back(statuses, until):
    told = statuses(readings((100, 170, 9)), step(100, 9), until=until)
    assert told["withdrawn"] == 171


@pytest.mark.parametrize("kind", ["step", "acceleration"])
def test_a_faint_change_is_told_by_the_first_look_that_finds_it(monkeypatch, kind):
    found = Detection(sensors=("a",))
    monkeypatch.setattr(looks, "judged", lambda _: found)
    values, times, monitor = readings(), START + np.arange(200) * DAY, sw.Monitor("a")
    monitor.update(values[:179], times[:179])
    found = replace(found, changes=(replace(step(100, 2), kind=kind),))
    (news,) = monitor.update(values[179:186], times[179:186])
    assert (news.status, monitor.result().verdict) == ("provisional", "changed")


def test_daily_loads_beside_weekly_sensors_bring_no_daily_looks(monkeypatch):
    values = np.random.default_rng(0).normal(size=(260, 2))
    values[np.arange(260) % 7 > 0, 0] = np.nan
    times, monitor = START + np.arange(260) * DAY, sw.Monitor(["a", "heat"], loads="heat")
    monitor.update(values[:230], times[:230])
    judged, count = looks.judged, []
    monkeypatch.setattr(looks, "judged", lambda state: count.append(1) or judged(state))
    for day in range(230, 260):
        monitor.update(values[day], times[day])
    assert 4 <= len(count) <= 6

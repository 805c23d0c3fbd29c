import pickle

import numpy as np
import pytest

import spanwatch as sw
from benchmarks.review_trials import DAY, START, crack, decomposed, structure
from spanwatch.simulate import bridge

pytestmark = pytest.mark.compiled
DAILY = "daily, 4 years"


def detect(record, values=None, **options):
    values = record.values if values is None else values
    loads = [name for name in record.names if name in ("heat", "water")]
    sensors = [name for name in record.names if name not in loads]
    record = sw.Record(values, record.times, record.names)
    return sw.detect(record, sensors=sensors, loads=loads, cluster=False, **options)


@pytest.mark.parametrize("movement", ["none", "step", "new rate", "settling", "speeding up"])
def test_the_irreversible_part_is_the_known_one(movement):
    errors, coverage, _ = decomposed(1, "weekly, 10 years", movement)
    assert errors.max() < 1.5
    assert 0.9 <= min(coverage) <= max(coverage) <= 0.98


def test_the_parts_add_up_and_gaps_stay_gaps():
    record = structure(2, DAILY, "steady", sensors=2).record
    result = pickle.loads(pickle.dumps(detect(record)))
    assert "behaviour" not in vars(result)
    found = result.behaviour
    parts = found.level + found.season + found.shared + found.declared + sum(found.by_load.values())
    np.testing.assert_allclose(parts, found.reversible)
    np.testing.assert_allclose(found.reversible + found.irreversible, found.expected)
    gaps = np.isnan(found.measured)
    assert gaps[np.isnan(record.values[:, :2])].all()
    assert (np.isnan(found.irreversible) == gaps).all()
    frame = found.to_frame()
    assert (len(frame), frame["band"].null_count()) == (gaps.size, gaps.sum())
    assert "load:water" in found.to_frame("pandas")
    now = found.movements()["s0"]
    assert abs(abs(now.rate) - 15 / 4) < 2 * now.rate_uncertainty < 1


def test_a_small_loss_shows_beneath_unmeasured_weather():
    result = sw.detect(bridge(0.01, step_hours=3), cluster=False)
    (change,), found = result.changes, result.behaviour
    name = change.sensors[0]
    now = found.movements()[name]
    assert now.irreversible == pytest.approx(change.shift[name], abs=0.03)
    assert now.uncertainty >= change.uncertainty[name]
    assert np.nanmax(found.band[:, found.sensors.index(name)]) < abs(change.shift[name])


@pytest.mark.parametrize("reference", [None, (None, "2016-12-31")])
def test_a_new_zero_is_no_movement(reference):
    record = structure(3, DAILY, "none", sensors=2).record
    values = record.values.copy()
    values[1000:, 0] += 50
    result = detect(record, values, events=[(record.times[1000], "s0")], reference=reference)
    now = result.behaviour.movements()["s0"]
    assert (result.alarm, abs(now.irreversible) < 1.5, now.coverage > 0.85) == (False, True, True)
    assert result.behaviour.declared[-1, 0] == pytest.approx(50, abs=2)


@pytest.mark.parametrize("seed", range(3))
def test_the_season_takes_none_of_a_short_records_creep(seed):
    result = detect(crack(seed, "creep", 400, quiet=100))
    assert result.changes[0].shift["crack"] == pytest.approx(400, rel=0.03)
    assert result.behaviour.irreversible[-1, 0] == pytest.approx(400, rel=0.03)


def test_a_reference_period_predicts_without_the_later_readings():
    record = structure(4, DAILY, "none", sensors=2).record
    values, period = record.values.copy(), (START, START + 900 * DAY)
    values[1100:, 0] += 30
    quiet, moved = (detect(record, one, reference=period) for one in (None, values))
    assert (quiet.alarm, moved.alarm, len(moved.changes)) == (False, True, 1)
    np.testing.assert_allclose(moved.behaviour.expected, quiet.behaviour.expected, atol=0.2)
    assert quiet.behaviour.movements()["s0"].coverage > 0.9
    assert moved.behaviour.irreversible[-1, 0] == pytest.approx(30, abs=1.5)


def test_readings_that_end_far_from_the_reference_are_a_change():
    days, rng = np.arange(1500), np.random.default_rng(0)
    wave = 9 * np.sin((days - 600).clip(0) / 110) + 0.006 * (days - 600).clip(0)
    record = sw.Record((wave + rng.normal(size=1500))[:, None], START + days * DAY, ["well"])
    result = detect(record, reference=(None, START + 550 * DAY))
    assert result.alarm
    assert sum(one.shift["well"] for one in result.changes) > 0.4 * wave[-1]


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        ("2015", "must be \\(start, end\\)"),
        (("2016-01-01", "2015-01-01"), "must start before"),
        ((0, 100), "must be dates"),
        (("1990-01-01", "1991-01-01"), "readings in 0 blocks"),
    ],
)
def test_a_bad_reference_is_refused(reference, cause):
    with pytest.raises(sw.InputError, match=cause):
        detect(crack(0, "creep", 0, quiet=0), reference=reference)


@pytest.mark.parametrize("seed", [0, 4, 8])
def test_a_new_rate_goes_on_to_the_last_reading(seed):
    result = detect(crack(seed, "new steady rate", 20, quiet=630))
    now = result.behaviour.movements()["crack"]
    assert now.rate == pytest.approx(0.2 * 365.25, rel=0.15)

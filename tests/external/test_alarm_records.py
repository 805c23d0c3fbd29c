import numpy as np
import pytest

import spanwatch as sw
from benchmarks.dam_review import drifted, predictions
from benchmarks.dam_study import ONSETS, finds
from spanwatch.static import select

pytestmark = pytest.mark.compiled


@pytest.fixture(scope="module")
def read(outside_data):
    return lambda name, **options: sw.read_record(outside_data / "records" / name, **options)


def test_the_dam_changes_in_2008_and_not_before(read):
    dam = read("arch_dam.xlsx")
    assert not sw.detect(select(dam, end="2007-12-31")).alarm
    (change,) = sw.detect(dam).changes
    assert (change.sensors, change.onset.astype("datetime64[Y]")) == (
        ("PZCB3",),
        np.datetime64("2008"),
    )
    assert change.earliest < np.datetime64("2008-03-01")
    assert change.shift["PZCB3"] < -0.5
    normalised = (evidence := sw.detect(dam).evidence).normalised
    assert np.isnan(normalised[np.isnan(evidence.readings)]).all()


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("2000-01-01", "2003-05-05"),
        ("2000-01-01", "2003-12-31"),
        ("2000-01-01", "2004-10-26"),
        ("2000-01-01", "2006-10-16"),
        ("2001-01-01", "2002-12-31"),
        ("2001-01-01", "2004-12-31"),
        ("2006-01-01", "2009-06-30"),
    ],
)
def test_water_that_rises_higher_than_before_is_no_change(read, start, end):
    assert not sw.detect(select(read("arch_dam.xlsx"), start=start, end=end)).alarm


def test_a_drift_in_one_response_of_the_dam_hides_no_change_in_another(read):
    dam = read("arch_dam.xlsx")
    values, years = dam.values.copy(), (dam.times - dam.times[0]) / np.timedelta64(8766, "h")
    values[:, dam.names.index("CB2_236_196")] += 0.6 * years
    result = sw.detect(values, times=dam.times, names=dam.names, loads=sw.detect(dam).loads)
    assert [change.sensors for change in result.changes] == [("PZCB3",)]


def test_a_stations_steady_movement_has_its_true_size(read):
    result = sw.detect(read("gnss_station.csv"))
    assert result.verdict == "drifting"
    assert [*result.trends[0].shift.values()] == pytest.approx([87, 119, 27], abs=4)


def test_a_step_in_the_dam_is_found_beside_its_own_change(read):
    dam = read("arch_dam.xlsx")
    assert sum(finds(dam, "PZCB3", share) for share in ONSETS[:10:2]) >= 3


def test_a_year_of_frequencies_has_excursions_and_no_change(read):
    result = sw.detect(read("bridge_frequencies_year.csv"))
    assert result.verdict == "no change"
    assert any(one.start <= np.datetime64("2014-02-03") <= one.end for one in result.excursions)


def test_yonghe_changes_most_at_its_damage(read):
    changes = sw.detect(read("yonghe_frequencies.csv")).changes
    assert min(changes, key=lambda change: change.p_value).row == 192


def test_one_crackmeter_drifts_and_another_jumps_alone(read):
    result = sw.detect(read("crackmeters_toa5.dat", sensors="Disp_*", loads="T109_C"))
    (trend,) = result.trends
    assert trend.sensors == ("Disp_Upper",)
    assert trend.shift["Disp_Upper"] == pytest.approx(-1.0, abs=0.2)
    assert result.changes[0].onset.astype("datetime64[D]") == np.datetime64("2019-11-19")
    assert {one.sensors for one in result.changes + result.excursions} == {("Disp_CTRL",)}


def test_the_dam_is_predicted_better_than_by_a_plain_regression(read):
    rows = predictions(read("arch_dam.xlsx"))
    assert sum(error < plain for error, plain, _ in rows.values()) >= 5


def test_a_drift_added_to_the_dam_is_recovered(read):
    dam = select(read("arch_dam.xlsx"), end="2007-12-31")
    natural, added = (drifted(dam, rate) for rate in (0.0, 0.3))
    assert abs(added.rate - natural.rate - 0.3) < added.rate_uncertainty

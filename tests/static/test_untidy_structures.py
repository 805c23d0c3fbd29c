import numpy as np
import pytest

import spanwatch as sw
from benchmarks.structures import Structure, record_of

pytestmark = pytest.mark.compiled
DAY = np.timedelta64(1, "D")


def verdicts(structure, count):
    return [sw.detect(**record_of(structure, seed)).verdict for seed in range(count)]


@pytest.mark.parametrize(
    "structure",
    [
        Structure(),
        Structure(days=60),
        Structure(30),
        Structure(curvature=0.1),
        Structure(4, 1100, measured=True),
    ],
)
def test_lags_curvature_and_sun_are_no_finding(structure):
    assert verdicts(structure, 16).count("no change") >= 14


@pytest.mark.parametrize(
    "structure",
    [
        Structure(days=1100, creep=100),
        Structure(3, 1100, measured=True, creep=1000),
        Structure(shift=1000, moved=4, growth=70),
        Structure(days=120, shift=100, moved=8, growth=25),
    ],
)
def test_a_shared_movement_that_outgrows_the_weather_is_not_taken_for_it(structure):
    assert "no change" not in verdicts(structure, 4)


@pytest.mark.parametrize("growth", [0, 5])
def test_a_huge_shift_survives_its_own_misfit(growth):
    assert set(verdicts(Structure(shift=1000, moved=4, growth=growth), 12)) == {"changed"}


def test_two_gradual_changes_do_not_discredit_each_other():
    record = record_of(Structure(), 0)
    days = (record["times"] - record["times"][0]) / DAY
    record["data"][:, 0] += 20 * (((days - 80) / 10).clip(0, 1) - ((days - 200) / 10).clip(0, 1))
    assert [change.row / 24 for change in sw.detect(**record).changes] == pytest.approx(
        [80, 200], abs=4
    )

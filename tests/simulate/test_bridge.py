import numpy as np
import pytest

import spanwatch as sw
from spanwatch.simulate import HOSTILE, Loss, Nuisances, bridge
from spanwatch.simulate.bridge_frame import influence


def test_a_mid_length_stay_moves_the_nearest_deck_sensor_a_fifth_of_a_millimetre():
    assert Loss(0.01).shift[:7].min() == pytest.approx(-0.2, abs=0.02)


def test_the_joints_open_with_the_deck_as_a_free_bar_would():
    left, right = influence().temperature[0, 7:9]
    assert right - left == pytest.approx(666e3 * 1e-5, rel=0.03)


def test_mirrored_stays_move_mirrored_sensors_alike():
    assert Loss(1, stay=3).shift[0] == pytest.approx(Loss(1, stay=126).shift[6])


def test_a_loss_is_all_that_differs_between_records_of_one_seed():
    loss = Loss(0.05, "2011-02-01", stay=7, days=10)
    difference = bridge(loss, weeks=6).values - bridge(weeks=6).values
    growth = np.clip((np.arange(6 * 168) / 24 - 21) / 10, 0, 1)
    np.testing.assert_allclose(difference, np.outer(growth, loss.shift), atol=1e-9)


def test_the_noise_is_the_papers():
    record = bridge(temperatures=True)
    sensors, fields = np.hsplit(record.values, [15])
    left = (sensors - fields @ influence().temperature)[:, [0, 11]]
    assert left[:, 1].std() == pytest.approx(3 / np.sqrt(12), rel=0.05)
    assert 0.1 / np.sqrt(12) < left[:, 0].std() < 0.06


def test_a_hostile_record_has_outages_a_dead_sensor_and_frost():
    record = bridge(0.0, HOSTILE, weeks=60, temperatures=True)
    assert np.diff(record.times).max() >= np.timedelta64(2, "D")
    assert np.isnan(record.values[-1]).sum() == 1
    assert record.values[:, 15].min() < 0


@pytest.mark.parametrize(
    "make",
    [
        lambda: Loss(5),
        lambda: Loss(0.01, stay=0),
        lambda: Nuisances(spikes=2),
        lambda: bridge(0.01, weeks=4),
        lambda: bridge(weeks=1e9),
    ],
)
def test_impossible_scenarios_are_refused(make):
    with pytest.raises(sw.InputError):
        make()

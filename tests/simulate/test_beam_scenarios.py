import numpy as np
import pytest

from spanwatch.modal import pair_modes
from spanwatch.simulate.beam import SISHUI_SPANS, drifted, measured, sensor_layout, sishui_beam


def test_nine_sensors_stand_at_the_quarter_points():
    expected = [3.75, 7.5, 11.25, 20, 25, 30, 38.75, 42.5, 46.25]
    np.testing.assert_allclose(sensor_layout(SISHUI_SPANS, 9), expected)
    assert len(sensor_layout((20, 25), 25)) == 25


def test_drift_peaks_at_its_size():
    beam = sishui_beam()
    assert np.abs(drifted(beam, 0.01, seed=0).bending / beam.bending - 1).max() == pytest.approx(
        0.01
    )


def test_a_measured_survey_has_the_noise_and_shift_asked_for():
    exact = sishui_beam().survey(sensor_layout(SISHUI_SPANS, 300))
    noisy = measured(exact, shape_noise=0.01, frequency_noise=0, frequency_shift=0.02, seed=0)
    paired = pair_modes(exact, noisy)
    assert (paired.shapes_after - paired.shapes_before).std() == pytest.approx(0.01, rel=0.1)
    np.testing.assert_allclose(noisy.frequencies, 1.02 * exact.frequencies)

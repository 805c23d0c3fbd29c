import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import spanwatch as sw
from spanwatch.modal import mac, pair_modes, real_shapes

X = np.linspace(1, 9, 9)
SHAPES = np.sin(np.pi * np.outer(X / 10, [1, 2, 3]))
HERTZ = np.array([2.0, 8.0, 18.0])
PLAIN = sw.Survey(X, HERTZ, SHAPES)


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        lambda a: a.astype(">f8"),
        lambda a: np.repeat(a, 2, axis=0)[::2],
        np.ma.masked_invalid,
        pd.DataFrame,
        pl.DataFrame,
        np.ndarray.tolist,
    ],
)
def test_any_array_gives_the_same_survey(form):
    np.testing.assert_array_equal(sw.Survey(X.astype(int), HERTZ, form(SHAPES)).shapes, SHAPES)


def test_sensors_are_sorted_into_a_copy():
    shapes, hertz = SHAPES[::-1].copy(), HERTZ.copy()
    survey = sw.Survey(X[::-1], hertz, shapes)
    shapes[:], hertz[:] = 0, 0
    assert pickle.loads(pickle.dumps(survey)).to_dict() == PLAIN.to_dict()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, HERTZ, SHAPES.T), "transpose"),
        ((X, HERTZ[:2], SHAPES), "2 frequencies for 3"),
        ((X, [2, -8, 18], SHAPES), r"frequencies\[1\] must be positive"),
        ((np.minimum(X, 8), HERTZ, SHAPES), "share the position 8"),
        ((X, HERTZ, 0 * SHAPES), "nothing but zeros"),
        ((X, HERTZ, SHAPES + np.inf), "infinite"),
        (([], None, []), "empty"),
    ],
)
def test_bad_surveys_are_refused(arguments, message):
    with pytest.raises(sw.InputError, match=message):
        sw.Survey(*arguments)


def test_scale_sign_phase_and_order_do_not_matter():
    scales = np.array([-1e-200, 40j, 3 * np.exp(2j)])
    paired = pair_modes(PLAIN, sw.Survey(X, HERTZ[::-1], (SHAPES * scales)[:, ::-1]))
    np.testing.assert_allclose(paired.shapes_after, real_shapes(SHAPES), atol=1e-12)
    np.testing.assert_allclose(paired.frequency_changes, 0)


def test_a_missing_mode_is_reported():
    paired = pair_modes(PLAIN, sw.Survey(X, None, SHAPES[:, [2, 0]]))
    assert (paired.modes.tolist(), paired.unpaired_before.tolist()) == ([0, 2], [1])
    assert paired.notes == ("Modes before without a partner in every survey, left out: 2.",)


def test_frequencies_settle_modes_that_look_alike():
    twins = SHAPES[:, [0, 1, 0]] + [0, 0, 0.01]
    paired = pair_modes(sw.Survey(X, HERTZ, twins), sw.Survey(X, HERTZ, twins[:, ::-1]))
    np.testing.assert_allclose(paired.frequency_changes, 0)


def test_a_masked_or_absent_sensor_is_left_out():
    masked = np.ma.masked_array(SHAPES * 1j, mask=np.outer(X == 3, [1, 0, 0]))
    paired = pair_modes(sw.Survey(X, HERTZ, masked), sw.Survey(X[:-1], HERTZ, SHAPES[:-1]))
    assert paired.positions.tolist() == [1, 2, 4, 5, 6, 7, 8]
    assert "3, 9 m" in paired.notes[0]
    np.testing.assert_allclose(paired.shapes_before, paired.shapes_after, atol=1e-12)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (sw.Survey(X * 1000, HERTZ, SHAPES), "share only 0 of 9"),
        (sw.Survey(X, None, np.sin(np.pi * np.outer(X / 10, [4, 5]))), "no mode"),
        (SHAPES, "after must be a Survey"),
        (sw.Survey(np.arange(1001), None, np.ones(1001)), "limits are 1000 sensors"),
        ([], "after must be a Survey"),
    ],
)
def test_surveys_that_cannot_be_compared_are_refused(other, message):
    with pytest.raises(sw.InputError, match=message):
        pair_modes(PLAIN, other)


def test_mac_of_orthogonal_modes_is_the_identity():
    np.testing.assert_allclose(mac(SHAPES, 2j * SHAPES), np.eye(3), atol=1e-12)

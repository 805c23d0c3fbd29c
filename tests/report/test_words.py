import math

import numpy as np
import pytest

from spanwatch.report import words


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ((-0.21345, "mm", 0.0123), "−0.213 ± 0.012 mm"),
        ((12345.6, "", 432.0), "+12,350 ± 430"),
        ((2.5e-9, "m", 1e-10), "+2.5e-09 ± 1e-10 m"),
        ((1.23456, "mm", math.nan), "+1.23 mm"),
        ((-1e-5, "mm", 0.0014), "0 ± 0.0014 mm"),
        ((1.0, "mm", 0.0), "+1 mm"),
        ((math.nan, "mm"), "unknown"),
    ],
)
def test_a_quantity_has_the_figures_that_its_uncertainty_warrants(arguments, text):
    assert words.quantity(*arguments) == text


@pytest.mark.parametrize("text", ["2024-03-10", "2024-03-10 10:00", "2024-03-10 00:00:30"])
def test_a_moment_is_no_finer_than_it_needs(text):
    assert words.moment(np.datetime64(text, "us")) == text


def test_chances_never_round_to_certainty():
    assert [words.percent(x) for x in (0.999, 0.0025, 1e-9)] == [
        "over 99%",
        "0.25%",
        "under 0.001%",
    ]
    assert [words.odds(x) for x in (0.0, 4e-3)] == ["fewer than 1 in 1,000", "about 1 in 250"]


def test_control_characters_are_spelt_out():
    assert words.printable("a\x1b[0m\n\u202e°挠") == r"a\x1b[0m\n\u202e°挠"

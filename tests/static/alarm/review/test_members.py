import numpy as np
import pytest

import spanwatch as sw
from benchmarks.review_trials import stay_named
from spanwatch.simulate import CALM

pytestmark = pytest.mark.compiled
NAMES = ["a", "b", "c", "d"]
MEMBERS = {"left": {"a": 1, "b": 0.5}, "middle": {"b": 1, "c": 1}, "right": {"c": 0.5, "d": 1}}


def ranked(shift):
    values = np.random.default_rng(0).normal(0, 0.1, (200, 4))
    values[120:] += shift
    (change,) = sw.detect(values, names=NAMES, members=MEMBERS, cluster=False).changes
    assert sum(one.probability for one in change.members) == pytest.approx(1)
    assert change.members[0].probability > 0.9
    return change.members[0]


def test_a_member_is_named_and_sized_though_its_table_is_a_tenth_out():
    first = ranked([0, 3.3, 2.7, 0])
    assert (first.name, first.size) == ("middle", pytest.approx(3, abs=0.4))


def test_one_sensors_step_is_its_own_fault():
    first = ranked([0, -2, 0, 0])
    assert (first.name, first.sensor) == ("a sensor's fault", "b")
    assert first.size == pytest.approx(-2, abs=0.1)


@pytest.mark.parametrize("shift", [[2, -2, 2, -2], [-2, -1, 0, 0]], ids=["foreign", "reversed"])
def test_another_pattern_is_none_of_these(shift):
    assert ranked(shift).name == "none of these"


def test_the_bridges_stay_is_named():
    named, _, size = stay_named(0, CALM, temperatures=False)
    assert (named, size) == (True, pytest.approx(2, abs=0.2))

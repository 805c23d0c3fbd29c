import json
import pickle

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import spanwatch as sw
from spanwatch.workflows.estimates import adjusted_rand, detection_rates


@pytest.fixture(scope="module")
def record():
    rng = np.random.default_rng(0)
    return sw.Record(rng.normal(size=(3000, 3)) * [1, 1, 10] + 1000 * rng.normal(size=(3000, 1)))


def without_times(comparison):
    return [{**row.to_dict(), "seconds": None} for row in comparison.rows]


@pytest.mark.compiled
def test_a_large_step_is_found_and_none_is_found_at_the_false_alarm_rate(record):
    found = sw.compare(record, "gowda-diday", standardise=True, sizes=[0, 8], trials=39)
    none, large = found.rows
    assert (none.detection.value, large.detection.value) == (1 / 39, 1)
    assert 0.85 < large.detection.low < 1
    assert abs(none.agreement.value) < 0.2 < 0.8 < large.agreement.value
    assert 0 < large.seconds.low <= large.seconds.value <= large.seconds.high
    assert found.unit_steps["sensor_2"] == pytest.approx(10, rel=0.1)
    assert json.dumps(pickle.loads(pickle.dumps(found)).to_dict(), allow_nan=False)


@pytest.mark.compiled
def test_every_combination_gets_rows_that_only_the_seed_changes(record):
    def run(**options):
        choices = {"methods": ["ward", "single"], "indexes": ["silhouette", "gamma"]}
        return sw.compare(record, "hausdorff", sizes=2, trials=19, **choices, **options)

    rows = without_times(run(workers=1))
    assert len({(row["method"], row["index"], row["standardised"]) for row in rows}) == 8
    assert rows == without_times(run(workers=3)) != without_times(run(seed=1))


@pytest.mark.compiled
def test_a_users_dissimilarity_ties_with_its_built_in_twin_on_the_bridge():
    def mine(a_lower, a_upper, b_lower, b_upper):
        return (abs(a_lower - b_lower) + abs(a_upper - b_upper)) / 2

    metrics = ["ichino-yaguchi", sw.Dissimilarity(mine, scale="sqrt-span", combine="rms")]
    built_in, own, raw, _ = sw.compare(metrics=metrics, sizes=0.05, trials=19).rows
    assert own.metric == "mine"
    assert own.detection == built_in.detection
    assert own.advantage.low == own.advantage.high == 0
    assert raw.advantage.high < 0


def test_adjusted_rand_equals_scikit_learn():
    rng = np.random.default_rng(0)
    for _ in range(20):
        labels, after = rng.integers(4, size=12), np.arange(12) >= rng.integers(1, 12)
        assert adjusted_rand(labels, after) == pytest.approx(adjusted_rand_score(labels, after))


def test_the_threshold_holds_its_rate_on_new_healthy_trials():
    healthy, fresh = np.random.default_rng(0).normal(size=(2, 4000, 39))
    assert detection_rates(healthy, fresh, 0.05).mean() == pytest.approx(0.05, abs=0.003)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trials": 10}, "from 19"),
        ({"false_alarm_rate": 5}, "between 0 and 1"),
        ({"metrics": []}, "at least one"),
        ({"metrics": ["euclid"]}, "euclid"),
        ({"sizes": [5]}, "1% is 0.01"),
        ({"seed": -1}, "seed"),
        ({"record": np.arange(20.0)}, "needs 8 windows"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(sw.InputError, match=message):
        sw.compare(**options)

import numpy as np
import pytest

import spanwatch as sw
from benchmarks.review_trials import DAY, START, crack

pytestmark = pytest.mark.compiled


@pytest.mark.parametrize(
    ("outage", "when"), [(0, "on 2015-07-20"), (60, "between 2015-05-20 and 2015-07-20")]
)
def test_a_step_is_dated_no_finer_than_the_readings_allow(outage, when):
    values = np.random.default_rng(0).normal(0, 0.01, (400, 1))
    values[200:] += 1
    values[200 - outage : 200] = np.nan
    result = sw.detect(values, times=START + np.arange(400) * DAY, cluster=False)
    assert result.summary.startswith(f"Changed {when}:")


def test_one_sensors_forecasts_share_a_sentence():
    limits = {"crack": sw.Limit(high=300)}
    record = crack(1, "creep", 200)
    result = sw.detect(record, sensors="crack", loads="heat", limits=limits, cluster=False)
    assert result.summary.count("If it goes on") == 1
    assert all(fate in result.summary for fate in ("crack reaches 300 about", "and runs away"))

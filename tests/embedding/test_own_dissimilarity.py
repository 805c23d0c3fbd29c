import numpy as np
import pytest

import spanwatch as sw
from tests.embedding.calls import READINGS, TIMES

pytestmark = pytest.mark.compiled


def test_it_serves_detect_and_replay_as_a_name_does():
    own = sw.Dissimilarity(lambda a, b, c, d: abs(a - c) + abs(b - d), "span", "sum", "own")
    named, found = (sw.detect(READINGS, times=TIMES, metric=one) for one in ("city-block", own))
    assert found.clusters.metric == "own"
    assert found.separation == pytest.approx(named.separation)
    np.testing.assert_array_equal(found.labels, named.labels)
    named, found = (sw.replay(READINGS, times=TIMES, metric=one) for one in ("city-block", own))
    np.testing.assert_allclose(found.separation, named.separation)

"""Every speed case under pytest-benchmark, for statistics and for comparing saved runs."""

import pytest


@pytest.mark.benchmark(min_rounds=2, max_time=0.2)
@pytest.mark.parametrize("workers", [2, 1, None], ids=["two threads", "one thread", "peer"])
def test_speed(benchmark, prepared, workers):
    benchmark.group, race = prepared
    benchmark(race.peer) if workers is None else benchmark(race.ours, workers)

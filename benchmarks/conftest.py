import pytest

from benchmarks.harness import all_cases


@pytest.fixture(scope="module", params=all_cases(), ids=lambda case: case.label)
def prepared(request):
    """A case's label and its race, whose answers agree."""
    race = request.param.prepare()
    race.check(race.ours(2), race.peer())
    return request.param.label, race

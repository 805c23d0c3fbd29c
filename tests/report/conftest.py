import pytest
from matplotlib.figure import Figure

import spanwatch as sw
from spanwatch.simulate.beam import measured, sensor_layout, sishui_beam


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="session")
def record():
    return sw.simulate.bridge(0.02, step_hours=3)


@pytest.fixture(scope="session")
def detection(record):
    return sw.detect(record)


@pytest.fixture(scope="session")
def location():
    beam, sensors = sishui_beam(), sensor_layout((15, 20, 15), 25)
    before = measured(beam.survey(sensors), seed=1)
    after = measured(beam.damaged(24.25, 0.3).survey(sensors), seed=2)
    return sw.locate(before, after, (15, 20, 15))

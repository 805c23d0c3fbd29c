import polars as pl
import pytest
from scipy.spatial.distance import pdist

import spanwatch as sw


def test_clustercrits_400_points(outside_data):
    frame = pl.read_csv(outside_data / "indexes" / "points_400.csv")
    partitions = frame.select("k2", "k3", "k4", "k5", "k6", "k7").to_numpy().T
    scores = sw.validity(pdist(frame[:, :2].to_numpy()), partitions)
    k4 = {name: values[2] for name, values in scores.items()}
    assert k4["gamma"] == pytest.approx(0.99999988, abs=1e-7)
    assert k4["c_index"] == pytest.approx(7.0592193043113e-06, rel=1e-8)
    assert k4["silhouette"] == pytest.approx(0.827206253180689, rel=1e-12)
    assert k4["calinski_harabasz"] == pytest.approx(3959.80613603063, rel=1e-12)
    assert k4["calinski_harabasz_plain"] == pytest.approx(2821, abs=0.5)


def test_iris_by_species(outside_data):
    frame = pl.read_csv(outside_data / "indexes" / "iris_uci.csv")
    scores = sw.validity(pdist(frame[:, :4].to_numpy()), frame["class"])
    assert scores["gamma"] == pytest.approx(0.8793, abs=1e-3)
    assert scores["c_index"] == pytest.approx(0.04680377, abs=1e-8)
    assert scores["silhouette"] == pytest.approx(0.5032507, abs=1e-7)
    assert scores["calinski_harabasz"] == pytest.approx(486.3208, abs=1e-4)

from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from matplotlib.dates import date2num
from scipy.spatial.distance import squareform

import spanwatch as sw
from spanwatch import report
from spanwatch.report import clustering
from spanwatch.static.clustering.clusters import cluster_windows
from spanwatch.static.findings import Excursion, Trend

CLUSTER_PLOTS = ["scores", "intervals", "dissimilarities", "dendrogram", "indexes"]


def labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("series", ["readings", "normalised"])
def test_a_series_shows_the_clearest_sensor_and_the_onset(ax, detection, series):
    getattr(report, f"plot_{series}")(ax, detection)
    (change,), (drawn, onset) = detection.changes, ax.lines
    column = detection.sensors.index(change.sensors[0])
    values = getattr(detection.evidence, series)[:, column]
    sound = np.median(values[detection.evidence.times < change.onset])
    np.testing.assert_allclose(drawn.get_ydata(), values - sound * (series == "normalised"))
    assert onset.get_xdata()[0] == date2num(change.onset)


def test_only_standing_findings_of_the_sensor_are_marked(ax, detection):
    period = *detection.evidence.times[[10, 30]], 80, 240
    marked = replace(
        detection,
        changes=(replace(detection.changes[0], status="withdrawn"),),
        trends=(Trend(*period, 0.001, ("NL1",), True, {}, {}, {}),),
        excursions=(Excursion(*period, ("NL2",), True, {}),),
    )
    report.plot_readings(ax, marked, "NL1")
    assert labels(ax) == ["Trend"]


@pytest.mark.compiled
def test_no_line_bridges_a_gap(ax, record):
    kept = np.r_[:400, 640 : len(record)]
    report.plot_readings(ax, sw.detect(record.values[kept], times=record.times[kept]))
    x, y = ax.lines[0].get_data()
    assert np.diff(x)[~np.isnan(np.diff(y))].max() == 1


def test_an_unknown_sensor_is_refused(ax, detection):
    with pytest.raises(sw.InputError, match="NL9"):
        report.plot_readings(ax, detection, "NL9")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [r"$\frac$", "挠度 1", "a\nb\x1b", "_hidden", "x" * 500])
def test_any_name_is_drawn_as_text(detection, name):
    change = replace(detection.changes[0], sensors=(name,), shift={name: 1e-9})
    sensors, fitted = (name, *detection.sensors[1:]), detection.behaviour
    odd = replace(detection, sensors=sensors, changes=(change,))
    odd = replace(odd, decompose=lambda: replace(fitted, sensors=sensors))
    figure = report.picture(replace(odd, units={name: name}, summary=name, clusters=None))
    figure.savefig(image := BytesIO(), format="svg")
    assert b"DejaVuSans-Oblique" not in image.getvalue()  # Mathtext's font.


@pytest.mark.parametrize(("most", "step"), [(600, 1), (20, 3)])
def test_the_matrix_holds_the_dissimilarities(ax, detection, monkeypatch, most, step):
    monkeypatch.setattr(clustering, "_MOST_CELLS", most)
    report.plot_dissimilarities(ax, detection.clusters)
    expected = squareform(detection.clusters.distances)[::step, ::step]
    np.testing.assert_array_equal(ax.collections[0].get_array(), expected)


def test_the_dendrogram_has_each_merge_and_keeps_clusters_together(ax, detection):
    clusters = detection.clusters
    report.plot_dendrogram(ax, clusters)
    heights = [branch[1, 1] for branch in ax.collections[0].get_segments()]
    np.testing.assert_array_equal(heights, clusters.linkage[:, 2])
    order = [int(label.get_text()) - 1 for label in ax.get_xticklabels()]
    assert sorted(order) == list(range(len(clusters.labels)))
    assert np.count_nonzero(np.diff(clusters.labels[order])) == len(set(clusters.labels)) - 1


def test_scaled_indexes_peak_at_their_best_cut(ax, detection):
    report.plot_indexes(ax, detection.clusters)
    peaks = {line.get_label(): np.argmax(line.get_ydata()) for line in ax.lines}
    assert peaks["C-index"] == detection.clusters.scores["c_index"].argmin()
    assert peaks["Silhouette"] == detection.clusters.scores["silhouette"].argmax()


def test_eigenvalues_are_parted_as_the_rule_parts_them(ax, detection):
    report.plot_eigenvalues(ax, detection.clusters)
    components = detection.clusters.components
    assert list(ax.lines[0].get_ydata()) == list(components.eigenvalues[: components.dropped])


def test_intervals_have_a_colour_a_cluster(ax, detection):
    report.plot_intervals(ax, detection.clusters)
    drawn = [len(bars.get_segments()) for bars in ax.collections]
    assert drawn == list(np.bincount(detection.labels))


def test_records_can_share_an_axis_of_b(ax, record):
    replay = sw.replay(record.values[:600], times=record.times[:600])
    report.plot_separation(ax, replay, "one")
    report.plot_separation(ax, replay, "two")
    assert labels(ax) == ["one", "two"]
    assert ax.lines[0].get_color() != ax.lines[1].get_color()
    assert ax.lines[0].get_ydata()[-1] == replay.separation[-1]


@pytest.mark.parametrize("name", CLUSTER_PLOTS)
def test_a_short_record_says_why_it_has_no_figure(ax, record, name):
    getattr(report, f"plot_{name}")(ax, cluster_windows(record.values[:5]))
    assert [text.get_text() for text in ax.texts] == ["Too few windows to cluster"]


def test_each_site_is_labelled_on_the_beam(ax, location):
    report.plot_sites(ax, location)
    (site,), (label,) = location.sites, ax.texts
    assert label.get_position()[0] == site.position
    assert label.get_text().startswith(f"{site.loss:.0%} lost")

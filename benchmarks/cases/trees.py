"""Interval dissimilarities and linkage, against SciPy, fastcluster and the reference twins."""

from dataclasses import replace
from functools import partial
from itertools import product

import fastcluster
import numpy as np
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import is_monotonic, is_valid_linkage
from scipy.spatial.distance import pdist

import spanwatch as sw
from benchmarks.harness import Case, Race
from benchmarks.inputs import KINDS, distances, intervals
from spanwatch.reference import distances as reference_distances
from spanwatch.reference import linkage as reference_linkage
from spanwatch.symbolic.distances import interval_pairs
from spanwatch_kernels.distances import add_square, fill
from spanwatch_kernels.jit import kernel

CHECKED = 40


def describe(objects, variables=10, kind="random"):
    return f"{objects:,} × {variables}" + ("" if kind == "random" else f", {kind}")


def against_pdist(metric, *shape, dtype="float64"):
    """`pdist` measures something else, so the reference twin checks the first objects instead."""
    lower, upper = intervals(*shape)
    columns = np.hstack([lower, upper])

    def check(ours, theirs):
        assert ours.shape == theirs.shape
        assert_allclose(ours[: CHECKED - 1], first_row(lower, upper, metric), rtol=1e-4, atol=1e-6)

    ours = partial(sw.interval_distances, lower, upper, metric, dtype)
    return Race(ours, partial(pdist, columns), check)


def first_row(lower, upper, metric):
    """From the first object to the next few, on the scales of the whole table."""
    if metric != "hausdorff":  # Two more objects carry the spans.
        ends = [lower.min(axis=0), upper.max(axis=0)]
        few = (np.vstack([bound[:CHECKED], ends]) for bound in (lower, upper))
        return reference_distances.interval_distances(*few, metric)[: CHECKED - 1]
    phi = np.maximum(abs(lower[1:CHECKED] - lower[0]), abs(upper[1:CHECKED] - upper[0]))
    sums = [
        squared_norm(pdist(np.c_[a, b], "chebyshev")) for a, b in zip(lower.T, upper.T, strict=True)
    ]
    return np.sqrt((phi**2 / sums).sum(axis=1)) * len(lower)


def squared_norm(values):
    return values @ values


def against_fastcluster(method, objects=10_000, variables=10, kind="random"):
    condensed = distances(objects, variables, kind)

    def check(ours, theirs):
        if kind == "random" and variables > 1:
            assert_allclose(ours, theirs)
        else:  # Ties allow many trees, which share only single linkage's heights.
            assert is_valid_linkage(ours)
            assert is_monotonic(ours)
            assert (ours[:, 2] == 0).sum() == (theirs[:, 2] == 0).sum()
            assert method != "single" or np.allclose(ours[:, 2], theirs[:, 2])

    return Race(
        partial(sw.linkage, condensed, method),
        partial(fastcluster.linkage, condensed, method),
        check,
    )


def by_endpoints(a_lower, a_upper, b_lower, b_upper):
    return (abs(a_lower - b_lower) + abs(a_upper - b_upper)) / 2


def as_printed(gamma):
    def phi(a_lower, a_upper, b_lower, b_upper):
        join = max(a_upper, b_upper) - min(a_lower, b_lower)
        meet = max(0.0, min(a_upper, b_upper) - max(a_lower, b_lower))
        return join - meet + gamma * (2 * meet - (a_upper - a_lower) - (b_upper - b_lower))

    return phi


def compiled_now(peer):
    """A slow first call would otherwise pass for the time of a slow peer."""
    peer()
    return peer


def against_built_in(phi):
    bounds = intervals()
    ours = partial(sw.interval_distances, *bounds, sw.Dissimilarity(phi), "float64")
    return Race(ours, compiled_now(partial(sw.interval_distances, *bounds, workers=2)))


def against_same_arithmetic(phi):
    """The peer is `phi` compiled as a built-in metric is, without the checks of a user's."""
    bounds, compiled = intervals(), kernel(cache=False)(phi)
    formula = kernel(cache=False)(lambda a, b, c, d, _: compiled(a, b, c, d))

    @kernel(cache=False)
    def built_in(table, block, out):
        return fill(formula, add_square, table, block, out)

    def peer():
        pairs = interval_pairs(*bounds, "wasserstein")  # For its scale and its way to combine.
        return replace(pairs, formula=replace(pairs.formula, fill=built_in)).condensed(2)

    metric = sw.Dissimilarity(phi, "span", "euclidean")
    return Race(partial(sw.interval_distances, *bounds, metric, "float64"), compiled_now(peer))


def against_callable(objects):
    lower, upper = intervals(objects)
    spans, variables = upper.max(axis=0) - lower.min(axis=0), lower.shape[1]

    def in_numpy(a, b):
        phi = by_endpoints(a[:variables], a[variables:], b[:variables], b[variables:]) / spans
        return np.sqrt(phi @ phi / variables)

    ours = partial(sw.interval_distances, lower, upper, sw.Dissimilarity(by_endpoints), "float64")
    return Race(ours, partial(pdist, np.hstack([lower, upper]), in_numpy))


def in_loops(a_lower, a_upper, b_lower, b_upper):
    total = 0.0
    for v in range(len(a_lower)):
        total += (a_lower[v] - b_lower[v]) ** 2 + (a_upper[v] - b_upper[v]) ** 2
    return total**0.5


def in_numpy_calls(a_lower, a_upper, b_lower, b_upper):
    return np.sqrt(np.sum((a_lower - b_lower) ** 2 + (a_upper - b_upper) ** 2))


def whole_against_callable(function, objects=1000):
    lower, upper = intervals(objects)
    metric, half = sw.Dissimilarity.of_objects(function), lower.shape[1]
    return Race(
        partial(sw.interval_distances, lower, upper, metric, "float64"),
        partial(
            pdist,
            np.hstack([lower, upper]),
            lambda a, b: function(a[:half], a[half:], b[:half], b[half:]),
        ),
    )


def against_mahalanobis(objects=4000):
    bounds = intervals(objects)
    ours = partial(sw.interval_distances, *bounds, "mahalanobis", "float64")
    return Race(ours, partial(pdist, np.hstack(bounds), "mahalanobis"))


def distances_against_twin(metric, objects):
    bounds = intervals(objects)
    ours = partial(sw.interval_distances, *bounds, metric, "float64")
    return Race(ours, partial(reference_distances.interval_distances, *bounds, metric))


def linkage_against_twin(method, objects):
    condensed = distances(objects)
    return Race(
        partial(sw.linkage, condensed, method),
        partial(reference_linkage.linkage, condensed, method),
    )


def cut_against_twin(objects):
    tree = sw.linkage(distances(objects))
    return Race(lambda _: sw.cut(tree, 8), partial(reference_linkage.cut, tree.tolist(), 8))


PDIST = "`pdist`, Euclidean"
SHAPES = [(50,), (500,), (2000,), (2000, 1), (2000, 100)]
ODD_SHAPES = [(2000, 10, kind) for kind in KINDS[1:]]
METRICS = {"ichino-yaguchi": 7, "hausdorff": 4, "gowda-diday": 1.5}
METHODS = {"ward": 4, "average": 3, "complete": 3, "weighted": 3, "single": 2}
SMALL = {
    ("ichino-yaguchi", (50,)): 0.67,
    ("ichino-yaguchi", (500,)): 3,
    ("ward", (50,)): 0.5,
    ("ward", (500,)): 2,
}


def headline():
    for metric, target in METRICS.items():
        yield Case(f"{metric.title()} distances", PDIST, partial(against_pdist, metric), target)
    for metric in ("ichino-yaguchi", "hausdorff"):
        race = partial(against_pdist, metric, dtype="float32")
        yield Case(f"{metric.title()} distances, float32", PDIST, race, 8)
    work, race = "A user's Ichino-Yaguchi by", partial(against_built_in, by_endpoints)
    yield Case(f"{work} endpoints, γ = 0.5", "the built-in, two threads", race, 1 / 1.3)
    race = partial(against_same_arithmetic, as_printed(0.25))
    peer = "the same arithmetic built in, two threads"
    yield Case(f"{work} join and meet, γ = 0.25", peer, race, 1 / 1.3)
    race = partial(against_callable, 700)
    yield Case("A user's Ichino-Yaguchi, 700 objects", "`pdist`, Python callable", race, 100)
    for form, function in (("loops", in_loops), ("NumPy calls", in_numpy_calls)):
        work = f"A user's function of whole objects, in {form}, 1,000 objects"
        yield Case(work, "`pdist`, Python callable", partial(whole_against_callable, function), 100)
    yield Case("Mahalanobis distances, 4,000 objects", "`pdist`, Mahalanobis", against_mahalanobis)
    for method, target in METHODS.items():
        race = partial(against_fastcluster, method)
        yield Case(f"{method.title()} linkage", "fastcluster", race, target)


def shapes():
    for metric, shape in product(METRICS, SHAPES):
        race = partial(against_pdist, metric, *shape)
        work, target = f"{metric.title()} distances, {describe(*shape)}", SMALL.get((metric, shape))
        yield Case(work, PDIST, race, target, "shapes")
    for method, shape in product(("ward", "average", "single"), SHAPES + ODD_SHAPES):
        work, race = f"{method.title()} linkage", partial(against_fastcluster, method, *shape)
        yield Case(
            f"{work}, {describe(*shape)}", "fastcluster", race, SMALL.get((method, shape)), "shapes"
        )


def twins():
    races = {f"{name.title()} distances": partial(distances_against_twin, name) for name in METRICS}
    races |= {
        f"{name.title()} linkage": partial(linkage_against_twin, name)
        for name in ("ward", "single")
    }
    races["`cut`"] = cut_against_twin
    for (work, race), objects in product(races.items(), (20, 200)):
        yield Case(
            f"{work}, {objects} objects", "reference", partial(race, objects), group="reference"
        )


CASES = [*headline(), *shapes(), *twins()]

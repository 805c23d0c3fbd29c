"""The validity indexes, on cuts 2 to 8 of a Ward tree."""

from functools import lru_cache, partial

import kmedoids
import numpy as np
from scipy.spatial.distance import squareform

import spanwatch as sw
from benchmarks.harness import Case, Race
from benchmarks.inputs import KINDS, distances
from spanwatch.reference import validity as reference


@lru_cache(maxsize=1)
def cuts(*shape):
    return sw.cut(sw.linkage(distances(*shape)), range(2, 9))


def one_index(name, shape):
    d, labels = distances(*shape), cuts(*shape)
    return lambda workers: sw.validity(d, labels, name, workers=workers)[name]


def silhouette(*shape):
    square, labels = squareform(distances(*shape)), cuts(*shape)

    def peer():
        # Its threads pay only on large matrices.
        threads = 2 if len(square) > 1000 else 1
        return [kmedoids.silhouette(square, row, n_cpu=threads)[0] for row in labels]

    return Race(one_index("silhouette_by_object", shape), peer)


def numpy_gamma(d, together):
    within, between = np.sort(d[together]), np.sort(d[~together])
    above = between.searchsorted(within, "left").sum()
    below = len(within) * len(between) - between.searchsorted(within, "right").sum()
    return (below - above) / (below + above)


def together(labels):
    return squareform(labels[:, None] == labels, checks=False)


def gamma(*shape):
    d, masks = distances(*shape), [together(row) for row in cuts(*shape)]
    return Race(one_index("gamma", shape), lambda: [numpy_gamma(d, mask) for mask in masks])


def all_seven(*shape):
    d, labels = distances(*shape), cuts(*shape)

    def check(scores, ordered):
        within = d[together(labels[-1])]
        least, most = ordered[: len(within)].sum(), ordered[-len(within) :].sum()
        np.testing.assert_allclose(scores["c_index"][-1], (within.sum() - least) / (most - least))

    return Race(lambda workers: sw.validity(d, labels, workers=workers), lambda: np.sort(d), check)


def against_reference(objects):
    d, labels = distances(objects), cuts(objects)

    def check(scores, rows):
        for name, values in scores.items():
            np.testing.assert_allclose(values, [row[name] for row in rows])

    return Race(
        lambda workers: sw.validity(d, labels, workers=workers),
        lambda: [reference.validity(d.tolist(), row.tolist()) for row in labels],
        check,
    )


NUMPY = "NumPy sort and searchsorted per cut"
SHAPES = {f"{objects:,} objects": (objects,) for objects in (50, 500, 2000)}
SHAPES |= {f"1,000 objects, p = {variables}": (1000, variables) for variables in (1, 100)}
SHAPES |= {f"1,000 objects, {kind}": (1000, 10, kind) for kind in KINDS[1:]}

CASES = [
    Case("Silhouette by object, cuts 2 to 8", "kmedoids", silhouette, 20),
    Case("Gamma, cuts 2 to 8", NUMPY, gamma, 12),
    Case("All seven indexes, cuts 2 to 8", "one `np.sort` of the distances", all_seven, 1 / 3),
    *(
        Case(f"{work}, {name}", peer, partial(race, *shape), group="shapes")
        for work, peer, race in (("Silhouette", "kmedoids", silhouette), ("Gamma", NUMPY, gamma))
        for name, shape in SHAPES.items()
    ),
    *(
        Case(
            f"All seven indexes, {objects} objects",
            "reference",
            partial(against_reference, objects),
            group="reference",
        )
        for objects in (12, 25, 50)
    ),
]

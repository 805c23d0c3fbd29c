"""From weighed explanations to probabilities and ranges."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from spanwatch.core.arrays import Booleans, Floats, Integers
from spanwatch.modal.locator.causes import Candidates, Kind
from spanwatch.modal.locator.findings import Range
from spanwatch.modal.locator.search import MOST_SITES, Scene

_TAILS = 0.025, 0.975
_SIZE_ERROR = 0.06  # Of a site's size, from the stiffness there that the fit cannot know.
NORMAL = special.ndtri((np.arange(25) + 0.5) / 25)
_NEGLIGIBLE = 1e-7


@dataclass(frozen=True)
class Posterior:
    """All explanations with local causes as rows, padded to (rows, MOST_SITES), best first.

    `weights` are their probabilities, and `bare` those of each scene with no local cause.
    `damage` marks the losses in those rows whose strongest cause is a loss or a faulty sensor.
    """

    scenes: list[Scene]
    bare: Floats
    weights: Floats
    scene_of: Integers
    members: Integers
    sizes: Floats
    variances: Floats
    misfits: Floats
    strongest: Integers
    damage: Booleans

    @property
    def damage_probability(self) -> float:
        return float(self.weights[self.damage.any(axis=1)].sum())

    @property
    def causes(self) -> Candidates:
        return self.scenes[0].problem.candidates

    @property
    def shares(self) -> Floats:
        """The probability that each candidate is damage."""
        rows, slots = np.nonzero(self.damage)
        each = np.bincount(self.members[rows, slots], self.weights[rows], len(self.causes.kinds))
        return np.minimum(each, 1.0)

    def likeliest_count(self) -> tuple[int, Booleans]:
        """The most probable number of sites, and the rows that have as many."""
        counts = self.damage.sum(axis=1)
        count = 1 + int(np.bincount(counts, self.weights, MOST_SITES + 1)[1:].argmax())
        return count, counts == count

    def flexibilities(self, rows: Integers, slots: Integers, error: Floats | float = 0.0) -> Floats:
        """(rows, ·): evenly spaced quantiles of θ, which has a further relative `error`."""
        members, sizes = self.members[rows, slots], self.sizes[rows, slots]
        relative = np.hypot(_SIZE_ERROR, error) * self.causes.curve(members)[2]
        errors = np.sqrt(self.variances[rows, slots] + (relative * sizes) ** 2)
        return self.causes.flexibility(members[:, None], sizes[:, None] + np.outer(errors, NORMAL))


def posterior(scenes: list[Scene]) -> Posterior:
    """Normalise the scenes' weights, and say which explanations amount to local damage."""
    causes = scenes[0].problem.candidates
    total = np.logaddexp.reduce([scene.log_total for scene in scenes])
    levels = [(index, sets) for index, scene in enumerate(scenes) for sets in scene.levels]
    weights = np.concatenate([[], *(np.exp(sets.log_weights - total) for _, sets in levels)])
    rows = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights > _NEGLIGIBLE)]

    def padded(name: str, fill: int) -> Floats:
        table, start = np.full((len(weights), MOST_SITES), float(fill)), 0
        for _, sets in levels:
            block = getattr(sets, name)
            table[start : start + len(block), : block.shape[1]] = block
            start += len(block)
        return np.asarray(table[rows])

    members, sizes = padded("members", -1).astype(np.int64), padded("sizes", 0)
    strengths = np.abs(sizes) * causes.strengths[members]
    strongest = strengths.argmax(axis=1)
    kinds = causes.kinds[members]
    losses = (kinds <= Kind.BENDING) & (causes.flexibility(members, sizes) > causes.least[members])
    leading = (losses | (kinds == Kind.SENSOR))[np.arange(len(rows)), strongest]
    counts = [len(sets.members) for _, sets in levels]
    return Posterior(
        scenes=scenes,
        bare=np.exp([scene.log_bare - total for scene in scenes]),
        weights=weights[rows],
        scene_of=np.repeat([index for index, _ in levels], counts).astype(np.int64)[rows],
        members=members,
        sizes=sizes,
        variances=padded("variances", 0),
        misfits=np.concatenate([[], *(sets.misfits for _, sets in levels)])[rows],
        strongest=strongest,
        damage=losses & leading[:, None],
    )


def central(values: Floats, weights: Floats) -> Range:
    """The central 95% of a mixture. Each row of `values` is a part, and the heaviest come first."""
    heavy = slice(np.searchsorted(weights.cumsum(), 0.995 * weights.sum()) + 1)
    each = np.repeat(weights[heavy], values.shape[1])
    low, high = np.quantile(values[heavy].ravel(), _TAILS, weights=each, method="inverted_cdf")
    return float(low), float(high)


def median(values: Floats, weights: Floats) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def loss_of(flexibility: float) -> float:
    return float(max(flexibility, 0.0) / (1 + max(flexibility, 0.0)))


def around(limits: Range, value: float) -> Range:
    return float(min(limits[0], value)), float(max(limits[1], value))

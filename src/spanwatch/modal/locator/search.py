"""Weigh the explanations of a whitened change: sets of local causes on a spread background.

Every explanation is linear and Gaussian, so its evidence has a closed form. There are too many
sets to list; a beam search finds those that carry the posterior.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from spanwatch.core.arrays import Floats, Integers
from spanwatch.modal.locator.causes import Background, Candidates, Kind

MOST_SITES = 5
_FIRST_SITE = np.log(0.15)  # Prior odds of one local cause against none.
_FURTHER_SITE = np.log(0.2)
_GAIN_SHARE = 0.15  # The prior share of stiffenings among changes of stiffness.
# The prior of a size is a mixture of two normals: most losses are under 40%, but not all.
_WIDTHS, _WIDTH_SHARES = np.array([0.3, 1.6]), np.array([0.88, 0.12])
_RIDGE = 1.0  # The one normal under which the search runs, as a precision.
_MARGIN = 12.0  # Sets whose log weight is this far below the best are dropped.
_MOST_SETS = 2000
_BEAM = 24


@dataclass(frozen=True)
class Sets:
    """Sets of equally many candidates: (sets, causes) `members` with their sizes.

    `log_weights` are unnormalised posteriors, and `misfits` the χ² that each set leaves.
    """

    members: Integers
    sizes: Floats
    variances: Floats
    log_weights: Floats
    misfits: Floats

    def __getitem__(self, rows: Integers) -> "Sets":
        return Sets(*(column[rows] for column in vars(self).values()))

    @property
    def log_total(self) -> float:
        return float(np.logaddexp.reduce(self.log_weights, initial=-np.inf))


@dataclass(frozen=True)
class Problem:
    """The whitened change, its candidate causes, and how firmly the noise level is known."""

    change: Floats
    candidates: Candidates
    trust: float

    def cost(self, misfit: Floats) -> Floats:
        """−ln likelihood of a χ². Past its expected value the noise may be larger than stated."""
        size = len(self.change)
        excess = np.maximum(misfit - size, 0.0) / (self.trust + size)
        return np.asarray((np.minimum(misfit, size) + (self.trust + size) * np.log1p(excess)) / 2)

    def inflation(self, misfit: Floats) -> Floats:
        """The factor on the noise variance that a χ² calls for."""
        return np.maximum((self.trust + misfit) / (self.trust + len(self.change)), 1.0)

    def beyond_noise(self, misfit: float) -> bool:
        size = len(self.change)
        return bool(misfit > size * special.fdtri(size, self.trust, 0.999))


class Scene:
    """One background at one size, and the sets of local causes found on it.

    Its covariance I + U diag(v) Uᵀ turns each product aᵀb into aᵀb − (Sa)ᵀ(Sb), where
    S = diag(√(v / (1 + v))) Uᵀ has few rows.
    """

    def __init__(
        self, problem: Problem, name: str, log_prior: float, spread: Floats, products: Floats
    ) -> None:
        """`products` holds, for the change and then each effect: ·², ·ᵀchange, and Uᵀ·."""
        self.problem, self.name = problem, name
        shadows = products[2:] * np.sqrt(spread / (1 + spread))[:, None]
        squares = products[0] - (shadows**2).sum(axis=0)
        self.shadows, self.curvatures = shadows[:, 1:], np.maximum(squares[1:], 0.0) + _RIDGE
        self.pulls = products[1, 1:] - shadows[:, 0] @ self.shadows
        self.misfit = float(squares[0])
        self.log_base = log_prior - np.log1p(spread).sum() / 2
        self.log_bare = float(self.log_base - problem.cost(squares[0]))
        self.levels: list[Sets] = []

    @property
    def log_total(self) -> float:
        return float(np.logaddexp.reduce([self.log_bare, *(s.log_total for s in self.levels)]))

    @property
    def log_ceiling(self) -> float:
        """About the most that this background and one local cause can weigh, at little cost."""
        misfit = self.misfit - (self.pulls**2 / self.curvatures).max()
        return float(self.log_base + _FIRST_SITE - self.problem.cost(misfit))

    def begin(self) -> None:
        """Try each candidate alone."""
        self.levels.append(self.extend(np.empty((1, 0), np.int64))[0])

    def deepen(self) -> None:
        """Try ever more causes at once, until one more makes the explanation worse."""
        causes = self.problem.candidates
        # Starting from all over the structure finds pairs that no single site points to.
        spaced = causes.leads[causes.kinds[causes.leads] == Kind.SECTION]
        leads = spaced[:: max(len(spaced) // _BEAM, 1), None]
        while len(self.levels) < MOST_SITES and len(self.levels[-1].members):
            found, leads = self.extend(np.vstack([self.levels[-1].members[:_BEAM], leads]))
            if found.log_total > self.levels[-1].log_total - 2.0:
                found = self._polish(found)
            self.levels.append(found)
            if found.log_total < self.levels[-2].log_total:
                break

    def _polish(self, found: Sets) -> Sets:
        """Swap one cause at a time in the best sets, until the best stays."""
        count = found.members.shape[1]
        for _ in range(8):
            best = found.members[: 2 * _BEAM // count]
            parents = np.vstack([np.delete(best, cause, axis=1) for cause in range(count)])
            top, found = found.log_weights[0], _merge(found, self.extend(parents)[0])
            if found.log_weights[0] < top + 0.5:
                break
        return found

    def extend(self, parents: Integers) -> tuple[Sets, Integers]:
        """Add each candidate to each parent set: the best sets, and each parent's best."""
        causes = self.problem.candidates
        parents = np.unique(parents, axis=0) if parents.size else parents
        gram = self._gram(parents)
        own = np.take_along_axis(gram, parents[:, None, :], axis=2)
        own = own + _RIDGE * np.eye(parents.shape[1])
        inverse = np.linalg.inv(own)
        sizes = (inverse @ self.pulls[parents][..., None])[..., 0]
        carried = inverse @ gram
        curvatures = np.maximum(self.curvatures - np.einsum("pkc,pkc->pc", gram, carried), _RIDGE)
        pulls = self.pulls - np.einsum("pk,pkc->pc", sizes, gram)
        misfits = self.misfit - (sizes * self.pulls[parents]).sum(axis=1, keepdims=True)
        misfits = misfits - pulls**2 / curvatures

        base = causes.log_priors[parents].sum(axis=1) - np.linalg.slogdet(own)[1] / 2
        base += self.log_base + _FIRST_SITE + _further(parents.shape[1] + 1)
        scores = base[:, None] + causes.log_priors - np.log(curvatures) / 2
        scores -= self.problem.cost(misfits)
        scores[causes.overlaps(parents)] = -np.inf

        rows, added = _best(scores)
        size, variance = (pulls[rows, added] / curvatures[rows, added]), 1 / curvatures[rows, added]
        moved = carried[rows, :, added]
        spread = np.diagonal(inverse, axis1=1, axis2=2)[rows] + moved**2 * variance[:, None]
        found = Sets(
            members=np.column_stack([parents[rows], added]),
            sizes=np.column_stack([sizes[rows] - moved * size[:, None], size]),
            variances=np.column_stack([spread, variance]),
            log_weights=scores[rows, added],
            misfits=misfits[rows, added],
        )
        leads = np.column_stack([parents, scores.argmax(axis=1)])
        leads = leads[np.argsort(-scores.max(axis=1))[:_BEAM]]
        return _merge(_with_true_prior(found, self.problem)), np.sort(leads, axis=1)

    def _gram(self, parents: Integers) -> Floats:
        """(parents, causes, candidates): the products of their effects."""
        members, where = np.unique(parents.ravel(), return_inverse=True)
        rows = self.problem.candidates.products(members) - self.shadows[:, members].T @ self.shadows
        return np.asarray(rows[where].reshape(*parents.shape, rows.shape[1]))


def weigh(problem: Problem, backgrounds: list[Background]) -> list[Scene]:
    """A scene for no background, first, and one for each size of each of `backgrounds`."""
    change, effects = problem.change, problem.candidates.effects
    bases = [np.linalg.svd(each.patterns, full_matrices=False)[:2] for each in backgrounds]
    rows = np.vstack([change, *(axes.T for axes, _ in bases)])
    along, *shadows = np.split(
        np.column_stack([rows @ change, rows @ effects]),
        np.cumsum([1, *(len(strengths) for _, strengths in bases)])[:-1],
    )
    plain = np.vstack([np.append(along[0, 0], problem.candidates.strengths**2), along])
    scenes = [Scene(problem, "none", 0.0, np.empty(0), plain)]
    for background, (_, strengths), own in zip(backgrounds, bases, shadows, strict=True):
        products = np.vstack([plain, own])
        log_prior = np.log(background.prior / len(background.sizes))
        for size in background.sizes:
            spread = (size * strengths) ** 2
            scenes.append(Scene(problem, background.name, log_prior, spread, products))
    if not problem.candidates.kinds.size:
        return scenes
    scenes[0].begin()
    scenes[0].deepen()
    best = max(scene.log_total for scene in scenes)
    for scene in scenes[1:]:
        if scene.log_ceiling > best - _MARGIN / 2:
            scene.begin()
    rival = max(scenes[1:], key=lambda scene: scene.log_total)
    if rival.levels and rival.log_total > scenes[0].log_total:
        rival.deepen()
    return scenes


def even_odds(effects: Floats) -> Floats:
    """The root of the χ² at which a loss in each member is as probable as no change.

    The more sharply the whitened `effects` fix a size, the less of its prior bears it out.
    """
    sharpness = 1 + _WIDTHS[0] * np.linalg.norm(effects, axis=0)
    return np.asarray(np.sqrt(2 * (np.log(effects.shape[1] * sharpness) - _FIRST_SITE)))


def _further(count: int) -> float:
    """The prior of `count` causes against one; a set is listed once but has count! orders."""
    return float((count - 1) * _FURTHER_SITE + special.gammaln(count + 1))


def _best(scores: Floats) -> tuple[Integers, Integers]:
    flat = scores.ravel()
    kept = np.flatnonzero(flat > flat.max() - _MARGIN)
    if len(kept) > _MOST_SETS:
        kept = kept[np.argpartition(-flat[kept], _MOST_SETS)[:_MOST_SETS]]
    return np.divmod(kept, scores.shape[1])


def _with_true_prior(found: Sets, problem: Problem) -> Sets:
    """Exchange the search's prior of each size for the true one, which favours losses."""
    errors = np.minimum(found.variances * _RIDGE, 1 - 1e-9)
    data_sizes, data_variances = found.sizes / (1 - errors), found.variances / (1 - errors)
    data_variances = data_variances * problem.inflation(found.misfits)[:, None]

    def log_density(width: Floats | float) -> Floats:
        total = width + data_variances
        return np.asarray(-(data_sizes**2 / total + np.log(total)) / 2)

    widths = _WIDTHS[:, None, None] ** 2
    ratios = np.exp(np.minimum(log_density(widths) - log_density(1 / _RIDGE), 50.0))
    ratios *= _WIDTH_SHARES[:, None, None]
    shrink = (ratios * widths / (widths + data_variances)).sum(axis=0) / ratios.sum(axis=0)
    sizes, variances = data_sizes * shrink, data_variances * shrink
    positive = special.ndtr(sizes / np.sqrt(variances))
    signs = 2 * (_GAIN_SHARE + (1 - 2 * _GAIN_SHARE) * positive)
    signs[problem.candidates.kinds[found.members] > Kind.BENDING] = 1.0
    log_weights = found.log_weights + np.log(signs * ratios.sum(axis=0)).sum(axis=1)
    order = np.argsort(found.members, axis=1)
    each = np.arange(len(order))[:, None], order
    return Sets(found.members[each], sizes[each], variances[each], log_weights, found.misfits)


def _merge(*parts: Sets) -> Sets:
    """Each set once, best first."""
    joined = Sets(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))
    order = np.lexsort(joined.members.T)
    fresh = np.diff(joined.members[order], axis=0, prepend=-1).any(axis=1)
    kept = order[fresh]
    return joined[kept[np.argsort(-joined.log_weights[kept], kind="stable")]]

"""A user's structure as the locator's model: its causes of change are its members."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from spanwatch.core.arrays import Floats, Integers
from spanwatch.modal.locator.causes import (
    KIND_PRIOR,
    MASS_UNIT,
    Background,
    Candidates,
    Cause,
    Kind,
    Whiten,
    gain_patterns,
)
from spanwatch.modal.locator.findings import MemberEvidence, MemberSite, ModelFit
from spanwatch.modal.locator.posterior import Posterior, around, central, loss_of, median
from spanwatch.modal.models.fitting import Fit
from spanwatch.modal.models.reduction import Part
from spanwatch.modal.models.structure import MemberFamily
from spanwatch.modal.pairing import PairedModes

_LEAST_LOSS = 0.01
_DRIFTS = 0.003, 0.01, 0.03, 0.1
_DRIFT_PATTERNS = 32
ALIKE = 0.05  # Of the named member's probability.
_SURE = 0.8  # The probability that a further site needs.


class MemberModel:
    """A fitted structure. Causes are numbered: the members, a mass at each sensor, each gain."""

    error, strain_error = 0.007, 0.04

    def __init__(self, family: MemberFamily, fit: Fit, paired: PairedModes) -> None:
        self.family, self.fit, self.paired = family, fit, paired
        of, members = fit.sensitivity, family.size
        # A mode of unit modal mass has a mean square of one over the mass that it moves.
        masses = of.to_mass(family.sensors) * (MASS_UNIT / (of.scales**2).max())
        others = masses, gain_patterns(paired.shapes_before)
        self.effects = np.empty((*masses.shape[:2], members + 2 * len(family.sensors)))
        self.slopes = of.to_flexibility(family.shares, out=self.effects[..., :members])
        np.concatenate(others, axis=2, out=self.effects[..., members:])

    def candidates(self, whiten: Whiten, suspects: Sequence[Cause]) -> Candidates:
        members, sensors = self.family.size, len(self.family.sensors)
        counts, numbers = np.array([members, sensors, sensors]), np.arange(members + 2.0 * sensors)
        losses = KIND_PRIOR[Kind.SECTION] + KIND_PRIOR[Kind.BENDING]
        priors = np.array([losses, KIND_PRIOR[Kind.MASS], KIND_PRIOR[Kind.SENSOR]])
        return Candidates(
            kinds=np.repeat([Kind.SECTION, Kind.MASS, Kind.SENSOR], counts),
            starts=numbers,
            ends=numbers,
            log_priors=np.repeat(np.log(priors / counts), counts),
            effects=whiten(self.effects),
            least=np.full(len(numbers), _LEAST_LOSS),
            leads=np.arange(members),
            gap=0.5,
        )

    def refines(self, suspects: Sequence[Cause]) -> bool:
        return False

    def beside(self, cause: Cause) -> list[Cause]:
        return []

    def part(self, cause: Cause) -> Part:
        rows = np.arange(*self.family.shares.indptr[int(cause.start) + np.arange(2)])
        return Part(rows, np.ones(len(rows)))

    @cached_property
    def _drifts(self) -> Floats:
        """The patterns of small changes in all members, each on its own."""
        if self.family.size <= _DRIFT_PATTERNS:
            return self.slopes
        # Such a change shows in few patterns, and a random sketch finds the strongest.
        flat = self.effects.reshape(-1, self.effects.shape[2])[:, : self.family.size]
        sketch = np.random.default_rng(0).normal(size=(_DRIFT_PATTERNS, len(flat))) @ flat
        weights, mixes = np.linalg.eigh(sketch @ sketch.T)
        kept = weights > 1e-12 * weights[-1]
        patterns = flat @ sketch.T @ (mixes[:, kept] / np.sqrt(weights[kept]))
        return np.asarray(patterns.reshape(*self.effects.shape[:2], -1))

    def backgrounds(self, whiten: Whiten) -> list[Background]:
        return [Background("small changes in many members", 0.04, whiten(self._drifts), _DRIFTS)]

    def doubts(self, shift: float) -> Floats:
        return self.slopes[..., :0]

    def place(self, cause: Cause) -> str:
        if cause.kind == Kind.SECTION:
            return f"in {self.family.names[int(cause.start)]}"
        sensor = (int(cause.start) - self.family.size) % len(self.family.labels)
        return f"at {self.family.labels[sensor]}"

    def sensor(self, index: int) -> str:
        return str(self.family.labels[index])

    def sites(self, found: Posterior) -> tuple[MemberSite, ...]:
        """The likeliest members, each with those that could stand in for it."""
        count, typical = found.likeliest_count()
        sets = np.sort(found.members[typical][found.damage[typical]].reshape(-1, count), axis=1)
        distinct, which = np.unique(sets, axis=0, return_inverse=True)
        named = distinct[np.bincount(which.ravel(), found.weights[typical]).argmax()]
        # Each other member stands in for the named one whose effect is most like its own.
        likeness = np.abs(found.causes.products(named))
        stands_for = named[(likeness / found.causes.strengths[named, None]).argmax(0)]
        stands_for[named] = -1
        sites = [self._site(found, member, stands_for) for member in named]
        (first, _), *others = sorted(sites, key=lambda pair: (-min(pair[1], _SURE), -pair[0].loss))
        return first, *(site for site, chance in others if chance >= _SURE)

    def _site(
        self, found: Posterior, member: int, stands_for: Integers
    ) -> tuple[MemberSite, float]:
        """The site, and the probability that it or a stand-in is damaged."""
        own = found.damage & (found.members == member)
        rows, slots = np.nonzero(own)
        weights = found.weights[rows]
        instead = found.damage & (stands_for[found.members] == member) & ~own.any(axis=1)[:, None]
        each = np.broadcast_to(found.weights[:, None], instead.shape)
        chances = np.bincount(found.members[instead], each[instead], self.family.size)
        alike = np.argsort(-chances, kind="stable")[: (chances > ALIKE * weights.sum()).sum()]
        sizes = found.causes.flexibility(found.members[rows, slots], found.sizes[rows, slots])
        loss = loss_of(median(sizes, weights))
        low, high = central(found.flexibilities(rows, slots), weights)
        site = MemberSite(
            member=self.family.names[member],
            loss=loss,
            loss_range=around((loss_of(low), loss_of(high)), loss),
            probability=min(float(weights.sum()), 1.0),
            alike=tuple(self.family.names[other] for other in alike),
        )
        return site, float(weights.sum() + found.weights[instead.any(axis=1)].sum())

    def evidence(self, found: Posterior) -> MemberEvidence:
        return MemberEvidence(self.family.names, found.shares[: self.family.size])

    def summary(self) -> ModelFit:
        stiffness = 1 / self.family.flexibility(self.fit.parameters)
        return ModelFit(self.fit.modes, self.fit.misfit, None, stiffness / stiffness.mean())

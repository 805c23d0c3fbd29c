"""Solve for the size of a loss, where the modes no longer answer it in a straight line.

The search stays linear. It is given, for each loss that matters, the chord from the intact modes
to those of the solved loss in place of the tangent.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spanwatch.core.arrays import Booleans, Floats, Integers
from spanwatch.modal.locator.causes import Candidates, Cause, Kind, Whiten
from spanwatch.modal.locator.model import Model
from spanwatch.modal.locator.search import Problem
from spanwatch.modal.models.fitting import FURTHER_MODES
from spanwatch.modal.models.reduction import Reduction

# Sizes are solved for as the logarithm u = ln(1 + θ) = −ln(1 − loss).
_GRID = np.array([0.25, 0.6, 1.1, 1.7, 2.4, 3.2, 4.1, 5.2, 6.5])
_LIMITS = -3.0, 9.0
_NUDGE = 1e-3
_MOST_STEPS = 8
_LONGEST_CHORD = 3.0  # The search's size for a total loss, which keeps it within that prior.
_MARGIN = 25.0  # In χ²: a loss that fits worse than the best by this much is no rival.
_MOST_SEVERE = 3
_OFF_GRID = 0.2  # Of the way to the candidate on either side: together, a uniform step.
_UNMEASURED_ERROR = 0.03  # Of an eigenvalue of the model that no frequency pins down.
# Trying a loss costs a few solves, so these budgets count candidates times freedoms.
_AT_ONCE, _AT_MOST = 4e4, 1e6
_LEAST_TRIED, _MOST_RIVALS = 3, 24

Others = tuple[tuple[Cause, float], ...]


@dataclass(frozen=True)
class Solution:
    """Losses of the sizes `logs`, with the `change` (modes, sensors + 1) that they make.

    `misfit` is the χ² that they leave, and `slopes` are the whitened derivatives there. `rivals`
    fit nearly as well as the first. `others` are masses and gains that were allowed for, by size.
    """

    causes: tuple[Cause, ...]
    logs: Floats
    change: Floats
    misfit: float
    slopes: Floats
    rivals: tuple[Cause, ...] = ()
    others: Others = ()


class Solver:
    """Fits losses to the change of a linear `problem`, among its candidates."""

    def __init__(self, model: Model, whiten: Whiten, problem: Problem) -> None:
        self.model, self.whiten, self.problem = model, whiten, problem
        self.causes, self.of = problem.candidates, model.fit.sensitivity
        self.freedoms = len(self.of.vibration.basis)
        self.count = min(
            self.of.modes.max() + 1 + FURTHER_MODES, len(self.of.vibration.eigenvalues)
        )
        self._reductions: dict[tuple[Cause, ...], Reduction] = {}

    def changes(
        self, causes: tuple[Cause, ...], logs: Floats, errors: Floats | None = None
    ) -> Floats:
        """(modes, sensors + 1, ·): what each row of `logs` would do to the paired modes.

        Each measured mode after is met by the damaged model's most like it, so modes may cross.
        """
        if causes not in self._reductions:
            self._reductions[causes] = Reduction(self.of, list(map(self.model.part, causes)))
        reduction, of, paired = self._reductions[causes], self.of, self.model.paired
        eigenvalues, vectors = reduction.modes(np.expm1(logs), self.count, errors)
        shapes = vectors.mT @ reduction.readings.T
        shapes /= np.sqrt((shapes**2).mean(axis=2, keepdims=True)) + 1e-300
        cosines = shapes @ paired.shapes_after / shapes.shape[2]
        shifts = np.log(eigenvalues[..., None] / of.vibration.eigenvalues[of.modes]) / 2
        slips = np.nan_to_num(np.abs(shifts - paired.frequency_changes))
        # Of two that the sensors see alike, a mode is the one that it grew from.
        chosen = (cosines**2 - slips + 0.1 * vectors[:, of.modes].mT ** 2).argmax(axis=1)
        row, mode = np.ogrid[: len(logs), : len(of.modes)]
        after = shapes[row, chosen] * np.where(cosines[row, chosen, mode] < 0, -1, 1)[..., None]
        both = np.concatenate([after - of.shapes.T, shifts[row, chosen, mode, None]], axis=2)
        return both.transpose(1, 2, 0)

    def _less(self, others: Others) -> Floats:
        effects = (size * self.causes.effects[:, self.causes.index(each)] for each, size in others)
        return self.problem.change - sum(effects)

    def fit(self, causes: tuple[Cause, ...], logs: Floats, others: Others = ()) -> Solution:
        """The sizes of these losses, starting from `logs`."""
        return replace(self._descend(causes, logs, self._less(others)), others=others)

    def _descend(
        self, causes: tuple[Cause, ...], logs: Floats, target: Floats, free: int | None = None
    ) -> Solution:
        """Gauss-Newton steps from `logs`, of which the last `free` may move; by default all."""
        nudges = _NUDGE * np.eye(len(logs))[-(free or len(logs)) :]
        best, step = None, np.zeros(len(logs))
        for _ in range(_MOST_STEPS):
            tried = np.clip(logs + step, *_LIMITS)
            changes = self.changes(causes, np.vstack([tried, tried + nudges]))
            white = self.whiten(changes)
            left, slopes = target - white[:, 0], (white[:, 1:] - white[:, :1]) / _NUDGE
            if best is not None and left @ left >= best.misfit:
                step = step / 3
                continue
            logs, best = tried, Solution(causes, tried, changes[..., 0], float(left @ left), slopes)
            pull = slopes.T @ left
            move = np.linalg.solve(slopes.T @ slopes + 0.1 * np.eye(len(pull)), pull)
            if move @ pull < 0.1:
                break
            step = move @ nudges / _NUDGE / max(np.abs(move).max(), 1.0)
        assert best is not None
        return best

    def _coarse(self, base: Solution | None, index: int) -> tuple[float, Floats]:
        """The least χ² of one more loss over a grid of sizes, and all the sizes there."""
        causes, logs = (base.causes, base.logs) if base else ((), np.empty(0))
        grid = np.column_stack([np.tile(logs, (len(_GRID), 1)), _GRID])
        left = self.whiten(self.changes((*causes, self.causes.cause(index)), grid))
        left -= self.problem.change[:, None]
        # Between two sizes the change is nearly straight.
        chords = np.diff(left, axis=1)
        along = np.clip(-(left[:, :-1] * chords).sum(0) / ((chords**2).sum(0) + 1e-12), 0, 1)
        misfits = ((left[:, :-1] + along * chords) ** 2).sum(axis=0)
        best = int(misfits.argmin())
        return float(misfits[best]), grid[best] + along[best] * (grid[best + 1] - grid[best])

    def explains(self, solution: Solution) -> bool:
        return not self.problem.beyond_noise(solution.misfit)

    def cost(self, solution: Solution) -> float:
        """About what the search would charge: −ln posterior, less a constant."""
        causes = [*solution.causes, *(cause for cause, _ in solution.others)]
        priors = self.causes.log_priors[list(map(self.causes.index, causes))]
        return float(self.problem.cost(np.asarray(solution.misfit)) - (priors - 4.0).sum())

    def severe(self) -> Solution:
        """Try losses of every size all over the structure, and add one at a time."""
        best = self._one_more(None)
        while len(best.causes) < _MOST_SEVERE and not self.explains(best):
            more = self._one_more(best)
            if self.cost(more) >= self.cost(best):
                break
            best = more
        return best

    def _one_more(self, base: Solution | None) -> Solution:
        held = base.causes if base else ()
        left = self.problem.change - (self.whiten(base.change[..., None])[:, 0] if base else 0.0)
        free = self._apart(held)
        leads = self.causes.leads[free[self.causes.leads]]
        if base and not leads.size:
            return base
        leads = leads[np.argsort(-(self._cosines(left)[leads] ** 2), kind="stable")]
        tried: dict[int, tuple[float, Floats]] = {}

        def best_of(more: Sequence[int] | Integers) -> tuple[int, Solution]:
            tried.update({i: self._coarse(base, i) for i in more if i not in tried})
            index = min(tried, key=lambda each: tried[each][0])
            return index, self.fit((*held, self.causes.cause(index)), tried[index][1])

        count = self._affordable(_AT_ONCE)
        index, best = best_of(leads[:count])
        while not self.explains(best) and count < min(len(leads), self._affordable(_AT_MOST)):
            count *= 4
            index, best = best_of(leads[:count])
        if len(leads) < free.sum():  # The leads were a sample, so look between them.
            short = free & (self.causes.lengths < 1.25 * self.causes.lengths[index])
            starts = sorted(tried, key=lambda each: tried[each][0])[:4]
            index, best = best_of(np.concatenate([self._like(i, short)[:8] for i in starts]))
            index, best = best_of(self._like(index, free)[:_MOST_RIVALS])
        near = sorted((m, i) for i, (m, _) in tried.items() if m < tried[index][0] + _MARGIN)
        rivals = tuple(self.causes.cause(each) for _, each in near[:_MOST_RIVALS])
        return replace(best, rivals=base.rivals if base else rivals)

    def _affordable(self, budget: float) -> int:
        return max(int(budget / self.freedoms), _LEAST_TRIED)

    def _apart(self, causes: Sequence[Cause]) -> Booleans:
        """Which candidates are losses that may join `causes`."""
        held = np.array([[self.causes.index(each) for each in causes]], np.int64)
        return np.asarray((self.causes.kinds <= Kind.BENDING) & ~self.causes.overlaps(held)[0])

    def _cosines(self, white: Floats) -> Floats:
        norms = self.causes.strengths * np.linalg.norm(white)
        return np.asarray(white @ self.causes.effects / (norms + 1e-300))

    def _like(self, index: int, among: Booleans, least: float = 0.0) -> Integers:
        """Those whose effect has a squared cosine of `least` with this one's, best first."""
        norms = self.causes.strengths * self.causes.strengths[index] + 1e-300
        likeness = np.where(among, (self.causes.products(np.array([index]))[0] / norms) ** 2, -1.0)
        likeness[index] = 2.0
        return np.argsort(-likeness, kind="stable")[: np.count_nonzero(likeness >= least)]

    def bend(self, solution: Solution) -> tuple[float, float]:
        """The χ² of a solution's change, and of how far the tangents miss it."""
        white = self.whiten(solution.change[..., None])[:, 0]
        indices = [self.causes.index(each) for each in solution.causes]
        missed = white - self.causes.effects[:, indices] @ np.expm1(solution.logs)
        return float(white @ white), float(missed @ missed)

    def doubts(self, solution: Solution, timing: Floats) -> Floats:
        """(modes, sensors + 1, ·): how errors of the fit would alter a solution's change.

        Close modes blend by their gap, which is known only to the noise of their frequencies,
        `timing`; the model's other frequencies are known less well still.
        """
        spreads = np.full((2, self.count), _UNMEASURED_ERROR)
        spreads[0, self.of.modes] = 2 * np.where(np.isnan(timing), _UNMEASURED_ERROR / 2, timing)
        spreads[1] = self.model.strain_error
        errors = _NUDGE * np.eye(2 * self.count + 1, 2 * self.count, -1).reshape(-1, 2, self.count)
        logs = np.tile(solution.logs, (len(errors), 1))
        changes = self.changes(solution.causes, logs, errors.swapaxes(0, 1))
        changes[:, -1] -= np.log1p(errors[:, 0, self.of.modes].T) / 2
        doubts = [(changes[..., 1:] - changes[..., :1]) * spreads.ravel() / _NUDGE]
        for slot, cause in enumerate(solution.causes):
            for other in self.model.beside(cause):
                moved = (*solution.causes[:slot], other, *solution.causes[slot + 1 :])
                doubts.append(_OFF_GRID * (self.changes(moved, logs[:1]) - changes[..., :1]))
        return np.concatenate(doubts, axis=2)

    def chords(self, solution: Solution) -> Candidates:
        """The candidates, with a chord for each of the solution's losses and for those like them.

        Each loss is added to the ones before it, so that their chords sum to the solved change.
        """
        effects, curves = self.causes.effects.copy(), np.ones((3, len(self.causes.kinds)))
        count = len(solution.causes)
        steps = np.vstack([np.zeros(count), np.tril(np.tile(solution.logs, (count, 1)))])
        stages = self.whiten(self.changes(solution.causes, steps))
        stages[:, 0] = 0.0
        left = self._less(solution.others) - stages[:, -1]
        for slot, cause in enumerate(solution.causes):
            held, own = solution.causes[:slot], stages[:, slot + 1] - stages[:, slot]
            index, others = self.causes.index(cause), held + solution.causes[slot + 1 :]
            straight = self._cosines(own)[index] ** 2
            least = min(straight, 0.95) - _MARGIN / float(own @ own + 1e-300)
            like = self._like(index, self._apart(others), max(least, 0.5))
            rivals = [self.causes.index(each) for each in solution.rivals if not slot]
            most = min(self._affordable(_AT_ONCE), _MOST_RIVALS)
            solved = list(dict.fromkeys([*like[:most], *rivals[:most]]))
            for rival in solved:
                logs = np.append(solution.logs[:slot], self._guess(rival, index, solution, slot))
                causes = (*held, self.causes.cause(rival))
                found = self._descend(causes, logs, stages[:, slot + 1] + left, free=1)
                size = np.expm1(found.logs[-1])
                chord = self.whiten(found.change[..., None])[:, 0] - stages[:, slot]
                if abs(size) > 10 * _NUDGE and chord @ chord > 0:
                    length = size / (1 + abs(size) / _LONGEST_CHORD)
                    elasticity = np.linalg.norm(found.slopes) / np.linalg.norm(chord) * abs(size)
                    effects[:, rival] = chord / length
                    curves[:, rival] = length, size, np.clip(elasticity / (1 + size), 0.01, 3.0)
            # Those too many to solve are taken to bend as this one does.
            rest = np.setdiff1d(like, solved)
            tangents = self.causes.effects[:, np.append(index, rest)]
            norms = np.linalg.norm(tangents, axis=0)
            turns = (tangents / norms)[:, 1:] - (tangents / norms)[:, :1]
            effects[:, rest] = effects[:, [index]] + turns * np.linalg.norm(effects[:, index])
            curves[:, rest] = curves[:, [index]]
            curves[1, rest] = np.maximum(curves[1, index] * norms[0] / norms[1:], -0.9)
        return replace(self.causes, effects=effects, curves=curves)

    def _guess(self, rival: int, index: int, solution: Solution, slot: int) -> float:
        """The size at which `rival` starts out as strong as the solved loss."""
        own, other = self.causes.strengths[[index, rival]]
        return float(np.log1p(max(np.expm1(solution.logs[slot]) * own / (other + 1e-300), -0.9)))

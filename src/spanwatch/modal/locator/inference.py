"""Explain the change between paired surveys: whiten, search, solve what is large, search again."""

from dataclasses import dataclass, replace

import numpy as np

from spanwatch.core.arrays import Booleans, Floats, Integers
from spanwatch.modal.locator.causes import Cause, Kind, modelless_backgrounds, no_candidates
from spanwatch.modal.locator.model import Model
from spanwatch.modal.locator.noise import Given, NoiseModel, Patterns, noise_model
from spanwatch.modal.locator.posterior import Posterior, posterior
from spanwatch.modal.locator.search import Problem, weigh
from spanwatch.modal.locator.solving import Solution, Solver
from spanwatch.modal.pairing import PairedModes

_MODE_ERROR = 0.015  # Of the size of each mode's own change.
_BENT_ERROR = 0.015  # Of the part of a change that is not linear, which the fit says less about.
_HARMLESS = 8.0  # A χ² too small to pass for a further site.
_LINEAR_CHANGE = 0.05  # Of a unit-rms shape.
_HINT = 0.05  # The probability of a local cause that is worth a second look.
_MOST_ROUNDS = 3
_WORTH = 2.0  # The gain in ln posterior that is worth another round.
# The shares of a change's χ² that the tangents may miss: unseen, and still pointing the right way.
_STRAIGHT, _BENT = 0.001, 0.05


@dataclass(frozen=True)
class Explanation:
    """The posterior over what caused a change, and the noise under which it holds.

    `unsolved` is the first posterior, which allows for no errors in solving a loss.
    `solved` (modes, sensors + 1) is the change that the likeliest losses make. `reproduced` marks
    the modes after that those losses account for, and that the intact model does not.
    """

    posterior: Posterior
    unsolved: Posterior
    noise: NoiseModel
    solved: Floats
    reproduced: Booleans


def observed_change(paired: PairedModes) -> Floats:
    """(modes, sensors + 1): the change of each unit-rms shape and, last, of ln frequency."""
    shapes = (paired.shapes_after - paired.shapes_before).T
    return np.column_stack([shapes, np.nan_to_num(paired.frequency_changes)])


def common_shift(paired: PairedModes, solved: Floats | None = None) -> float | None:
    """The mean change of ln frequency, less any that is `solved`; None without frequencies."""
    changes = paired.frequency_changes - (0.0 if solved is None else solved[:, -1])
    return None if np.isnan(changes).all() else float(np.nanmean(changes))


def explain_without_model(paired: PairedModes, given: Given) -> Explanation:
    """Weigh the causes of the change, none of which is local."""
    change = observed_change(paired)
    noise = noise_model(paired, given, change)
    white = noise.whiten(change[..., None])[:, 0]
    problem = Problem(white, no_candidates(len(white)), noise.trust)
    found = posterior(weigh(problem, modelless_backgrounds(noise, noise.whiten)))
    return Explanation(found, found, noise, 0 * change, np.zeros(len(change), np.bool_))


def explain(model: Model, given: Given) -> Explanation:
    """Weigh the causes of the change.

    A first answer with a loss can sharpen three things, and the search then runs again: noise that
    was estimated from the change, effects too large to be linear, and the ends of a long zone.
    """
    change = observed_change(model.paired)
    trial = _Trial(model, noise_model(model.paired, given, change))
    found = first = trial.weigh(trial.problem)
    solution = None
    estimated = trial.noise.stated.shape_source == "estimated"
    for _ in range(_MOST_ROUNDS):
        solver, better = trial.solver, trial.solve(found, solution)
        if better is None or better is solution:
            break
        solution, (signal, missed) = better, solver.bend(better)
        straight = missed < _STRAIGHT * signal + 0.1
        if straight and not estimated and not model.refines(solution.causes):
            break
        noise = noise_model(model.paired, given, change - solution.change)
        doubts = solver.doubts(solution, noise.stated.frequency / np.sqrt(len(model.paired.before)))
        suspects, bend = (*trial.suspects, *solution.causes), min(missed / (signal + 1e-9), 1.0)
        trial = _Trial(model, noise, _Earlier(solution.change, suspects, doubts, bend))
        causes = trial.problem.candidates
        if not straight:
            causes = trial.solver.chords(solution)
        found = trial.weigh(replace(trial.problem, candidates=causes))
    if solution is None:
        return Explanation(found, first, trial.noise, 0 * change, np.zeros(len(change), np.bool_))
    intact = trial.solver.changes(solution.causes, 0 * solution.logs[None])[..., 0]
    left, before = (np.linalg.norm(change - each, axis=1) for each in (solution.change, intact))
    return Explanation(found, first, trial.noise, solution.change, left < before / 2)


@dataclass(frozen=True)
class _Earlier:
    """What the rounds so far have solved. `bend` is the share of it that the tangents missed."""

    change: Floats
    suspects: tuple[Cause, ...]
    doubts: Floats
    bend: float


class _Trial:
    """The change and its candidate causes, whitened by the noise and by the model's errors."""

    def __init__(self, model: Model, noise: NoiseModel, earlier: _Earlier | None = None) -> None:
        change = observed_change(model.paired)[..., None]
        self.model, self.noise, self.suspects = model, noise, earlier.suspects if earlier else ()
        self.large = bool(np.abs(change[:, :-1]).max() > _LINEAR_CHANGE)
        white, bend = noise.whiten(change)[:, 0], earlier.bend if earlier else 0.0
        error = model.error**2 + model.fit.excess**2 + _BENT_ERROR**2 * bend
        inflation = error * max(float(white @ white) - len(white), 0.0)
        # How strongly a mode answers depends on its gaps to the others, which the fit gets nearly.
        answers = _MODE_ERROR * change * np.eye(len(change))[:, None]
        answers[:, -1] = 0.0
        shift = common_shift(model.paired, earlier.change if earlier else None)
        doubts = [answers, model.doubts(abs(shift or 0.0))]
        if earlier:
            doubts.append(earlier.doubts)
            # The model cannot be much further off than what the solution leaves unexplained.
            left = white - noise.whiten(earlier.change[..., None])[:, 0]
            inflation = min(inflation, float(left @ left) / _HARMLESS)
        self._scale = 1 / np.sqrt(1 + inflation)
        patterns = noise.whiten(np.concatenate(doubts, axis=2), self._scale)
        self._doubts = Patterns(*np.linalg.svd(patterns, full_matrices=False)[:2])
        causes = model.candidates(self.whiten, self.suspects)
        self.problem = Problem(self.whiten(change)[:, 0], causes, noise.trust)
        self.solver = Solver(model, self.whiten, self.problem)

    def whiten(self, changes: Floats) -> Floats:
        white = self.noise.whiten(changes, self._scale)
        self._doubts.apply(white, -0.5)
        return white

    def weigh(self, problem: Problem) -> Posterior:
        backgrounds = modelless_backgrounds(self.noise, self.whiten)
        return posterior(weigh(problem, backgrounds + self.model.backgrounds(self.whiten)))

    def solve(self, found: Posterior, known: Solution | None) -> Solution | None:
        """The losses that fit best. `known`, or None, if `found` suggests no others."""
        solver, (members, sizes) = self.solver, _likeliest(found)
        estimated = self.noise.stated.shape_source == "estimated"
        if known is None and estimated and found.weights.sum() < 0.5:
            # A change inflates the noise that is estimated from it, and so can hide itself.
            closest, size, share = _closest(self.problem)
            if self.large or share > 0.6:
                members, sizes = closest, size
        strengths = np.abs(sizes) * found.causes.strengths[members]
        sized = {
            found.causes.cause(members[i]): float(found.causes.flexibility(members[i], sizes[i]))
            for i in np.argsort(-strengths)
        }
        losses = tuple(cause for cause in sized if cause.kind <= Kind.BENDING)
        if known is not None and set(losses) in (set(), set(known.causes)):
            return known

        options = []
        if losses:
            logs = np.log1p(np.clip([sized.pop(cause) for cause in losses], -0.9, 1e3))
            options.append(solver.fit(losses, logs, tuple(sized.items())))
        if known is not None:
            again = solver.fit(known.causes, known.logs, known.others)
            return options[0] if solver.cost(options[0]) < solver.cost(again) - _WORTH else known
        if self.large and self._far_from_linear(options):
            options.append(solver.severe())
        return min(options, key=solver.cost, default=None)

    def _far_from_linear(self, options: list[Solution]) -> bool:
        """Whether the linear search may have been led astray."""
        if not options:
            return self.problem.beyond_noise(float(self.problem.change @ self.problem.change))
        signal, missed = self.solver.bend(options[0])
        return missed > _BENT * signal or not self.solver.explains(options[0])


def _likeliest(found: Posterior) -> tuple[Integers, Floats]:
    """The causes of the best explanation that has any, unless they are all but ruled out."""
    if found.weights.sum() < _HINT:
        return np.empty(0, np.int64), np.empty(0)
    present = found.members[0] >= 0
    return found.members[0, present], found.sizes[0, present]


def _closest(problem: Problem) -> tuple[Integers, Floats, float]:
    """The one cause that fits best by plain least squares, its size, and the share it explains."""
    causes = problem.candidates
    pulls, squares = problem.change @ causes.effects, causes.strengths**2 + 1e-3
    gains = pulls**2 / squares
    best = np.array([gains.argmax()])
    return best, pulls[best] / squares[best], gains.max() / (problem.change @ problem.change + 1e-9)

"""A yardstick for the locator: an observer who is told the true structure and its noise.

It is told that one member at most has a loss, and the exact change that the study's loss would make
in each. It is not told the loss's size or the temperature. It names the likeliest member, at the
threshold that gives an intact structure a site once in a hundred. It shares no code with `locate`.
"""

import numpy as np
from scipy import linalg

from spanwatch.simulate.structures import as_erected

FALSE_ALARMS = 0.01
STRUCTURES = 8


class IdealObserver:
    """For the first loss of some `conditions`, on several structures as they may be erected."""

    def __init__(self, conditions, rng):
        self.conditions, self.seed = conditions, rng.integers(2**32)
        model = conditions.structure
        erected = (as_erected(model, conditions.spread, seed=rng) for _ in range(STRUCTURES))
        self.states = [self._states(each) for each in erected]

    def _states(self, structure):
        """The ln frequencies and shapes, intact and then with the loss in each member."""
        members = np.array([each.toarray() for each in structure.members.values()])
        mass, lowest = structure.mass.toarray(), (0, self.conditions.modes - 1)
        lost = [0 * mass, *(self.conditions.losses[0] * members)]
        solved = [linalg.eigh(members.sum(0) - each, mass, subset_by_index=lowest) for each in lost]
        eigenvalues, shapes = map(np.array, zip(*solved, strict=True))
        return np.log(eigenvalues) / 2, shapes * np.sign((shapes * shapes[0]).sum(1, keepdims=True))

    def _effects(self, logs, shapes):
        """(members, observations): each loss's change, in units of the noise of two surveys."""
        c = self.conditions
        shapes = shapes / np.sqrt((shapes**2).mean(axis=1, keepdims=True))
        moved = (shapes[1:] - shapes[0]).reshape(len(shapes) - 1, -1) / (np.sqrt(2) * c.noise)
        timing = 2 * c.frequency_noise**2 * np.eye(c.modes) + c.temperature**2 / 3
        shifted = np.linalg.solve(np.linalg.cholesky(timing), (logs[1:] - logs[0]).T)
        return np.hstack([moved, shifted.T])

    def misses(self, sensors, draws=100):
        """The share of losses not named, from `draws` of each member in each structure."""
        rng, missed = np.random.default_rng(self.seed), []
        for logs, shapes in self.states:
            effects = self._effects(logs, shapes[:, sensors])
            gram, truth = effects @ effects.T, np.tile(np.arange(len(effects)), draws)
            noise = rng.normal(size=(len(truth), effects.shape[1])) @ effects.T
            # The ln odds of each member, whose loss has a half-normal size.
            pulls, squares = np.maximum([noise, noise + gram[truth]], 0.0), np.diag(gram)
            intact, damaged = (pulls**2 / (1 + squares) - np.log1p(squares)) / 2
            threshold = np.quantile(intact.max(axis=1), 1 - FALSE_ALARMS)
            missed.append((damaged.argmax(axis=1) != truth) | (damaged.max(axis=1) < threshold))
        return np.mean(missed)

    def best_layout(self, starts, places):
        """Exchange one sensor at a time while that helps, from each of `starts`."""

        def misses(layout):
            return self.misses(layout, 15)

        found = []
        for start in starts:
            best, last = list(start), None
            while best != last:
                last = best
                for slot in range(len(best)):
                    others = [[*best[:slot], p, *best[slot + 1 :]] for p in places if p not in best]
                    best = min([best, *others], key=misses)
            found.append(best)
        return min(found, key=self.misses)

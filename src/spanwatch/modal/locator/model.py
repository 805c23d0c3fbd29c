"""What the locator asks of a fitted model, be it a beam or a structure of members."""

from collections.abc import Sequence
from typing import Protocol

from spanwatch.core.arrays import Floats
from spanwatch.modal.locator.causes import Background, Candidates, Cause, Whiten
from spanwatch.modal.locator.findings import Evidence, MemberEvidence, ModelFit, Sites
from spanwatch.modal.locator.posterior import Posterior
from spanwatch.modal.models.fitting import Fit
from spanwatch.modal.models.reduction import Part
from spanwatch.modal.pairing import PairedModes


class Model(Protocol):
    """A `fit` to those of the `paired` modes that it has, and the causes that it can tell of.

    `error` is the share of a change by which it may be wrong: without it, low noise invents sites.
    `strain_error` is that of a mode's strain at any one place.
    """

    fit: Fit
    paired: PairedModes
    error: float
    strain_error: float

    def candidates(self, whiten: Whiten, suspects: Sequence[Cause]) -> Candidates:
        """Every local cause."""

    def refines(self, suspects: Sequence[Cause]) -> bool:
        """Whether there are finer candidates around these."""

    def beside(self, cause: Cause) -> list[Cause]:
        """The next candidates, if the truth may lie between them and this one."""

    def part(self, cause: Cause) -> Part:
        """What a loss weakens."""

    def backgrounds(self, whiten: Whiten) -> list[Background]:
        """The changes of the structure that are not local."""

    def doubts(self, shift: float) -> Floats:
        """(modes, sensors + 1, ·): errors that come with a common `shift` of the frequencies."""

    def place(self, cause: Cause) -> str:
        """Where a cause is, as in "near 8.2 m"."""

    def sensor(self, index: int) -> str:
        """What a paired sensor is called, as in "8.2 m"."""

    def sites(self, found: Posterior) -> Sites:
        """The damage, the largest first."""

    def evidence(self, found: Posterior) -> Evidence | MemberEvidence:
        """The probability of damage everywhere."""

    def summary(self) -> ModelFit:
        """The fit, for the user."""

"""`locate`: whether a structure changed between two modal surveys, and where and by how much."""

from dataclasses import dataclass, replace

import numpy as np

from spanwatch.core.arrays import Floats, Integers, as_floats
from spanwatch.core.errors import InputError
from spanwatch.modal.locator.beam_causes import BeamModel
from spanwatch.modal.locator.findings import Location, Noise
from spanwatch.modal.locator.inference import (
    Explanation,
    common_shift,
    explain,
    explain_without_model,
    observed_change,
)
from spanwatch.modal.locator.members import MemberModel
from spanwatch.modal.locator.model import Model
from spanwatch.modal.locator.noise import Given, noise_model
from spanwatch.modal.locator.verdict import judge
from spanwatch.modal.models.beam import require_on_beam, support_positions
from spanwatch.modal.models.beam_family import BeamFamily, unlike_a_beam
from spanwatch.modal.models.fitting import fit_model, strays
from spanwatch.modal.models.structure import MemberFamily, Structure, require_structure
from spanwatch.modal.pairing import PairedModes, Pairing, Surveys, listed
from spanwatch.modal.paper.fingerprints import NO_RANKING, rank_paired

_UNLIKE_THE_STRUCTURE = (
    "The model does not vibrate like the survey before: check its supports, and that row i of the "
    "survey was read at its sensor i."
)


def locate(
    before: Surveys,
    after: Surveys,
    spans: object = None,
    *,
    model: Structure | None = None,
    shape_noise: object = None,
    frequency_noise: object = None,
    temperature_shift: float = 0.05,
) -> Location:
    """Compare two modal surveys of a beam, or of any structure that has a model.

    The model is fitted to `before`. The change of the shapes and ln frequencies, whitened by the
    noise, is r = Aθ + background + noise, where A is the model's answer to θ = loss / (1 − loss)
    in each member or zone. Bayes' rule weighs no change, up to five losses, and what only
    resembles damage: drift, changed supports, stiffening, added mass, a sensor's gain and mixed
    modes. Where the answer is not linear, the damaged model is solved.

    Parameters
    ----------
    before, after : Survey or sequence of Survey
        One survey of each state, or its repeats.
    spans : float or sequence of float, optional
        Metres, from position 0. The model is then a continuous Timoshenko beam.
    model : Structure, optional
        Row i of a survey is read at ``model.sensors[i]``. With neither `spans` nor `model`, the
        verdict is "no change" or "changed", and no site is named.
    shape_noise : float or array_like, optional
        One survey's standard deviation as a share of the mode's rms: a number, one for each mode
        of `before`, or covariances (modes, sensors, sensors). Noise that is not given comes from
        the repeats, or else is estimated cautiously.
    frequency_noise : float or array_like, optional
        Likewise, as a share of the frequency.
    temperature_shift : float
        A shift of all frequencies by more than this share is a change.

    Returns
    -------
    Location

    Examples
    --------
    >>> building = sw.modal.Structure.shear_building([1.0] * 6, 900.0)
    >>> surveys = building.survey(), building.damaged("storey 3", 0.2).survey()
    >>> sw.locate(*surveys, model=building, shape_noise=0.01).summary
    'Local damage: 20% of the stiffness lost in storey 3.'
    """
    allowance = float(as_floats(temperature_shift, "temperature_shift", ndim=0))
    if not 0 <= allowance < 1:
        raise InputError(f"temperature_shift is a share from 0 to 1; got {temperature_shift}")
    pairing = Pairing(before, after, " m" if model is None else "")
    if model is not None:
        _require_fitting(require_structure(model), spans, pairing)
    supports = None if spans is None else support_positions(spans)
    given = Given(shape_noise, frequency_noise)
    analysis = _analyse_best_pairs(pairing, supports if model is None else model, given)
    paired, fitted, found = analysis.paired, analysis.model, analysis.explanation.posterior

    judgement = judge(analysis.explanation, paired, fitted, allowance)
    if judgement.verdict == "no change" and fitted is not None and fitted.fit.modes.min() < 0:
        # The modes that the model lacks cannot place a change, but they can show one.
        judgement = judge(explain_without_model(paired, given), paired, None, allowance)

    shift = common_shift(paired)
    return Location(
        verdict=judgement.verdict,
        summary=judgement.summary,
        sites=judgement.sites,
        probabilities=judgement.probabilities,
        frequency_shift=None if shift is None else float(np.expm1(shift)),
        noise=analysis.noise,
        ranking=rank_paired(paired, spans) if model is None else NO_RANKING,
        paired=paired,
        supports=supports,
        model=None if fitted is None else fitted.summary(),
        notes=(
            *paired.notes,
            *_model_notes(analysis, supports, model),
            *_noise_notes(analysis.noise),
            *judgement.notes,
        ),
        evidence=None if fitted is None else fitted.evidence(found),
    )


def _require_fitting(model: Structure, spans: object, pairing: Pairing) -> None:
    if spans is not None:
        raise InputError("give spans or a model, not both")
    if (rows := len(pairing.surveys[0].positions)) != len(model.sensors):
        raise InputError(
            f"the survey before has {rows} rows and the model {len(model.sensors)} sensors: "
            "each sensor needs a row, with missing values if it was not read"
        )


@dataclass(frozen=True)
class _Analysis:
    paired: PairedModes
    noise: Noise
    model: Model | None
    explanation: Explanation


def _analyse_best_pairs(
    pairing: Pairing, subject: Floats | Structure | None, given: Given
) -> _Analysis:
    """Modes too unlike to pair are paired after all, if a loss turns the one into the other."""
    columns = pairing.firm if subject is None else np.hstack([pairing.firm, pairing.loose])
    analysis = _analyse(pairing, columns, subject, given)
    trusted = pairing.firm[0]
    if analysis.model is not None:
        trusted = np.append(trusted, analysis.model.paired.modes[analysis.explanation.reproduced])
    kept = np.intersect1d(analysis.paired.modes, trusted)
    if len(kept) == len(analysis.paired.modes):
        return analysis
    return _analyse(pairing, columns[:, np.isin(columns[0], kept)], subject, given)


def _analyse(
    pairing: Pairing, columns: Integers, subject: Floats | Structure | None, given: Given
) -> _Analysis:
    """`subject` is a structure, or the supports of a beam."""
    paired = pairing.paired(columns)
    noise = noise_model(paired, given, observed_change(paired)).stated
    model = None if subject is None else _fitted(paired, subject, noise)
    if model is None:
        return _Analysis(paired, noise, None, explain_without_model(paired, given))
    if (astray := paired.modes[strays(model.fit, paired)]).size:
        return _analyse(pairing, columns[:, ~np.isin(columns[0], astray)], subject, given)
    explanation, levels = explain(model, given), noise.shape.copy()
    levels[model.fit.modes >= 0] = explanation.noise.stated.shape
    return _Analysis(paired, replace(noise, shape=levels), model, explanation)


def _fitted(paired: PairedModes, subject: Floats | Structure, noise: Noise) -> Model | None:
    if isinstance(subject, Structure):
        members = MemberFamily(subject, subject.sensors[paired.sensors], len(paired.modes))
        fit = fit_model(members, paired, noise)
        return MemberModel(members, fit, paired.only(fit.modes >= 0)) if fit else None
    require_on_beam(paired.positions, subject)
    beams = BeamFamily(subject, paired)
    fit = fit_model(beams, paired, noise)
    return BeamModel(beams, fit, paired.only(fit.modes >= 0)) if fit else None


def _model_notes(analysis: _Analysis, supports: Floats | None, model: object) -> list[str]:
    if analysis.model is not None:
        unlike = listed(analysis.paired.modes[analysis.model.fit.modes < 0] + 1)
        why = "unlike any of the model's" + (", or too close to one not measured" if model else "")
        backwards = ", ".join(map(analysis.model.sensor, analysis.model.fit.backwards))
        notes = {
            f"Modes {why}, not used to place": unlike,
            "Sensors that point against the model's direction, read with the other sign": backwards,
        }
        return [f"{what}: {which}." for what, which in notes.items() if which]
    if supports is not None:
        return [f"{unlike_a_beam(supports)} No site is named."]
    if model is not None:
        return [f"{_UNLIKE_THE_STRUCTURE} No site is named."]
    return ["Without spans or a model no site is named. The ranking peaks somewhere in any case."]


def _noise_notes(noise: Noise) -> list[str]:
    notes = []
    if noise.shape_source == "estimated":
        ends = (f"{100 * level:.2g}%" for level in (noise.shape.min(), noise.shape.max()))
        levels = " to ".join(dict.fromkeys(ends))
        notes.append(
            f"Shape noise was estimated from the change itself, as {levels} of a mode's rms. "
            "Repeated surveys, or the true noise, would show smaller damage."
        )
    if noise.frequency_source == "default":
        notes.append(f"Frequency noise was taken as {np.nanmax(noise.frequency):.1%}.")
    if noise.frequency_source == "absent":
        notes.append("Without frequencies, a uniform loss of stiffness cannot be seen.")
    return notes

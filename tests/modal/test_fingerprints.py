import json

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

import spanwatch as sw
from spanwatch.modal import cmsd, fuse, mfc, rank_elements, refine, two_stage, ulscd
from spanwatch.simulate.beam import SISHUI_SPANS, measured, sishui_beam

BEAM = sishui_beam()


def surveyed(loss):
    return BEAM.damaged(7.25, loss).damaged(24.75, loss).damaged(42.75, loss).survey(BEAM.nodes)


def test_noise_free_posteriors():
    ranking = rank_elements(surveyed(0), surveyed(0.05), SISHUI_SPANS)
    np.testing.assert_allclose(ranking.posterior[[14, 49, 85]], [0.360, 0.218, 0.361], atol=0.005)
    assert list(ranking.fingerprints) == ["MFC", "CMSD 1", "CMSD 2", "CMSD 3", "ULSCD"]


def test_fingerprints_follow_their_formulas():
    x, hertz = np.linspace(0, 4, 9), np.array([[2.0, 7.0], [1.9, 6.8]])
    raw = np.random.default_rng(0).normal(size=(2, 9, 2))
    before, after = raw / np.sqrt(np.trapezoid(raw**2, x, axis=1))[:, None]
    first, second = (
        s / (2 * np.pi * f) ** 2 @ s.T for s, f in zip((before, after), hertz, strict=True)
    )
    change = second - first
    for found, of in [
        (cmsd(x, *raw), after - before),
        (mfc(x, *raw, hertz), np.abs(change).max(axis=0)),
        (ulscd(x, *raw, hertz), change.sum(axis=1)),
    ]:
        np.testing.assert_allclose(found[1:-1], np.abs(np.diff(of, 2, axis=0)) / 0.25)


def test_curvature_is_exact_for_a_parabola_on_uneven_nodes():
    x = np.array([0, 0.3, 1, 1.2, 2.9, 4])
    np.testing.assert_allclose(cmsd(x, x, x**2)[1:-1], 2 / np.sqrt(np.trapezoid(x**4, x)))


def test_refinement_is_the_natural_spline_through_the_supports():
    nodes = np.linspace(0, 10, 41)
    spline = CubicSpline([0, 1, 3.5, 5, 9, 10], [0, 1, 2, 0, -1, 0], bc_type="natural")
    found = refine([1, 3.5, 9], [1, 2, -1], nodes, supports=[0, 5, 10])
    np.testing.assert_allclose(found[:, 0], spline(nodes), atol=1e-12)


def test_fusion_multiplies_sources_and_prior():
    sources = [[1, 1, 2], [30, 10, 0]]
    np.testing.assert_allclose(fuse(sources), [0.75, 0.25, 0], atol=1e-9)
    np.testing.assert_allclose(fuse(sources, prior=[1, 3, 1]), [0.5, 0.5, 0], atol=1e-9)
    with pytest.raises(sw.InputError, match="prior must be 3 weights"):
        fuse(sources, prior=[1, 1])


def two_stage_at(noise, loss):
    levels = {"shape_noise": noise, "frequency_noise": noise}
    before, after = (
        measured(surveyed(0), seed=1, **levels),
        measured(surveyed(loss), seed=2, **levels),
    )
    return two_stage(before, after, SISHUI_SPANS, samples=15, **levels)


@pytest.mark.parametrize("loss", [0.05, 0.15])
def test_two_stages_find_and_grade_the_papers_damage(loss):
    found = two_stage_at(1e-5, loss)
    assert (found.positions.tolist(), found.loss) == ([7.25, 24.75, 42.75], loss)
    assert found.accuracy > 0.9
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["kept"] == list(found.kept)


def test_two_stages_admit_to_guessing_under_real_noise():
    assert two_stage_at(0.02, 0.1).accuracy < 0.5

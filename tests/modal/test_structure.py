import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, sparse

import spanwatch as sw
from benchmarks.ideal_observer import IdealObserver
from benchmarks.structure_speed import net
from benchmarks.structure_trials import MODELS, Conditions, draw, listed, named_alone, run
from spanwatch import report
from spanwatch.modal import Structure, assess_sensors, place_sensors, real_shapes
from spanwatch.modal.models.assembly import vibrate
from spanwatch.modal.models.reduction import Part, Reduction
from spanwatch.modal.models.sensitivity import Sensitivity
from spanwatch.modal.models.structure import MemberFamily
from spanwatch.simulate.beam import measured
from spanwatch.simulate.structures import as_erected, frame, truss

NOISE = {"shape_noise": 0.01, "frequency_noise": 0.003}
TRUSS, BUILDING = MODELS["truss"], MODELS["building"]
SPRING = np.array([[1.0, -1.0], [-1.0, 1.0]])


def trials(conditions, count=4):
    return [run(conditions, rng) for rng in np.random.default_rng(5).spawn(count)]


def surveys(intact, damaged, **noise):
    return [measured(each.survey(), seed=i, **noise) for i, each in enumerate((intact, damaged))]


def exact_eigenvalues(model):
    return linalg.eigvalsh(sum(model.members.values()).toarray(), model.mass.toarray())


def test_a_uniform_building_has_the_textbook_modes():
    survey, odd = Structure.shear_building(2.0, [18.0] * 7).survey(3), np.array([1, 3, 5])
    np.testing.assert_allclose(survey.frequencies, 3 / np.pi * np.sin(odd * np.pi / 30))
    exact = real_shapes(np.sin(np.outer(np.arange(1, 8), odd) * np.pi / 15))
    np.testing.assert_allclose(np.abs(real_shapes(survey.shapes)), np.abs(exact), atol=1e-6)


@pytest.mark.parametrize("name", MODELS)
def test_the_modes_are_those_of_a_dense_solver(name):
    found = (2 * np.pi * MODELS[name].survey().frequencies) ** 2
    np.testing.assert_allclose(found, exact_eigenvalues(MODELS[name])[:4], rtol=1e-7)


@pytest.mark.parametrize(
    "form", [np.array, np.ndarray.tolist, sparse.csr_matrix, sparse.csc_array, sparse.lil_array]
)
def test_any_matrix_gives_the_same_structure(form):
    members = {name: form(matrix.toarray()) for name, matrix in TRUSS.members.items()}
    again = pickle.loads(
        pickle.dumps(Structure(form(TRUSS.mass.toarray()), members, TRUSS.sensors))
    )
    np.testing.assert_allclose(again.survey().shapes, TRUSS.survey().shapes, atol=1e-9)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    name=st.sampled_from(list(MODELS)),
    members=st.sets(st.integers(0, 9), min_size=1, max_size=2),
    loss=st.floats(0.01, 0.999),
)
def test_the_small_eigenproblem_meets_the_whole_one(name, members, loss):
    model = damaged = MODELS[name]
    family = MemberFamily(model, model.sensors, 4)
    of = Sensitivity(vibrate(family.nominal, 4), family.reader, np.arange(4), np.ones(4))
    rows = [np.flatnonzero(family.owners == member) for member in members]
    reduction = Reduction(of, [Part(each, np.ones(len(each))) for each in rows])
    for member in members:
        damaged = damaged.damaged(model.names[member], loss)
    found = reduction.modes(np.full((1, len(members)), loss / (1 - loss)), 4)[0][0]
    np.testing.assert_allclose(found, exact_eigenvalues(damaged)[:4], rtol=2e-3)


@pytest.mark.parametrize(
    "conditions",
    [
        Conditions("building", (0.2,)),
        Conditions("building", (0.2,), stated=False),
        Conditions("building", (0.2,), frequencies=False),
        Conditions("building", (0.2,), spread=0.4),
        Conditions("building", (0.99,)),
        Conditions("building", (0.9, 0.8)),
        Conditions("building", (0.8, 0.3)),
        Conditions("truss", (0.3,), noise=0.0, frequency_noise=0.0),
        Conditions("truss", (0.5,), stated=False, repeats=3),
        Conditions("truss", (0.8,)),
        Conditions("crossed truss", (0.8,)),
        Conditions("frame", (0.8,)),
    ],
)
def test_damaged_members_are_named_alone_and_sized(conditions):
    for found, truth in trials(conditions):
        assert {site.member: site.loss for site in found.sites} == pytest.approx(truth, abs=0.1)


def test_the_result_has_ranges_and_evidence_and_is_plain_data():
    found = sw.locate(*surveys(TRUSS, TRUSS.damaged("B2-T3", 0.3), **NOISE), model=TRUSS, **NOISE)
    (site,) = found.sites
    assert 0.2 < site.loss_range[0] < 0.3 < site.loss_range[1] < 0.4
    assert (site.member, site.alike, site.probability) == ("B2-T3", (), pytest.approx(1, abs=0.01))
    assert found.evidence.members[found.evidence.probability.argmax()] == "B2-T3"
    plain = json.loads(json.dumps(pickle.loads(pickle.dumps(found)).to_dict(), allow_nan=False))
    assert (plain["sites"][0]["member"], plain["ranking"]["peaks"]) == ("B2-T3", [])


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("stated", [True, False])
def test_an_intact_structure_shows_no_change(name, stated):
    results = trials(Conditions(name, (), stated=stated))
    assert {found.verdict for found, _ in results} == {"no change"}


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        (BUILDING.damaged("storey 4", -0.5), "stiffening in storey 4"),
        (BUILDING.scaled(0.7), "fell by 16"),
        (BUILDING.scaled(1 + 0.1 * np.cos(2.0 * np.arange(10))), "many members"),
        (Structure(np.diag([2e5] * 6 + [2.4e5] + [2e5] * 3), BUILDING.members), "added at floor 7"),
    ],
)
def test_what_is_not_damage_is_not_called_damage(changed, words):
    found = sw.locate(*surveys(BUILDING, changed), model=BUILDING, shape_noise=0.001)
    assert (found.verdict, found.sites) == ("changed", ())
    assert words in found.summary


def test_members_that_act_as_one_are_both_named():
    members = BUILDING.members
    members["east wall"] = members["west wall"] = members.pop("storey 3") / 2
    model = Structure(BUILDING.mass, members)
    found = sw.locate(*surveys(model, model.damaged("west wall", 0.6)), model=model, **NOISE)
    (site,) = found.sites
    assert {site.member, *site.alike} == {"east wall", "west wall"}
    assert site.loss == pytest.approx(0.6, abs=0.03)
    assert 0.45 < site.probability < 0.6
    assert "east wall" in found.summary
    assert assess_sensors(model).alike == {"east wall": ("west wall",), "west wall": ("east wall",)}


def test_equal_modes_of_a_symmetric_tower_are_no_obstacle():
    conditions = Conditions("tower", (0.8,))
    for rng in np.random.default_rng(5).spawn(3):
        before, after, truth = draw(conditions, rng, ["A1-A2", "B2-C3"])
        assert named_alone(sw.locate(before, after, model=MODELS["tower"], **NOISE), truth)


def test_a_mode_whose_twin_was_not_measured_is_set_aside():
    # The fourth and fifth modes of this net are equal, and a slight loss blends them.
    model = net(40, 40)
    model = model.with_sensors(np.random.default_rng(0).choice(model.sensors, 40, replace=False))
    results = trials(Conditions(model, (0.5,), noise=1e-4, frequency_noise=1e-4), 3)
    for found, truth in results:
        assert listed(found, truth)
        assert found.model.modes[found.model.modes >= 0].tolist() == [0, 1, 2]
    assert any("too close to one not measured" in found.notes[0] for found, _ in results)


def test_row_i_is_read_at_sensor_i_whatever_the_positions():
    model = TRUSS.with_sensors(np.random.default_rng(0).permutation(TRUSS.sensors))
    before, after = (
        sw.Survey(model.sensors, each.frequencies, each.shapes)
        for each in surveys(model, model.damaged("B2-T3", 0.3))
    )
    assert named_alone(sw.locate(before, after, model=model, **NOISE), {"B2-T3"})
    shuffled = sw.locate(before, after, model=TRUSS, **NOISE)
    assert (shuffled.verdict, shuffled.model) == ("changed", None)
    assert "row i" in shuffled.notes[0]


def test_a_dead_sensor_and_unmeasured_modes_are_left_out():
    before, after = (
        sw.Survey(None, each.frequencies[[1, 4, 6]], each.shapes[:, [1, 4, 6]] * dead)
        for dead in [np.where(np.arange(15) == 4, np.nan, 1.0)[:, None]]
        for each in (TRUSS.survey(7), TRUSS.damaged("B2-T3", 0.3).survey(7))
    )
    found = sw.locate(before, after, model=TRUSS, shape_noise=0.003)
    assert named_alone(found, {"B2-T3"})
    assert found.model.modes.tolist() == [1, 4, 6]


def picked(structure, modes, seed, signs=1.0):
    exact = structure.survey(max(modes) + 1)
    chosen = sw.Survey(None, exact.frequencies[modes], (exact.shapes[:, modes].T * signs).T)
    return measured(chosen, seed=seed, **NOISE)


@pytest.mark.parametrize(
    ("first", "second"), [([0, 1, 2, 3, 4], [0, 1, 3, 5]), ([0, 1, 3], [0, 2, 3])]
)
def test_surveys_that_each_missed_another_mode_do_not_pair_the_two_left(first, second):
    for rng in np.random.default_rng(3).spawn(6):
        real = as_erected(TRUSS, seed=rng)
        found = sw.locate(picked(real, first, 1), picked(real, second, 2), model=TRUSS, **NOISE)
        assert found.verdict == "no change"
        assert [first[column] for column in found.paired.modes] == sorted({*first} & {*second})


@pytest.mark.parametrize("backwards", [[0], [3], [7, 8, 9, 10]])
def test_sensors_mounted_backwards_are_read_with_the_other_sign(backwards):
    real, signs = as_erected(TRUSS, seed=0), np.where(np.isin(range(15), backwards), -1, 1)
    states = real, real.damaged("B2-T3", 0.3)
    pair = [picked(each, [0, 1, 2, 3], seed, signs) for seed, each in enumerate(states)]
    found = sw.locate(*pair, model=TRUSS, **NOISE)
    assert named_alone(found, {"B2-T3"})
    labels = ", ".join(TRUSS.labels[each] for each in TRUSS.sensors[backwards])
    assert found.notes[0].endswith(f"with the other sign: {labels}.")


@pytest.mark.parametrize("penalty", [1e20, 1e30])
def test_a_support_may_be_a_penalty_spring(penalty):
    members = Structure.shear_building(2e5, [penalty] + [4e8] * 6).members
    model = Structure(2e5 * np.eye(7), members, range(1, 7))
    fixed = Structure.shear_building(2e5, [4e8] * 6)
    np.testing.assert_allclose(model.survey().frequencies, fixed.survey().frequencies)
    found = sw.locate(*surveys(fixed, fixed.damaged("storey 3", 0.2)), model=model, **NOISE)
    assert named_alone(found, {"storey 4"})


def test_a_member_between_two_supports_is_left_out():
    model = Structure(BUILDING.mass, {"ground beam": np.zeros((10, 10))} | BUILDING.members)
    assert model.names == BUILDING.names
    np.testing.assert_allclose(model.survey().frequencies, BUILDING.survey().frequencies)


def test_a_large_sparse_model():
    model = frame(30, 10, pieces=3)
    model = model.with_sensors(model.sensors[::7])
    pair = surveys(model, model.damaged("column 12.1", 0.9))
    found = sw.locate(*pair, model=model, shape_noise=0.001, frequency_noise=0.001)
    assert found.verdict == "local damage"
    assert "column 12.1" in (found.sites[0].member, *found.sites[0].alike)


def test_placed_sensors_miss_less_than_random_ones():
    def misses(sensors):
        results = trials(Conditions(truss(7).with_sensors(sensors)), 40)
        return sum(not named_alone(*result) for result in results)

    chosen, rng = place_sensors(truss(7), 4), np.random.default_rng(0)
    assert len(set(chosen) & set(truss(7).sensors)) == 4
    others = [misses(rng.choice(truss(7).sensors, 4, replace=False)) for _ in range(3)]
    assert misses(chosen) <= np.median(others) / 2


def test_placed_sensors_are_nearly_the_best_for_an_ideal_observer():
    observer = IdealObserver(Conditions(truss(7)), np.random.default_rng(0))
    placed = place_sensors(truss(7), 4)
    best = observer.best_layout([placed], truss(7).sensors)
    assert observer.misses(placed) < observer.misses(best) + 0.02


def test_the_smallest_loss_is_noticed_and_a_third_of_it_is_not():
    smallest = assess_sensors(BUILDING).smallest_loss["storey 6"]

    def noticed(loss):
        conditions = Conditions("building", (loss,))
        pairs = (draw(conditions, rng, ["storey 6"]) for rng in np.random.default_rng(5).spawn(20))
        return sum(bool(sw.locate(*pair[:2], model=BUILDING, **NOISE).sites) for pair in pairs)

    assert noticed(smallest) >= 15
    assert noticed(smallest / 3) <= 3


def test_a_member_that_no_mode_strains_shows_no_loss():
    members = {name: sparse.block_diag([k, [[0]]]) for name, k in BUILDING.members.items()}
    members["strut"] = np.diag([0.0] * 10 + [1e12])
    model = Structure(2e5 * np.eye(11), members, range(10))
    assert assess_sensors(model).to_dict()["smallest_loss"]["strut"] is None


def test_the_page_names_the_member_as_text():
    name = "<script>$x$"
    members = {name if key == "storey 3" else key: k for key, k in BUILDING.members.items()}
    model = Structure(BUILDING.mass, members)
    page = report.page(sw.locate(*surveys(model, model.damaged(name, 0.3)), model=model, **NOISE))
    assert "&lt;script&gt;$x$" in page
    assert "<script" not in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.eye(2), [SPRING]), "must map names"),
        ((np.eye(2), {1: SPRING, "1": SPRING}), "two members are called '1'"),
        ((np.eye(3), {"a": SPRING}), "member 'a' must be a real 3 × 3"),
        ((np.eye(2), {"a": np.triu(SPRING)}), "member 'a' is not symmetric"),
        ((np.eye(2), {"a": -SPRING}), "member 'a' is not positive"),
        ((np.eye(2), {"a": sparse.csr_array(SPRING * np.nan)}), "missing or infinite"),
        ((0 * np.eye(2), {"a": SPRING}), "mass is zero"),
        ((np.eye(2), {"a": 0 * SPRING}), "every member is zero"),
        ((np.eye(2), {"a": np.diag([1, 0])}), "no member holds degree of freedom 1"),
        ((np.eye(2), {"a": SPRING}, [1, 2]), "from 0 to 1; got 2"),
    ],
)
def test_bad_structures_are_refused(arguments, message):
    with pytest.raises(sw.InputError, match=message):
        Structure(*arguments)


@pytest.mark.parametrize("name", ["building", "truss"])
def test_a_mechanism_is_refused(name):
    model = MODELS[name]
    loose = Structure(model.mass, dict(list(model.members.items())[1:]), model.sensors)
    with pytest.raises(sw.InputError, match="mechanism"):
        sw.locate(model.survey(), model.survey(), model=loose)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: sw.locate(s, s, 10, model=BUILDING), "not both"),
        (lambda s: sw.locate(s, s, model=TRUSS), "10 rows and the model 15 sensors"),
        (lambda s: sw.locate(s, s, model="truss.npz"), "must be a Structure"),
        (lambda s: place_sensors(BUILDING, 11), "count must be a whole number from 3 to 10"),
        (lambda s: place_sensors(BUILDING, 4, loss=30), "loss is a share"),
        (lambda s: assess_sensors(BUILDING, shape_noise=2), "shape_noise is a share"),
        (lambda s: assess_sensors(BUILDING, 11), "modes must be"),
    ],
)
def test_bad_calls_are_refused(call, message):
    with pytest.raises(sw.InputError, match=message):
        call(BUILDING.survey())

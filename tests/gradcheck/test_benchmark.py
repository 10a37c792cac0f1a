"""The planted bugs are bugs, the project's tests notice them, and other checkers get a fair trial."""

import pytest

from benchmarks.checkers import checkers
from benchmarks.checkers.__main__ import main
from benchmarks.checkers.bugs import BUGS
from benchmarks.checkers.cases import CORRECT_MODELS, bug_case, model_problem
from benchmarks.checkers.reported import REPORTS
from dualhgcn_np.gradcheck import assert_gradients, check_gradients
from tests.gradcheck import test_command
from tests.graphs import awkward_graph
from tests.nn import test_network

# The others repeat a bug where it is harder to see.
DISTINCT = [name for name, bug in BUGS.items() if "regime" not in bug.settings]


def run_the_projects_test(bug):
    if bug.model == "paper":
        options = {"conv": "asym", "intra": True, "inter": True, "base": "merged", "layers": 2} | bug.settings
        test_network.test_every_gradient_matches_finite_differences(options)
    elif bug.model == "autoencoder":
        test = test_network.test_autoencoder_has_the_dense_loss_and_its_gradient
        test.hypothesis.inner_test(awkward_graph())
    else:
        test_command.test_each_loss_of_the_default_preset_has_the_right_gradient(bug.settings)


@pytest.mark.parametrize("name", DISTINCT)
def test_the_projects_gradient_tests_fail_on_each_bug(name):
    bug = BUGS[name]
    with bug.planted(), pytest.raises(AssertionError, match=r"(?s)gradient check failed.*WRONG"):
        run_the_projects_test(bug)


@pytest.mark.parametrize("name", BUGS)
def test_no_bug_changes_the_loss(name):
    bug = BUGS[name]
    loss, _, params = model_problem(0, bug.model, **bug.settings)
    expected = loss(params)
    with bug.planted():
        assert model_problem(0, bug.model, **bug.settings)[0](params) == expected


@pytest.mark.parametrize(
    "name", ["intra-term dropped", "the same, with units on kinks", "sigmoid′ for tanh′"]
)
def test_the_checker_names_just_the_wrong_arrays(name):
    case = bug_case(name, 0)
    assert set(check_gradients(*case.problem).failed) == case.wrong < set(case.problem[2])


@pytest.mark.parametrize("name", CORRECT_MODELS)
def test_the_hard_but_correct_models_pass(name):
    assert_gradients(*model_problem(12, **CORRECT_MODELS[name]), random_state=12)


def test_a_unit_that_dies_within_rounding_is_no_bug():
    assert_gradients(*model_problem(3, regime="tiny weights"), random_state=3)


@pytest.mark.parametrize("fast_mode", [False, True])
def test_recorded_verdicts_are_pytorchs_own(fast_mode):
    pytest.importorskip("torch")
    loss, gradient, params = model_problem(0, "autoencoder")
    problem = loss, lambda p: {name: 1.003 * array for name, array in gradient(p).items()}, params
    recorded, verdicts = (checkers.torch_fast if fast_mode else checkers.torch_slow)(*problem, 0), set()
    for atol, rtol in [(1e-5, 1e-3), (0, 0.01), *((10.0**-n, 0) for n in range(1, 7))]:
        passed = checkers.torch_gradcheck(*problem, fast_mode=fast_mode, atol=atol, rtol=rtol)
        assert passed == (not recorded[f"atol {atol:g}, rtol {rtol:g}"])
        verdicts.add(passed)
    assert verdicts == {True, False}


def rejects_everything(loss, gradient, params, seed):
    return list(params)


def test_one_function_adds_a_checker(capsys):
    main([f"{__name__}:rejects_everything", "--seeds", "1", "--cases", "reported"])
    row = capsys.readouterr().out.splitlines()[2].split(" | ")
    assert row[2] == row[4] == f"{len(REPORTS)} / {len(REPORTS)}"

import ast
import re
import sys
from collections import defaultdict
from pathlib import Path

import pytest

import dualhgcn_np
from benchmarks.checkers.bugs import BUGS
from dualhgcn_np import kernels
from dualhgcn_np.cli.main import main
from dualhgcn_np.embedding.checking import model_problems
from dualhgcn_np.embedding.recipes import resolve
from dualhgcn_np.gradcheck import assert_gradients

PACKAGE = Path(dualhgcn_np.__file__).parent
CHECKING_CODE = re.compile("gradcheck|checking|reference")


@pytest.mark.parametrize("settings", [{}, {"layers": 2}, {"target": "buy"}], ids=str)
def test_each_loss_of_the_default_preset_has_the_right_gradient(settings):
    problems = model_problems(resolve({"preset": "default", "dim": 8} | settings), seed=0)
    assert {"network", "ranker"} <= set(problems)
    for problem in problems.values():
        assert_gradients(*problem)


@pytest.mark.parametrize("preset", ["paper", "default"])
def test_the_network_needs_a_hundred_times_fewer_evaluations_than_elementwise(preset, capsys):
    assert main(["gradcheck", "--preset", preset]) == 0
    out = capsys.readouterr().out
    size = int(re.search(r"network, ([\d,]+) parameters", out)[1].replace(",", ""))
    assert 100 * int(re.search(r"Evaluations: (\d+)", out)[1]) <= 2 * size


@pytest.mark.parametrize(
    "options",
    [
        "--dim 1 --layers 1",
        "--dim 5 --layers 3 --conv sym --base union --target buy",
        "--dim 5 --conv asym --no-intra --no-inter --init svd --negatives 1 --negative-power 0.75 --seed 7",
    ],
)
def test_other_configurations_pass(options, capsys):
    assert main(["gradcheck", *options.split()]) == 0
    out = capsys.readouterr().out
    assert "paper preset: network" in out
    assert "default preset: network" in out
    assert (".Q " in out) == ("--no-inter" not in options)


def test_a_bug_gives_exit_code_1_and_its_place(capsys):
    with BUGS["one entry never written"].planted():
        assert main(["gradcheck", "--preset", "paper", "--dim", "4", "--elementwise"]) == 1
    assert "output.items.b[3]: claimed 0," in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--conv diagonal", "conv must be"),
        ("--dim 0", "dim must be"),
        ("--seed -1", "0 or more"),
        ("--target rent", "rent"),
        ("--dim 4096", "limit of 1,000,000"),
    ],
)
def test_bad_settings_get_one_message(options, message, capsys):
    assert main(["gradcheck", *options.split()]) == 2
    captured = capsys.readouterr()
    assert message in captured.err
    assert not captured.out


def backward_functions():
    """(file, name) of each function that is named for a backward pass or a gradient."""
    for file in PACKAGE.glob("*/*.py"):
        if not CHECKING_CODE.search(str(file.relative_to(PACKAGE))):
            tree = ast.parse(file.read_text(encoding="utf-8"))
            scopes = [("", tree), *((f"{n.name}.", n) for n in tree.body if isinstance(n, ast.ClassDef))]
            for prefix, scope in scopes:
                for node in scope.body:
                    named = isinstance(node, ast.FunctionDef) and re.search("backward|gradient", node.name)
                    if named and "abstractmethod" not in map(ast.unparse, node.decorator_list):
                        yield file, prefix + node.name


def with_their_callees(names):
    uses = defaultdict(set)
    for file in Path(kernels.__file__).parent.glob("*.py"):
        for node in ast.parse(file.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.FunctionDef):
                uses[node.name] |= {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
    while more := set().union(*(uses[name] for name in names)) - names:
        names = names | more
    return names


def test_the_command_reaches_every_backward_function():
    ran = set()

    def record(frame, event, _):
        if frame.f_code.co_name == "check_gradients":
            checking[0] = event != "return"
        elif event == "call" and checking[0]:
            ran.add(frame.f_code)

    checking = [False]
    sys.setprofile(record)
    try:
        assert main(["gradcheck", "--dim", "5"]) == 0
    finally:
        sys.setprofile(None)
    reached = {(Path(code.co_filename).resolve(), code.co_qualname) for code in ran}
    kernels_named = {name for code in ran for name in code.co_names}  # a profiler cannot see compiled code
    kernels_named = with_their_callees(kernels_named)
    wanted = list(backward_functions())
    assert {"Network.backward", "dense_backward"} <= {name for _, name in wanted}
    assert not [
        f"{file.name}: {name}"
        for file, name in wanted
        if not (name in kernels_named if file.parent.name == "kernels" else (file.resolve(), name) in reached)
    ]

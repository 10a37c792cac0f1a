"""`dualhgcn gradcheck`: the model's gradients against finite differences. Exits with 1 if one is wrong."""

import argparse
from dataclasses import fields

from dualhgcn_np.embedding.checking import model_problems
from dualhgcn_np.embedding.estimator import training_threads
from dualhgcn_np.embedding.paper.settings import PAPER
from dualhgcn_np.embedding.recipes import PRESETS, resolve
from dualhgcn_np.embedding.sequence.settings import SequenceSettings
from dualhgcn_np.embedding.settings import checked
from dualhgcn_np.gradcheck import check_gradients
from dualhgcn_np.graph.clock import NEXT
from dualhgcn_np.type_prediction.checking import type_problem


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--preset", choices=tuple(PRESETS), help="default: both")
    parser.add_argument("--target", metavar="TYPE", help="view, cart or buy: the types of the generated shop")
    parser.add_argument("--elementwise", action="store_true", help="list the wrong entries of a wrong array")
    add_model_options(parser, without={"learning_rate", "weight_decay"})


def add_model_options(parser: argparse.ArgumentParser, without: set[str]) -> None:
    """One option for each setting, so that a new setting needs no line here."""
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="default: 0")
    group = parser.add_argument_group("model", "The settings of DualHGCN, by the same names.")
    for name in (field.name for field in fields(PAPER)):
        if name not in without | {"target", "avoid", "horizon", "epochs", "dtype"}:
            flag, parse = f"--{name.replace('_', '-')}", type(getattr(PAPER, name))
            if parse is bool:
                group.add_argument(flag, action=argparse.BooleanOptionalAction)
            else:
                group.add_argument(flag, type=parse, metavar={int: "N", float: "X"}.get(parse, "NAME"))


def run(arguments: argparse.Namespace) -> int:
    seed, ok = checked("random_state", arguments.seed), True
    given = vars(arguments)
    with training_threads(1):  # the graph is too small to share
        problems = {
            f"{preset} preset: {title}": problem
            for preset in ([arguments.preset] if arguments.preset else PRESETS)
            for title, problem in model_problems(resolve(given | {"preset": preset}), seed).items()
        }
        if arguments.preset != "paper":
            own = {field.name: given.get(field.name) for field in fields(SequenceSettings)}
            own["dim"] = own["dim"] and max(own["dim"], 2)  # one coordinate is a bias
            sequence = model_problems(resolve(own | {"preset": "default", "horizon": NEXT}), seed)
            problems |= {f"next item: {title}": problem for title, problem in sequence.items()}
            problems["types"] = type_problem(seed)
        for title, problem in problems.items():
            report = check_gradients(*problem, elementwise=arguments.elementwise, random_state=seed)
            size = sum(array.size for array in problem[2].values())
            print(f"{title}, {size:,} parameters\n{report}\n")
            ok &= report.ok
    print("Every gradient is right." if ok else "Some gradients are WRONG.")
    return 0 if ok else 1

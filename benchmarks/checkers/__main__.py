"""python -m benchmarks.checkers [--cases planted] [--seeds 20] [CHECKER ...]

A checker is a name, or module:function.
"""

import argparse
import pkgutil
import time
from collections import Counter, defaultdict

import numpy as np

from benchmarks.checkers.cases import SUITES
from benchmarks.checkers.checkers import CHECKERS, at_every_step

OUTCOMES = "caught", "located", "false alarms"


class Score:
    """One checker's record: per setting, counts of each outcome and of the cases that it got wrong."""

    def __init__(self, checker):
        self.checker = checker
        self.counts, self.mistakes = defaultdict(Counter), defaultdict(Counter)
        self.totals, self.evaluations, self.seconds = Counter(), 0, 0.0

    def add(self, case, seed):
        loss, gradient, params = case.problem

        def counted_loss(p):
            self.evaluations += 1
            return loss(p)

        started = time.process_time()
        with np.errstate(all="ignore"):
            answer = self.checker(counted_loss, gradient, params, seed)
        self.seconds += time.process_time() - started
        self.totals.update(["cases", *(OUTCOMES[:2] if case.wrong else OUTCOMES[2:])])
        for setting, names in (answer if isinstance(answer, dict) else {"": answer}).items():
            rejected, exact = bool(names), set(names) == case.wrong
            self.counts[setting].update(
                {"caught": +rejected, "located": +exact} if case.wrong else {"false alarms": +rejected}
            )
            self.mistakes[setting][case.name] += not exact

    def settings(self):
        """The default, and in hindsight the setting with the fewest misses plus false alarms."""

        def merit(setting):
            caught, located, alarms = (self.counts[setting][outcome] for outcome in OUTCOMES)
            return caught - alarms, -alarms, located

        default = next(iter(self.counts))
        return {"default": default} | ({"best": max(self.counts, key=merit)} if len(self.counts) > 1 else {})

    def rows(self):
        cases = self.totals["cases"]
        for label, setting in self.settings().items():
            outcomes = (f"{self.counts[setting][outcome]} / {self.totals[outcome]}" for outcome in OUTCOMES)
            cost = f"{self.evaluations / cases:.0f}", f"{1e3 * self.seconds / cases:.0f}"
            yield self.checker.__name__, f"{label}: {setting}".rstrip(": "), *outcomes, *cost


def main(words=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkers", nargs="*", default=list(CHECKERS), metavar="CHECKER")
    parser.add_argument("--cases", choices=SUITES, default="planted")
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args(words)
    checkers = [CHECKERS.get(name) or pkgutil.resolve_name(name) for name in arguments.checkers]
    if arguments.cases == "reported":  # these are small enough to try the peers' steps as well
        checkers = list(map(at_every_step, checkers))
    scores = list(map(Score, checkers))
    for seed in range(arguments.seeds):
        for case in SUITES[arguments.cases](seed):
            for score in scores:
                score.add(case, seed)
    header = "checker", "setting", *OUTCOMES, "evaluations per case", "ms per case"
    for row in header, ["---"] * len(header), *(row for score in scores for row in score.rows()):
        print(f"| {' | '.join(row)} |")
    for score in scores:
        for label, setting in score.settings().items():
            listed = "; ".join(f"{name} ({n})" for name, n in score.mistakes[setting].most_common() if n)
            print(f"\n{score.checker.__name__}, {label}, cases not answered exactly: {listed or 'none'}")


if __name__ == "__main__":
    main()

"""What a check found: as fields, as a table and as a plot."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dualhgcn_np.errors import InputError
from dualhgcn_np.gradcheck.line import Verdict

SHOWN_ENTRIES = 5
SHOWN_CURVES = 8
SURE = 10  # an error of this many times the resolution shows along almost any direction
COARSE = 1e-4  # a float64 check that sees no finer than this says so


class WrongEntry(NamedTuple):
    position: tuple[int, ...]
    claimed: float
    measured: float


@dataclass
class ParameterResult:
    """`error` and `resolution` are relative to the gradient's norm; NaN where nothing was measured."""

    shape: tuple[int, ...]
    ok: bool
    cause: str = ""
    note: str = ""
    error: float = np.nan
    resolution: float = np.nan
    evaluations: int = 0
    entries: list[WrongEntry] = field(default_factory=list)
    verdict: Verdict | None = field(default=None, repr=False, compare=False)


@dataclass(repr=False)
class GradientReport:
    """The result per parameter. `problem` says why the loss could not be checked at all, if so."""

    parameters: dict[str, ParameterResult]
    problem: str | None
    loss_evaluations: int
    gradient_evaluations: int
    precision: str = "float64"  # of the loss, as it was called
    widened: bool = False  # float32 arrays were passed as float64

    @property
    def failed(self) -> list[str]:
        """The parameters that are wrong; all of them if the loss could not be checked."""
        return [name for name, result in self.parameters.items() if not result.ok]

    @property
    def ok(self) -> bool:
        return not self.failed

    @property
    def detectable(self) -> float:
        """The smallest error, as a share of an array's gradient, that would have shown in any of the arrays.

        Arrays with no slope above rounding are left out: their rows say "zero to within". NaN if all are.
        """
        resolutions = [each.resolution for each in self.parameters.values() if each.resolution < 1]
        return SURE * max(resolutions, default=np.nan)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        if self.problem:
            return f"Not checked: {self.problem}."
        rows: list[tuple[str, ...]] = [
            ("parameter", "shape", "result", "error", "resolution", "evaluations", "")
        ]
        for name, result in self.parameters.items():
            shape = "x".join(map(str, result.shape)) or "scalar"
            figures = ("-" if np.isnan(x) else f"{x:.1e}" for x in (result.error, result.resolution))
            remark = "; ".join(filter(None, [result.cause, result.note]))
            status = "ok" if result.ok else "WRONG"
            rows.append((str(name), shape, status, *figures, str(result.evaluations), remark))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        for name, result in self.parameters.items():
            for position, claimed, measured in result.entries[:SHOWN_ENTRIES]:
                lines.append(f"{name}{list(position)}: claimed {claimed:.8g}, measured {measured:.8g}")
            if len(result.entries) > SHOWN_ENTRIES:
                lines.append(f"{name}: and {len(result.entries) - SHOWN_ENTRIES} more wrong entries")
        if self.precision == "float32" or self.widened or self.detectable > COARSE:
            how = "Checked on float64 copies" if self.widened else f"Checked in {self.precision}"
            seen = f"an error of {self.detectable:.1e} of an array's gradient would have shown"
            lines.append(f"{how}: {seen if self.detectable > 0 else 'no slope stands out from rounding'}.")
        lines.append(
            f"{len(self.failed)} of {len(self.parameters)} wrong. "
            f"Evaluations: {self.loss_evaluations} of the loss, {self.gradient_evaluations} of the gradient."
        )
        return "\n".join(lines)

    def plot(self, names: Iterable[str] | None = None, ax: Any = None) -> Any:
        """Plot error against step, and return the matplotlib axes. This evaluates the loss again.

        A correct gradient draws a V between rounding and truncation; a wrong one has a flat floor.
        Without `names`, it shows the eight parameters with the largest errors, wrong ones first.
        """
        import matplotlib.pyplot as plt

        verdicts = {name: each.verdict for name, each in self.parameters.items() if each.verdict}
        if names is None:
            order = {name: (each.ok, -np.nan_to_num(each.error)) for name, each in self.parameters.items()}
            names = sorted(verdicts, key=order.__getitem__)[:SHOWN_CURVES]
        names = [names] if isinstance(names, str) else list(names)
        if not names or not set(names) <= set(verdicts):
            raise InputError(f"cannot plot {names}: differences were taken only for {list(verdicts)}")
        if ax is None:
            ax = plt.subplots(figsize=(7, 4), layout="constrained")[1]
        for name in names:
            verdict, ok = verdicts[name], self.parameters[name].ok
            with np.errstate(all="ignore"):
                steps, errors = verdict.line.error_curve().T
                errors = np.maximum(errors * np.nan_to_num(verdict.relative(1), posinf=1), 1e-16)
            label = name if ok else f"{name} (wrong)"
            ax.loglog(steps * verdict.line.weights.max(), errors, ".-" if ok else "x--", label=label)
        verdict.line.point.objective.loss({})  # leave a stateful model at the given parameters
        ax.set(xlabel="step", ylabel="relative error of the central difference")
        ax.grid(alpha=0.3)
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        return ax

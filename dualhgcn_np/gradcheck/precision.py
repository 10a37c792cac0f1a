"""In which precision the functions are called, and how precise the loss then is."""

import numpy as np

from dualhgcn_np.gradcheck.objective import EPS, Objective
from dualhgcn_np.gradcheck.tree import Arrays, is_narrow


def choose_dtypes(objective: Objective) -> None:
    """Float32 arrays are passed as float64, for a sharper check, if the code follows and does the same."""
    given = {name: x.dtype for name, x in objective.tree.leaves.items()}
    if given == objective.dtypes:
        return
    double, unseen = objective.dtypes, {name: x * (1 + 2**-26) for name, x in objective.params.items()}
    wide, nudged = _trial(objective, double, {}), _trial(objective, double, unseen)
    narrow = _trial(objective, given, {})
    # Code that casts to float32 cannot see the nudge.
    if wide and (not narrow or (_alike(wide[1], narrow[1]) and not (nudged and _same(wide, nudged)))):
        objective.dtypes = double


def _trial(objective: Objective, dtypes: dict[str, np.dtype], changed: Arrays) -> tuple[float, Arrays] | None:
    objective.dtypes = dtypes
    try:
        return objective.raw_loss(changed), objective.gradient(changed)
    except Exception:  # each library refuses a dtype in its own way; any other error comes again in the check
        return None


def _same(one: tuple[float, Arrays], other: tuple[float, Arrays]) -> bool:
    return one[0] == other[0] and all(map(np.array_equal, one[1].values(), other[1].values()))


def _alike(wide: Arrays, narrow: Arrays) -> bool:
    """False if float32 overflows or underflows where float64 does not: that fault must stay in sight."""
    if any(map(is_narrow, wide.values())) or wide.keys() != narrow.keys():
        return False
    largest = max((np.abs(each).max(initial=0) for each in wide.values()), default=0)
    return all(
        wide[name].shape == narrow[name].shape
        and np.abs(wide[name] - narrow[name]).max(initial=0) <= 1e-3 * largest
        for name in wide
    )


def loss_dtype(objective: Objective, loss: float, rng: np.random.Generator) -> np.dtype:
    """The narrowest float that the loss passes through, as far as it shows."""
    dtypes = [objective.returned, *objective.dtypes.values()]
    narrowest = min(dtypes, key=lambda dtype: dtype.itemsize)
    if narrowest == np.float64 and (
        _returns_float32(objective, loss, rng) or all(_reads_float32(objective, rng) for _ in range(4))
    ):
        return np.dtype(np.float32)
    return narrowest


def _returns_float32(objective: Objective, loss: float, rng: np.random.Generator) -> bool:
    """Whether the loss always fits in float32's 24 bits, and sometimes needs the last ones."""
    values = [loss]
    for size in np.geomspace(1e-4, 3, 12):
        if not _fit_in_bits(values, 24):
            break
        moved = {
            name: x + size * rng.random(x.shape) * np.where(x == 0, 1, x)
            for name, x in objective.params.items()
        }
        values.append(objective.loss(moved))
    return _fit_in_bits(values, 24) and not _fit_in_bits(values, 22)


def _fit_in_bits(values: list[float], bits: int) -> bool:
    mantissas = np.frexp(values)[0]
    return not np.any(mantissas * 2**bits % 1 > 0)


def _reads_float32(objective: Objective, rng: np.random.Generator) -> bool:
    """Whether the loss runs straight, then jumps just where the parameters round to the next float32."""
    paths = {}
    for name, x in objective.params.items():
        single = x.astype(np.float32)
        half = (
            np.nextafter(single, rng.choice(np.array([-np.inf, np.inf], np.float32), x.shape)) - single
        ) / 2
        paths[name] = single.astype(np.float64), np.where(single == 0, 0, half).astype(np.float64)
    start, middle, before, after = (
        objective.loss({name: x + share * half for name, (x, half) in paths.items()})
        for share in (0, 0.5, 1 - 2**-26, 1 + 2**-26)
    )
    noise = abs(before - 2 * middle + start) + 10 * EPS * abs(start)
    return abs(after - before) > 100 * noise + 0.05 * abs(before - start)

"""The checkers. Each is one function `(loss, gradient, params, seed)` that returns the names that it rejects.

A checker with a tolerance may return a dict instead, of setting -> names, with its default first.
"""

from functools import wraps
from unittest.mock import patch

import numpy as np
from scipy.optimize import check_grad

from dualhgcn_np.gradcheck import check_gradients

ABSOLUTE = [0.0, *(10.0**-n for n in range(15))]
RELATIVE = [0.0, *(10.0**-n for n in range(1, 9))]
STEPS = 1e-2, 1e-4, 1e-6, 1e-8


def ours(loss, gradient, params, seed):
    return check_gradients(loss, gradient, params, random_state=seed).failed


def ours_complex_step(loss, gradient, params, seed):
    return check_gradients(loss, gradient, params, complex_step=True, random_state=seed).failed


def _settings(default, rejected):
    tolerances = [default, *((atol, rtol) for atol in ABSOLUTE for rtol in RELATIVE)]
    return {f"atol {atol:g}, rtol {rtol:g}": rejected(atol, rtol) for atol, rtol in tolerances}


def scipy_check_grad(loss, gradient, params, seed, step=2**-26):
    """One call per array. SciPy returns an error and sets no limit, so the default here is PyTorch's atol."""
    claimed, errors = gradient(params), {}
    for name, x in params.items():
        errors[name] = check_grad(
            lambda flat, name=name, x=x: _or_nan(loss, params | {name: flat.reshape(x.shape)}),
            lambda flat, name=name: np.ravel(claimed[name]),
            x.ravel(),
            epsilon=step,
        )
    norms = {name: np.linalg.norm(array) for name, array in claimed.items()}
    return _settings(
        (1e-5, 0), lambda atol, rtol: [n for n in params if not errors[n] <= atol + rtol * norms[n]]
    )


def _or_nan(loss, params):
    try:
        return float(loss(params))
    except ValueError:  # a step left the domain
        return np.nan


def torch_gradcheck(loss, gradient, params, **options):
    """`torch.autograd.gradcheck` on a custom function whose backward is `gradient`."""
    import torch

    tensors = [torch.tensor(array, requires_grad=True) for array in params.values()]
    views = {name: tensor.detach().numpy() for name, tensor in zip(params, tensors, strict=True)}

    class Function(torch.autograd.Function):
        @staticmethod
        def forward(context, *_):  # gradcheck moves its inputs in place, so the views follow
            return torch.tensor(_or_nan(loss, views), dtype=torch.float64)

        @staticmethod
        def backward(context, d_loss):
            claimed = gradient(views)
            return tuple(d_loss * torch.tensor(claimed[name]) for name in params)

    return torch.autograd.gradcheck(Function.apply, tensors, raise_exception=False, **options)


def _torch(loss, gradient, params, fast_mode, step):
    """Records what gradcheck compares, so that one run gives its verdict on each array at each tolerance.

    This favours it: left alone, it stops at the first wrong array, and fast mode then reruns in slow mode.
    """
    compared = []

    def record(claimed, measured, rtol=None, atol=None):
        if atol is not None:
            compared.append((np.ravel(abs(claimed - measured).detach()), np.ravel(abs(measured)), atol))
        return True

    with patch("torch.allclose", record):
        finished = torch_gradcheck(loss, gradient, params, fast_mode=fast_mode, atol=1.0, eps=step)
    if not finished:  # its own checks objected, such as that two backward passes differ
        return _settings((1e-5, 1e-3), lambda atol, rtol: list(params))
    names = np.repeat(list(params), [len(error) for error, _, _ in compared])
    errors, sizes, units = (
        np.concatenate(x) for x in zip(*(np.broadcast_arrays(*c) for c in compared), strict=True)
    )
    return _settings(
        (1e-5, 1e-3), lambda atol, rtol: set(names[~(errors <= atol * units + rtol * sizes)].tolist())
    )


def torch_slow(loss, gradient, params, seed, step=1e-6):
    return _torch(loss, gradient, params, fast_mode=False, step=step)


def torch_fast(loss, gradient, params, seed, step=1e-6):
    return _torch(loss, gradient, params, fast_mode=True, step=step)


def at_every_step(checker):
    """A peer with its step as a further setting. Other checkers stay as they are."""

    @wraps(checker)
    def stepped(*arguments):
        answers = checker(*arguments)
        for step in STEPS:
            answers |= {f"{each}, step {step:g}": names for each, names in checker(*arguments, step).items()}
        return answers

    return stepped if checker in (scipy_check_grad, torch_slow, torch_fast) else checker


CHECKERS = {
    checker.__name__: checker
    for checker in (ours, ours_complex_step, scipy_check_grad, torch_slow, torch_fast)
}

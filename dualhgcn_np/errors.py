"""Errors whose message is written for the user."""


class InputError(ValueError):
    """A file, an array or a setting cannot be used. The message names the cause."""


class DivergenceError(InputError):
    """Training left the finite numbers."""

    @classmethod
    def at_step(cls, step: int, learning_rate: float) -> "DivergenceError":
        return cls(f"training diverged at step {step}: lower learning_rate, which is {learning_rate:g}")

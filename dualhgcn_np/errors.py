"""Errors whose message is written for the user."""


class InputError(ValueError):
    """A file, an array or a setting cannot be used. The message names the cause."""


class DivergenceError(InputError):
    """Training left the finite numbers."""

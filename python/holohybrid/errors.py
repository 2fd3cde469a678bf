"""The two exceptions that the command turns into one line."""


class InputError(ValueError):
    """Bad input. The message is one line that names the cause; the command exits with status 2."""


class SolverError(RuntimeError):
    """Valid input on which the numerics cannot proceed; the command exits with status 1."""

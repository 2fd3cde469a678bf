"""The one exception that means "the input is at fault"."""


class InputError(ValueError):
    """Bad input. The message is one line that names the cause; the command exits with status 2."""

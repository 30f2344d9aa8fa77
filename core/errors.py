"""The one error that callers are expected to handle."""


class InputError(ValueError):
    """The input cannot be used. The message names the cause, in words fit to show a user."""

"""The error that users are meant to read."""


class InputError(ValueError):
    """Data or a setting cannot be used. The message says why and is fit to show a user."""

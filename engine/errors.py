"""The exception that the engine raises for unusable data and settings."""


class InputError(ValueError):
    """Data or a setting cannot be used.

    The message says why, in words that can be shown to a user as they are.

    Examples
    --------
    >>> import engine
    >>> try:
    ...     engine.CARTClassifier(max_depth=0).fit([[1], [2]], ["no", "yes"])
    ... except engine.InputError as error:
    ...     print(error)
    max_depth must be a whole number from 1 or None, not 0.
    """

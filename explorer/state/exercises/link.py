"""An exercise as the value of a link's `exercise` parameter: a ready-made one's name, or packed."""

import msgspec

from engine import InputError
from explorer.state.exercises.catalog import READY_MADE
from explorer.state.exercises.records import SUBMISSION, Exercise
from explorer.state.link_format import DECODING_ERRORS, packed, unpacked

# Proxies commonly refuse a request's first line beyond 8 kB, and the page adds parameters too.
MAX_LINK_LENGTH = 4000


class _Versioned(msgspec.Struct):
    version: int
    exercise: msgspec.Raw


def link_text(exercise: Exercise) -> str:
    """Return the parameter's value, or raise `InputError` if it would be too long for a link."""
    text = packed({"version": SUBMISSION.version, "exercise": exercise})
    if len(text) > MAX_LINK_LENGTH:
        raise InputError(
            f"The link would have {len(text):,} characters, and the limit is {MAX_LINK_LENGTH:,}. "
            "Shorten the questions, or make fewer choices on the Data page."
        )
    return text


def exercise_in(text: str) -> Exercise:
    """Return the exercise in a parameter's value, or raise an `InputError` that says why not."""
    if text in READY_MADE:
        return READY_MADE[text]
    if len(text) > MAX_LINK_LENGTH:
        raise InputError(
            f"This exercise link is too long: it has {len(text):,} characters, and the limit is "
            f"{MAX_LINK_LENGTH:,}. Ask your teacher to send it again."
        )
    try:
        content = unpacked(text, _Versioned)
        is_newer = content.version > SUBMISSION.version
        exercise = None if is_newer else msgspec.json.decode(content.exercise, type=Exercise)
    except DECODING_ERRORS as error:
        raise InputError(
            "This exercise link is damaged. It may have been cut short when it was copied. Open "
            "the whole link, or ask your teacher to send it again."
        ) from error
    if exercise is None:
        raise InputError("This exercise was set with a newer Tree Explorer. Upgrade to open it.")
    exercise.check()
    return exercise

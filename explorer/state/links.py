"""The link parameters that belong to a page's own widgets, such as `view` or `folds`.

When a link is opened, `address` puts its parameters among the pending ones. Each widget takes its
own as it is drawn, and accepts only a value that it offers. What is left over is refused.
"""

import math
import re
from collections.abc import MutableMapping, Sequence
from typing import Any, NamedTuple

import streamlit as st

from engine.render.wording import quoted


class Span(NamedTuple):
    """The range of a widget that has no list of options. If `low` is an int, so are the values."""

    low: float
    high: float


class Slug(str):
    """The name of a parameter whose values are labels, written in lower case with hyphens."""


def _parameters(kind: str) -> dict[str, str]:
    return st.session_state.setdefault("links", {}).setdefault(kind, {})


def pending_parameters() -> dict[str, str]:
    """Return the parameters of the opened link that nothing has taken yet."""
    return _parameters("pending")


def current_parameters() -> dict[str, str]:
    """Return the parameters that this run's widgets put in the address."""
    return _parameters("current")


def refused_parameters() -> dict[str, str]:
    """Return the parameters that could not be used, each quoted with its value for a message."""
    return _parameters("refused")


def text_of(name: str, value: Any) -> str:
    """Return a value as it is written in a link, for the parameter of this name."""
    if isinstance(value, tuple | list):
        return ",".join(text_of(name, item) for item in value)
    if isinstance(value, str):
        return "-".join(re.findall(r"\w+", value.lower())) if isinstance(name, Slug) else value
    return repr(value).lower()


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def matches(name: str, text: str, options: Sequence[Any] | Span) -> list[Any]:
    """Return the option that the text stands for, in a list that is empty if there is none.

    It is a list because None can be an option. Numbers match by value, and booleans in any case.
    """
    number = _number(text)
    if isinstance(options, Span):
        is_whole = isinstance(options.low, int)
        if options.low <= number <= options.high and (number.is_integer() or not is_whole):
            return [int(number) if is_whole else number]
        return []
    exact = [option for option in options if text_of(name, option) == text]
    loose = [
        option
        for option in options
        if not isinstance(option, str | tuple)
        and (text_of(name, option) == text.lower() or option == number)
    ]
    return (exact or loose)[:1]


def take(name: str, options: Sequence[Any] | Span) -> list[Any]:
    """Remove a pending parameter, and return its value as `matches` does. Refuse a bad value."""
    if (text := pending_parameters().pop(name, None)) is None:
        return []
    if not (values := matches(name, text, options)):
        refuse(name, text)
    return values


def refuse(name: str, text: str) -> None:
    """Note that a parameter cannot be used, so that the visitor is told."""
    refused_parameters()[name] = quoted(f"{name}={text}")


def bind(
    name: str, choices: MutableMapping[Any, Any], slot: Any, options: Sequence[Any] | Span
) -> None:
    """Let the link's parameter set `choices[slot]`, and put that choice back in the address."""
    for value in take(name, options):
        choices[slot] = value
    if slot in choices and matches(name, text := text_of(name, choices[slot]), options):
        current_parameters()[name] = text

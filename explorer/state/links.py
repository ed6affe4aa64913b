"""The parameters of the address that belong to a page's own widgets. `address.py` has the rest."""

import math
import re
from collections.abc import MutableMapping, Sequence
from typing import Any, NamedTuple

import streamlit as st

from engine.render.wording import quoted


class Span(NamedTuple):
    """The values of a widget that has no list of them. Whole ends mean whole numbers."""

    low: float
    high: float


class Slug(str):
    """A parameter whose values are our own words, written in lower case with hyphens."""


def _state(name: str) -> dict[str, Any]:
    return st.session_state.setdefault("links", {}).setdefault(name, {})


def pending_parameters() -> dict[str, str]:
    """What the link that was opened asks for, and nothing has taken yet."""
    return _state("waiting")


def current_parameters() -> dict[str, str]:
    """What this run's widgets put in the address."""
    return _state("shown")


def refused_parameters() -> dict[str, str]:
    """Why, by parameter."""
    return _state("refused")


def text_of(name: str, value: Any) -> str:
    if isinstance(value, tuple | list):
        return ",".join(text_of(name, one) for one in value)
    if isinstance(value, str):
        return "-".join(re.findall(r"\w+", value.lower())) if isinstance(name, Slug) else value
    return repr(value).lower()


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def matches(name: str, text: str, options: Sequence[Any] | Span) -> list[Any]:
    """The one option that the text stands for, or none."""
    number = _number(text)
    if isinstance(options, Span):
        is_whole = isinstance(options.low, int)
        if options.low <= number <= options.high and (number.is_integer() or not is_whole):
            return [int(number) if is_whole else number]
        return []
    spelt = [one for one in options if text_of(name, one) == text]
    loosely = (one for one in options if not isinstance(one, str | tuple))
    return (
        spelt or [one for one in loosely if text_of(name, one) == text.lower() or one == number]
    )[:1]


def take(name: str, options: Sequence[Any] | Span) -> list[Any]:
    """The link's value for this parameter, if it has one that is on offer."""
    if (text := pending_parameters().pop(name, None)) is None:
        return []
    if not (found := matches(name, text, options)):
        refuse(name, text)
    return found


def refuse(name: str, text: str) -> None:
    refused_parameters()[name] = quoted(f"{name}={text}")


def bind(
    name: str, choices: MutableMapping[Any, Any], slot: Any, options: Sequence[Any] | Span
) -> None:
    """Let the link set `choices[slot]`, and the address follow it."""
    for value in take(name, options):
        choices[slot] = value
    if slot in choices and matches(name, text := text_of(name, choices[slot]), options):
        current_parameters()[name] = text

"""Reading the host's settings from the environment and from Streamlit's secrets.

The settings protect the host, so one that cannot be understood is never ignored: the app stops
and names it.
"""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from engine import InputError
from engine.native.cache import CACHE_VARIABLE
from explorer.runtime.environment import FILE_VARIABLE, LOCAL_VARIABLE
from explorer.runtime.private_apis import UnreadableSecrets, read_secrets

_PREFIX = "TREE_EXPLORER_"
# These are read straight from the environment, before any page runs.
_ENVIRONMENT_ONLY = (CACHE_VARIABLE, FILE_VARIABLE, LOCAL_VARIABLE)
_BOOLEAN_WORDS = dict.fromkeys(("on", "true", "yes", "enabled", "1"), True)
_BOOLEAN_WORDS |= dict.fromkeys(("off", "false", "no", "disabled", "0"), False)
_GROUPED_DIGITS = re.compile(r"\d{1,3}(,\d{3})+")


def given_settings(names: Collection[str]) -> dict[str, Any]:
    """Return the settings of these names that the host has set. Secrets override variables."""
    secrets = _secrets()
    # Streamlit copies some secrets into the environment, where they must not count a second time.
    variables = ((_normalised(key), text) for key, text in os.environ.items() if key not in secrets)
    # Kubernetes and Docker add variables with our prefix for a service called tree-explorer.
    ours = [(key, text) for key, text in variables if _resembles_a_setting(key, names)]
    return _parsed(ours, names) | _parsed(list(_entries(secrets, names)), names)


def _normalised(key: str) -> str:
    """Spell a key as an environment variable is spelt."""
    return re.sub(r"[-. ]", "_", key.strip()).upper()


def _resembles_a_setting(variable: str, names: Collection[str]) -> bool:
    """Return whether a variable has our prefix and a setting's name, perhaps misspelt."""
    name = variable.removeprefix(_PREFIX).lower()
    return variable.startswith(_PREFIX) and bool(get_close_matches(name, names, 1, 0.75))


def _secrets() -> Mapping[str, Any]:
    try:
        return read_secrets()
    except UnreadableSecrets:
        # The parser's own message could quote a secret, so it stays in the server's log.
        raise InputError(
            "The host’s secrets cannot be read as TOML, so its settings are unknown. The server’s "
            "log names the line. Text needs quotation marks, and true and false are lower case."
        ) from None


def _entries(
    table: Mapping[str, Any], names: Collection[str], section: str = ""
) -> Iterator[tuple[str, Any]]:
    """Yield the secrets that are meant for this app, each under its variable's name.

    The prefix is optional at the top level and in a `[tree_explorer]` section. With the prefix, a
    setting counts in any section, since a line added at the end of a file falls into the last one.
    """
    for key, value in table.items():
        variable = _normalised(key)
        is_known = variable.lower() in names or _PREFIX + variable == CACHE_VARIABLE
        if variable.startswith(_PREFIX):
            yield variable, value
        elif f"{section}_" == _PREFIX or (is_known and not section):
            yield _PREFIX + variable, value
        elif isinstance(value, Mapping):
            yield from _entries(value, names, variable)


def _parsed(entries: list[tuple[str, Any]], names: Collection[str]) -> dict[str, Any]:
    """Return the entries' values by setting. Raise for one that is unknown or contradicted."""
    settings: dict[str, Any] = {}
    for variable, given in entries:
        name = variable.removeprefix(_PREFIX).lower()
        if variable in _ENVIRONMENT_ONLY:
            if os.environ.get(variable) != given:
                raise InputError(
                    f"The host’s {variable} must be text, under that very name, at the top level "
                    "of the secrets or in the environment."
                )
        elif name not in names:
            known = ", ".join(name.upper() for name in names)
            raise InputError(f"The host’s {variable} is no setting. The settings are {known}.")
        elif not isinstance(given, str) or given.strip():
            value = _parsed_value(name, given)
            if settings.setdefault(name, value) != value:
                raise InputError(f"The host’s {variable} is set twice, to different values.")
    return settings


def _parsed_value(name: str, given: Any) -> Any:
    """Convert one setting's value to its type, or raise an error that says what it must be."""
    # A file of variables, as Docker reads it, keeps the quotation marks around a value.
    text = str(given).strip().strip("\"'")
    value: Any
    if name == "tables":
        is_folder = isinstance(given, str) and text and os.path.isdir(os.path.expanduser(text))
        value = Path(text).expanduser() if is_folder else None
        expected = "a folder"
    elif name == "uploads":
        value = _BOOLEAN_WORDS.get(text.lower())
        expected = "on or off"
    else:
        value = _whole_number(text)
        expected = "a whole number from 1"
    if value is None:
        raise InputError(f"The host’s {_PREFIX}{name.upper()} must be {expected}.")
    return value


def _whole_number(text: str) -> int | None:
    """Read 100000, 100,000, 100_000, 100000.0 or 1e5, but not 100.000, which is ambiguous."""
    with suppress(ValueError):
        number = float(text.replace(",", "") if _GROUPED_DIGITS.fullmatch(text) else text)
        if number >= 1 and number.is_integer() and not text.endswith(".000"):
            return int(number)
    return None

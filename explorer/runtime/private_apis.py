"""The app's every use of the private APIs of Streamlit and pandas, in one place.

Neither library promises anything about these names, so any release may move them. Then
`tests/explorer/runtime/test_private_apis.py` fails, and only this module needs changing.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import streamlit as st
from streamlit import config, net_util
from streamlit.delta_generator import DeltaGenerator
from streamlit.errors import StreamlitSecretNotFoundError
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.web import cli

if TYPE_CHECKING:  # the server imports this module first, and should not wait for pandas
    import pandas as pd

# The type of what `st.container` and `st.empty` return, for annotations.
Container = DeltaGenerator


class UnreadableSecrets(Exception):
    """A secrets file exists, but cannot be parsed."""


def read_secrets() -> dict[str, Any]:
    """Return the host's secrets, or an empty dictionary if it has none.

    Streamlit raises the same error for a missing file as for a broken one, and only the error's
    id tells them apart.
    """
    try:
        return dict(st.secrets)
    except StreamlitSecretNotFoundError as error:
        if error.error_id == "no-secrets-found":
            return {}
        raise UnreadableSecrets from None


def set_server_option(name: str, value: object) -> None:
    """Change an option of the running server, which `st.set_option` refuses to do."""
    config.set_option(name, value)


def forbid_address_lookup() -> None:
    """Stop Streamlit from asking a web service for this computer's public address.

    It would do so to print that address, and to judge a request from another origin.
    """
    vars(net_util)["get_external_ip"] = lambda: None


def serve(script: Path, options: Sequence[str]) -> None:
    """Do what `streamlit run` does, in this process."""
    cli.main(["run", str(script), *options])


def is_history_navigation() -> bool:
    """Return whether the browser's Back or Forward button caused this run."""
    context = get_script_run_ctx()
    return bool(context and context.is_history_navigation)


def discard_uploaded_file(file_id: str) -> None:
    """Drop Streamlit's copy of an upload, which it would keep until the session ends."""
    if context := get_script_run_ctx():
        manager: Any = context.uploaded_file_mgr
        manager.remove_file(context.session_id, file_id)


def pandas_bytes(data: "pd.DataFrame | pd.Series") -> int:
    """Return the size of the values. `memory_usage` is slower, since it visits every column."""
    return sum(block.values.nbytes for block in data._mgr.blocks)

"""Telling whether other computers can reach the server, and keeping a local one to loopback."""

from ipaddress import ip_address

import streamlit as st

from explorer.runtime.private_apis import set_server_option

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


def is_loopback(name: str | None) -> bool:
    """Return whether this host name or address can only mean the computer itself."""
    name = (name or "").strip().lower().rstrip(".")
    try:
        return ip_address(name).is_loopback
    except ValueError:
        return name == "localhost" or name.endswith(".localhost")


def serves_only_this_computer() -> bool:
    """Return whether the server listens on loopback, and expects no proxy's host name."""
    names = [st.get_option("server.address"), *st.get_option("server.allowedHosts")]
    return all(map(is_loopback, names))


def accept_only_loopback_names() -> None:
    """Refuse connections from web pages whose own domain was made to resolve to loopback."""
    if not st.get_option("server.allowedHosts"):
        names = dict.fromkeys([*LOOPBACK_NAMES, st.get_option("server.address")])
        set_server_option("server.allowedHosts", list(names))

"""Starting Streamlit's server, and telling whether other computers can reach it.

`python -m explorer.runtime.server` takes the options of `streamlit run`. Unlike that command, it keeps
Streamlit from asking a web service for this computer's address before the first page has run.
"""  # noqa: E501

import sys
from collections.abc import Sequence
from ipaddress import ip_address

from streamlit import config, net_util
from streamlit.web import cli

from explorer.runtime.paths import HOME

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


def is_loopback(name: str | None) -> bool:
    """Whether this host name or address can only mean the computer itself."""
    name = (name or "").strip().lower().rstrip(".")
    try:
        return ip_address(name).is_loopback
    except ValueError:
        return name == "localhost" or name.endswith(".localhost")


def serves_only_this_computer() -> bool:
    """Whether the server listens on loopback, and was not told to expect a proxy's host name."""
    names = [config.get_option("server.address"), *config.get_option("server.allowedHosts")]
    return all(map(is_loopback, names))


def accept_only_loopback_names() -> None:
    """Refuse connections from web pages whose own domain was made to resolve to loopback."""
    if not config.get_option("server.allowedHosts"):
        names = dict.fromkeys([*LOOPBACK_NAMES, config.get_option("server.address")])
        config.set_option("server.allowedHosts", list(names))


def forbid_address_lookup() -> None:
    """Streamlit would ask a web service for our address, to judge a request from another origin."""
    vars(net_util)["get_external_ip"] = lambda: None


def run(options: Sequence[str]) -> None:
    """Serve the app until the process is told to end."""
    forbid_address_lookup()
    cli.main(["run", str(HOME / "app.py"), *options])


if __name__ == "__main__":
    run(sys.argv[1:])

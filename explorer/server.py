"""Starting the app's server. A host runs `python -m explorer.server`.

It takes the options of `streamlit run`. Unlike that command, it keeps Streamlit from asking a web
service for this computer's address before the first page has run.
"""

import sys
from collections.abc import Sequence

from explorer.runtime import streamlit_internals
from explorer.runtime.paths import HOME


def run(options: Sequence[str]) -> None:
    """Serve the app until the process is told to end."""
    streamlit_internals.forbid_address_lookup()
    streamlit_internals.serve(HOME / "app.py", options)


if __name__ == "__main__":
    run(sys.argv[1:])

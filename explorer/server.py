"""Starting the app's server. A host runs `python -m explorer.server`.

It takes the options of `streamlit run`. Unlike that command, it keeps Streamlit from asking a web
service for this computer's address before the first page has run.
"""

import sys
from collections.abc import Sequence

from explorer.runtime import private_apis
from explorer.runtime.paths import HOME


def run(options: Sequence[str]) -> None:
    """Serve the app until the process is told to end."""
    private_apis.forbid_address_lookup()
    private_apis.serve(HOME / "app.py", options)


if __name__ == "__main__":
    run(sys.argv[1:])

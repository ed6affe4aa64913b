"""The Score tab's request for the second tables that a model joins."""

import io
from collections.abc import Hashable
from functools import partial

from engine.data.preparing.steps import Join
from engine.data.reading import limits
from engine.data.reading.notes import quote
from engine.data.table import Table
from engine.export.second_tables import joins_of, read_second_table
from engine.models.base import Estimator
from explorer.runtime import work
from explorer.runtime.hosting import host
from explorer.state import held_files
from explorer.state.session import view_state
from explorer.state.uploads import UserFile
from explorer.ui.text import small_print
from explorer.ui.uploader import uploader


def second_tables_form(
    model: Estimator, trained_on: Table | None
) -> tuple[dict[str, Table], Hashable]:
    """Ask for each second table, and return those at hand with a part of a cache key for them.

    Until a newer one is dropped in, the current model uses the one that it was `trained_on`.
    """
    files = view_state().files.second_tables
    tables = dict(trained_on.second_tables) if trained_on else {}
    digests = []
    for at, (name, join) in enumerate(joins_of(model).items()):
        text = f"The model joins {quote(name)} on {quote(join.key)}."
        if upload := held_files.find(files.get(name)):
            key = work.Key(("second table", upload.digest, join), private=True)
            tables[name] = work.compute(key, partial(_read, join, upload), "Reading", False)
            digests.append((name, upload.digest))
            text += f" {quote(upload.name)} is used for it."
        elif name in tables:
            text += " The one from training is used."
        small_print(text)
        uploader(
            "Its present version" if name in tables else "That table",
            f"join {at}",
            partial(_keep, name),
        )
    return tables, tuple(digests)


def _keep(name: str, upload: UserFile) -> None:
    view_state().files.second_tables[name] = held_files.hold(upload)


def _read(join: Join, upload: UserFile) -> Table:
    with limits.lowered(host().reading):
        return read_second_table(join, io.BytesIO(upload.content))

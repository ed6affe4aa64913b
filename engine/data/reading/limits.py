"""How large a table may be. Each limit is checked before the memory for it is taken."""

from engine.errors import InputError

MAX_BYTES = 500 * 2**20
MAX_UNPACKED_BYTES = 2**30
MAX_ROWS = 5_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 100_000_000


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"The file is over the limit of {MAX_BYTES / 2**20:,.0f} MB. Use fewer rows or columns."
        )


def check_unpacked(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"Unpacked, the file is {size / 2**20:,.0f} MB, and the limit is "
            f"{MAX_UNPACKED_BYTES / 2**20:,.0f} MB. Use fewer rows or columns."
        )


def check_shape(rows: int, columns: int) -> None:
    sizes = {"columns": (columns, MAX_COLUMNS), "rows": (rows, MAX_ROWS)}
    for name, (size, limit) in (sizes | {"cells": (rows * columns, MAX_CELLS)}).items():
        if size > limit:
            raise InputError(
                f"The table has {size:,} {name}, and the limit is {limit:,}. Use fewer."
            )

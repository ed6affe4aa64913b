"""Running a model's exports on rows, in a real database or as a Python module."""

import csv
import io

import numpy as np
import pandas as pd

import engine
from tests.helpers import plain

TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP", "m": "INTERVAL"}


def scored(database, model, X, table="t", **options):
    """Run the model's SQL on a table with X's typed columns, and `place` for the rows' order."""
    dialect, connection = database
    table_name, *names = ('"' + name.replace('"', '""') + '"' for name in (table, *X))
    kinds = [TYPES.get(values.dtype.kind, "TEXT") for _, values in X.items()]
    listed = ", ".join(map(" ".join, zip(names, kinds, strict=True)))
    connection.execute(f"DROP TABLE IF EXISTS {table_name}")
    connection.execute(f"CREATE TABLE {table_name} ({listed}, place INTEGER)")
    writers = {"M": str, "m": lambda duration: str(duration).replace("+", "")}
    times = {
        n: v.map(writers[v.dtype.kind], na_action="ignore")
        for n, v in X.items()
        if v.dtype.kind in "Mm"
    }
    cells = [plain(values) for _, values in X.assign(**times).items()]
    rows = list(zip(*cells, range(len(X)), strict=True))
    mark = "%s" if dialect == "postgresql" else "?"
    marks = ", ".join([f"({', '.join([mark] * len(rows[0]))})"] * len(rows))
    insert = f"INSERT INTO {table_name} VALUES {marks}"
    connection.execute(insert, [cell for row in rows for cell in row])
    cursor = connection.execute(engine.to_sql(model, table, dialect, **options))
    found = pd.DataFrame(cursor.fetchall(), columns=[about[0] for about in cursor.description])
    return found.sort_values("place")


def assert_same(found, model, X):
    if hasattr(model, "classes_"):
        assert list(found) == model.predict(X).tolist()
    else:
        np.testing.assert_allclose(list(found), model.predict(X), rtol=1e-11, atol=1e-11)


def module_of(model):
    names = {}
    exec(engine.to_python(model), names)
    return names


def by_python(model, X):
    return list(map(module_of(model)["predict"], X.to_dict("records")))


def as_loaded(text, separator=","):
    """Load CSV as `sqlite3 .import` and `csv.DictReader` do, with every cell as plain text."""
    return pd.DataFrame(csv.DictReader(io.StringIO(text), delimiter=separator), dtype=object)

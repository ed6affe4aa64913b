"""A random table, written in a random dialect, reads back as the same table."""

import csv
import datetime
import io
import random

import pytest

from tests.helpers import plain, read

NAMES = [
    "größe",
    "unit price",
    'a "quoted" name',
    "x;y",
    "a,b",
    "<b>x</b>",
    "%{x}",
    "n°",
    "it's",
    "p|q",
]
LEVELS = [
    "None",
    "São Paulo",
    "a, b",
    'say "hi"',
    "x;y",
    "<5 years",
    "$5-$10",
    "*a*",
    "l'eau",
    "3rd",
]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]
LOCALES = [("", "."), (",", "."), ("", ","), (".", ","), ("\u00a0", ","), ("'", ".")]


def random_column(rng, rows, locale, has_missing):
    """Return random values, and the cells as a person might have saved them."""
    kind, missing_word = (
        rng.choice(["amount", "count", "label", "date"]),
        rng.choice(["", "", "NA", "n/a"]),
    )
    if kind == "label":
        levels = rng.sample(LEVELS, rng.randint(2, 4))
        values, write = [levels[n % len(levels)] for n in range(rows)], str
    elif kind == "date":
        values = [
            datetime.datetime(rng.randint(1990, 2030), rng.randint(1, 12), rng.randint(1, 28))
            for _ in range(rows)
        ]
        values[-1], spelling = values[-1].replace(day=25), rng.choice(DATES)

        def write(value):
            return value.strftime(spelling)
    elif kind == "count":
        values, write = [rng.randint(2, 40) for _ in range(rows)], str
    else:
        values = [round(rng.uniform(-1, 1) * 10 ** rng.randint(0, 7), 2) for _ in range(rows)]
        sign, minus = rng.choice(["{}", "${}", "{} €"]), rng.choice(["-{}", "({})"])

        def write(value):
            digits = f"{abs(value):,.2f}".translate({ord(","): locale[0], ord("."): locale[1]})
            return (minus if value < 0 else "{}").format(sign.format(digits))

    values = [
        None if has_missing and 0 < n < rows - 1 and rng.random() < 0.05 else v
        for n, v in enumerate(values)
    ]
    return values, [missing_word if value is None else write(value) for value in values]


@pytest.mark.parametrize("seed", range(300))
def test_round_trip(seed):
    rng = random.Random(seed)
    rows, locale = rng.choice([12, 39, 41, 150]), rng.choice(LOCALES)
    # One column is kept full, since a row of nothing but missing values is a blank row.
    names = rng.sample(NAMES, rng.randint(3, 7))
    columns = {name: random_column(rng, rows, locale, name != min(names)) for name in names}
    pad, has_header = rng.choice(["", "", " "]), rng.random() < 0.85
    records = list(zip(*(cells for _, cells in columns.values()), strict=True))
    lines = [list(columns)] if has_header else []
    lines += [[pad + cell + pad for cell in row] for row in records]
    if rng.random() < 0.3:
        lines.insert(rng.randint(2, rows), [])
    if has_header and rng.random() < 0.4:
        lines = [["Monthly report"], *[[]] * rng.randint(0, 2), *lines]
    text = io.StringIO()
    quoting, line_end = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), rng.choice(["\n", "\r\n"])
    csv.writer(
        text, delimiter=rng.choice(",;\t|"), quoting=quoting, lineterminator=line_end
    ).writerows(lines)

    frame = read(
        text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    ).frame
    assert (list(frame) == list(columns)) == has_header
    assert [plain(values) for _, values in frame.items()] == [
        values for values, _ in columns.values()
    ]

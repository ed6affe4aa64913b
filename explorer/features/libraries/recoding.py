"""Variants of a problem whose columns are coded in other ways, to compare the libraries on."""

from dataclasses import replace

import numpy as np
import pandas as pd

from engine.data.encoding import learn_encoding
from engine.errors import InputError
from engine.problem.problem import Problem

MOST_LEVELS = 100
_MOST_CELLS = 30_000_000


def categories(problem: Problem) -> list[str]:
    """Return the names of the columns that are unordered categories."""
    schema, _ = learn_encoding(problem.inputs[:2000])
    return [column.name for column in schema.columns if column.scale == "category"]


def as_codes(problem: Problem) -> Problem:
    """Replace each category by the numbers 0, 1, 2… in the order of its levels' names."""
    inputs = problem.inputs.copy()
    for name in categories(problem):
        codes = pd.factorize(inputs[name].astype(object), sort=True)[0]
        inputs[name] = np.where(codes < 0, np.nan, codes)
    return replace(problem, inputs=inputs)


def one_hot(problem: Problem) -> Problem:
    """Replace each category by a 0/1 column for each of its commonest levels."""
    commonest = {
        n: problem.inputs[n].value_counts().index[:MOST_LEVELS] for n in categories(problem)
    }
    width = problem.inputs.shape[1] + sum(map(len, commonest.values()))
    if width * len(problem.target) > _MOST_CELLS:
        raise InputError(
            f"One-hot columns would fill over {_MOST_CELLS:,} cells. Filter the rows, or leave "
            "out some categories, on the Data page."
        )
    columns: dict[str, pd.Series] = {}
    for name, values in problem.inputs.items():
        if name not in commonest:
            columns[name] = values
        for level in sorted(commonest.get(name, ()), key=str):
            indicator = _unused_name(f"{name} = {level}", [*problem.inputs, *columns])
            columns[indicator] = (values == level) * 1.0
    return replace(problem, inputs=pd.DataFrame(columns))


def with_noise_column(problem: Problem) -> Problem:
    """Add a last column of random numbers, with a different value in every row."""
    noise = np.random.default_rng([problem.task_spec.seed, 1]).random(len(problem.target))
    name = _unused_name("added noise", list(problem.inputs))
    return replace(problem, inputs=problem.inputs.assign(**{name: noise}))


def _unused_name(name: str, taken: list[str]) -> str:
    return _unused_name(f"{name}_", taken) if name in taken else name

"""The tables of the lessons: the samples, the toys, and a few that are small enough to read."""

from io import BytesIO
from typing import NamedTuple

import numpy as np

from engine import read_table
from engine.problem.building import build_problem
from engine.problem.problem import Problem, subproblem, with_every_row
from engine.problem.task_spec import TaskSpec
from explorer.runtime import work
from explorer.state import sources
from explorer.state.exercises import attempt
from explorer.state.workspace import TableChoices


class ToyOptions(NamedTuple):
    """How a lesson draws a toy table. The fields have the names of a link's parameters."""

    rows: int
    noise: float
    holdout: int  # the percentage of rows


TOYS = {
    "moons": ToyOptions(1000, 0.35, 50),
    "xor": ToyOptions(400, 0.0, 25),
    "diagonal": ToyOptions(400, 0.1, 50),
    "curve": ToyOptions(400, 0.2, 25),
}
EXAMPLES = {
    "four points": "x,label\n0.02,1\n0.07,1\n0.13,0\n0.21,0\n",
    "countries": (
        "country,spend\nFrance,30\nFrance,34\nIndia,12\nIndia,16\nJapan,41\nJapan,37\nPeru,20\nPeru,18\n"
    ),
    "houses": "area,price\n140,270\n120,230\n110,190\n70,90\n60,70\n50,80\n",
}


def key_for(name: str) -> work.Key:
    """Return the key of an example in the result cache."""
    return work.Key(("lesson table", name), private=False)


def problem_for(name: str) -> Problem:
    """Return an example's problem. No visitor's choices affect it, so all visitors share it."""
    attempt.require_unhidden_sample(name)
    return work.compute(key_for(name), lambda: build_example(name), "Reading", may_ask=False)


def build_example(name: str) -> Problem:
    """Read or draw the example of this name, whose last column is the target."""
    if name in EXAMPLES:
        return _tiny_problem(EXAMPLES[name])
    toy = TOYS.get(name)
    choices = TableChoices()
    source = (
        sources.toy(name, toy.rows, toy.noise, 0, choices) if toy else sources.sample(name, choices)
    )
    table = read_table(BytesIO(source.content()))
    problem = build_problem(
        table, TaskSpec(table.frame.columns[-1], held_out_share=toy.holdout / 100 if toy else 0.25)
    )
    return with_every_row(problem) if name == "play_tennis" else problem


def _tiny_problem(text: str) -> Problem:
    """Return the problem of a CSV table that is too small to spare any rows for a hold-out.

    A copy of the rows is held out instead, and its score is never shown.
    """
    header, *lines = text.splitlines(keepends=True)
    table = read_table(BytesIO("".join([header, *lines * 4]).encode()))
    target = table.frame.columns[-1]
    problem = build_problem(
        table, TaskSpec(target, task="classes" if target == "label" else "number")
    )
    rows = np.arange(2 * len(lines))
    return subproblem(problem, rows, rows >= len(lines))

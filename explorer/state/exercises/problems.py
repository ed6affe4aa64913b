"""Building an exercise's problem, whole for marking or without its held-out rows for a student.

This is the one place where the held-out score is hidden. The pages are given a problem that has no
held-out rows and a table that lacks their targets, so there is nothing that a page could reveal.
"""

import hashlib
from dataclasses import replace
from typing import NoReturn

from engine import InputError
from engine.data.reading.notes import Note, quote
from engine.data.table import Table
from engine.evaluation.scorers import Scorer, scorers_for
from engine.problem.problem import Problem, scored_by_accuracy, without_held_out_rows
from engine.render.wording import counted
from explorer.runtime import work
from explorer.state import choice, held_files, sources
from explorer.state.choice import ChosenProblem, OpenedTable
from explorer.state.exercises.records import Exercise
from explorer.state.sources import TableSource
from explorer.state.uploads import UserFile
from explorer.state.workspace import compacted

WAITING = (
    "This needs the held-out rows, so it waits until you have handed in the exercise. "
    "Your cross-validated score is in the sidebar."
)


def source_of(exercise: Exercise) -> TableSource | None:
    """Return an exercise's table, or None if that is a file which has yet to be dropped in."""
    choices = compacted(exercise.choices)
    if choices.file:
        file = held_files.find(choices.file)
        return sources.own(file, choices) if file else None
    if exercise.table in sources.TOY_TITLES:
        shape = exercise.toy_rows, exercise.toy_noise
        return sources.toy(exercise.table, *shape, exercise.seed, choices)
    return sources.sample(exercise.table, choices)


def table_title(exercise: Exercise) -> str:
    """Return the name by which an exercise's table is known on screen."""
    if file := exercise.choices.file:
        return file.name
    return sources.built_in_titles().get(exercise.table, exercise.table)


def take_table_file(exercise: Exercise, file: UserFile) -> None:
    """Hold the file that an exercise was set on, under any name. Refuse any other content."""
    expected = exercise.choices.file
    if not expected or file.digest != expected.sha256:
        raise InputError(
            f"Its content is not that of {quote(table_title(exercise))}, on which the exercise "
            "was set. Use the file as it was handed out: saving it again changes it."
        )
    held_files.hold(file)


def table_sha256(source: TableSource) -> str:
    """Return the hash of a table's file."""
    key = source.key.plus("sha256")
    return work.compute(key, lambda: hashlib.sha256(source.content()).hexdigest(), may_ask=False)


def whole_problem(exercise: Exercise, source: TableSource) -> ChosenProblem:
    """Return an exercise's problem with its held-out rows, whatever the visitor has chosen."""
    opened = choice.open_source(source)
    if opened.failures:
        raise InputError(f"The exercise no longer fits its table. {opened.failure_messages[0]}")
    if absent := opened.absent_columns:
        raise InputError(f"The exercise no longer fits its table. {opened.table.lacking(*absent)}")
    share = exercise.held_out_percent / 100
    chosen = choice.choose(
        opened, replace(opened.task_spec, held_out_share=share, seed=exercise.seed)
    )
    if exercise.measure != "accuracy" or not chosen.problem.is_scored_by_auc:
        return chosen
    # The pages must recommend what does best by the score that the teacher will mark.
    key = chosen.key.plus("by accuracy")
    problem = work.compute(key, lambda: scored_by_accuracy(chosen.problem), may_ask=False)
    return ChosenProblem(opened, problem, key)


def hidden_problem(whole: ChosenProblem) -> ChosenProblem:
    """Return the problem without its held-out rows, and its table without their targets."""
    opened = whole.opened
    key = whole.key.plus("hidden hold-out")
    table, problem = work.compute(key, lambda: _hide(opened.table, whole.problem), may_ask=False)
    source = replace(opened.source, content=_refuse_content, path=None)
    return ChosenProblem(OpenedTable(source, table, key), problem, key)


def _hide(table: Table, problem: Problem) -> tuple[Table, Problem]:
    names = [problem.target_name, *table.related_to(problem.target_name)]
    is_hidden = table.frame.index.isin(problem.inputs.index[problem.held_out])
    frame = table.frame.assign(**{name: table.frame[name].mask(is_hidden) for name in names})
    rows = counted(len(problem.held_out_rows), "held-out row")
    # The reader's remarks on the target count its cells, including the held-out ones.
    remarks = [note for note in table.remarks if note.column not in names]
    remarks += [Note(f"left blank in the {rows} until you hand in.", name) for name in names]
    hidden = replace(table, frame=frame, remarks=remarks, as_read=None, second_tables={})
    return hidden, without_held_out_rows(problem, WAITING)


def _refuse_content() -> NoReturn:
    raise InputError(WAITING)


def scorer_of(exercise: Exercise, problem: Problem) -> Scorer:
    """Return the scorer by which an exercise's models are judged."""
    scorers = scorers_for(problem)
    if exercise.measure not in scorers:
        raise InputError(f"The exercise’s score, {quote(exercise.measure)}, does not suit it.")
    return scorers[exercise.measure]

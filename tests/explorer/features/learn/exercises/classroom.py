"""Exercises, submission files and steps that the tests of exercises share."""

import html
import re
from urllib.parse import parse_qs, urlsplit

import msgspec

from engine.editing.edits import Edit, NamedSplit
from engine.editing.step_records import as_records
from explorer.runtime.paths import HOME
from explorer.state.exercises.catalog import READY_MADE
from explorer.state.exercises.records import SUBMISSION, ModelRecord, Submission
from explorer.state.uploads import UserFile
from tests.explorer.driving import go, kept, press, start, workspace

BY_HAND = READY_MADE["titanic-by-hand"]
BARE_ROOT = Edit((), "leaf")
BY_SEX = NamedSplit("sex", "category", None, (("female",), ("male",)), 2, None)
ONE_SPLIT = (BARE_ROOT, Edit((), "split", BY_SEX))


def by_age(cut):
    """Return the steps that split on sex, and then the male rows at this age."""
    split = NamedSplit("age", "number", (cut,), (), 2, 1)
    return (*ONE_SPLIT, Edit(((BY_SEX, 1),), "split", split))


def submission(name, steps=ONE_SPLIT, exercise=BY_HAND, family="cart", answer="Yes", **settings):
    """Return the content of a submission file for an exercise on a sample."""
    table = UserFile("", (HOME / "sample_data" / f"{exercise.table}.csv").read_bytes())
    answers = (answer,) * len(exercise.questions)
    model = ModelRecord(family, settings, as_records(steps))
    return SUBMISSION.written(Submission(name, answers, model, exercise, table.digest))


def changed(exercise, **changes):
    return msgspec.structs.replace(exercise, **changes)


def card(app):
    """Return the text of the sidebar, which holds the exercise's card."""
    bodies = " ".join(element.proto.body for element in app.sidebar.get("html"))
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", bodies)).split())


def tree_history(app):
    work = workspace(app)
    (target,) = work.tables[work.table].targets.values()
    return target.trees["CARTClassifier"]


def write_file(app, name="Student 1"):
    """Type a name and press Hand in. Return the file's content."""
    go(app, "learn").text_input(key="attempt:name").set_value(name)
    press(app, "Hand in")
    return workspace(app).attempt.file.encode()


def download_file(app):
    return app.download_button(key="attempt:download").click().run()


def teachers_link(app):
    """Return the `exercise` parameter of the link that the teacher is shown."""
    (code,) = app.code
    return parse_qs(urlsplit(code.value).query)["exercise"][0]


def drop(app, files):
    """Drop files, given by name, into the Mark view."""
    contents = [(name, content, "application/json") for name, content in files.items()]
    return app.file_uploader[0].set_value(contents).run()


def mark(files):
    return drop(start("learn", part="exercises", view="mark"), files)


def marks(app):
    """Return the marked rows, by their file's name or else by their own."""
    job = kept(app, "Marking").job
    return {row.file.name if row.file else row.name: row for row in job.rows(1)}

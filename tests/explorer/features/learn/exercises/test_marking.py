"""Marking handed-in files, and the figures that the teacher's guide promises."""

import io
import json
import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import engine
from engine import progress
from explorer.features.learn.exercises import marking
from explorer.runtime.memory_guard import MemoryLimitExceeded
from explorer.runtime.paths import HOME
from explorer.runtime.scheduling import TimeLimitExceeded
from explorer.state.exercises.catalog import READY_MADE
from tests.explorer.driving import kept, notices, press, text_of, view
from tests.explorer.features.learn.exercises.classroom import (
    BY_HAND,
    by_age,
    changed,
    drop,
    mark,
    marks,
    submission,
)
from tests.explorer.walking import Walker

SAVED = Path(__file__).parents[4] / "export" / "saved" / "submission-1.json"
TUNING = changed(BY_HAND, task="tune", max_size=50)


@pytest.fixture(scope="module")
def titanic():
    table = engine.read_table(HOME / "sample_data" / "titanic.csv")
    return engine.Experiment(table, "outcome", seed=1)


def accuracy(titanic, survives):
    X, y = titanic.held_out[:2]
    return np.mean(survives(X) == (y == "survived"))


def test_scores_are_those_of_the_rules_on_the_held_out_rows(titanic):
    app = mark({"1.json": submission("Student 1"), "2.json": submission("Student 2", by_age(9.5))})
    rows = marks(app)
    women = accuracy(titanic, lambda X: X["sex"] == "female")
    with_boys = accuracy(titanic, lambda X: (X["sex"] == "female") | (X["age"] <= 9.5))
    assert rows["1.json"].scores.held_out == pytest.approx(women)
    assert rows["2.json"].scores.held_out == pytest.approx(with_boys)
    assert rows["Baseline"].scores.held_out == pytest.approx(accuracy(titanic, lambda X: False))
    assert (rows["2.json"].scores.model, rows["2.json"].scores.columns) == (
        "CART, 3 leaves",
        "sex, age",
    )
    assert rows["Automatic tree"].scores.model == "CART, 6 leaves"
    assert view(app, "headline")["title"] == "2 of 2 files meet the task"


@pytest.mark.parametrize("name", ["submission-1.json", "submission-2.json", "submission-3.json"])
def test_a_saved_file_of_each_version_is_still_marked(titanic, name):
    row = marks(mark({name: SAVED.with_name(name).read_bytes()}))[name]
    assert (row.name, row.file.submission.answers[0]) == ("Student 1", "Sex, since it gains most.")
    assert row.scores.held_out == pytest.approx(accuracy(titanic, lambda X: X["sex"] == "female"))
    assert not row.scores.broken_rule


def test_each_bad_file_gets_its_own_cause_and_stops_no_other():
    good = submission("Student 1")
    forged = json.loads(submission("Student 7"))
    forged["submission"]["held_out"] = forged["submission"]["model"]["held_out"] = 1.0
    files = {
        "a.json": (good, ""),
        "b.json": (good, "It is a duplicate of “a.json”."),
        "c.json": (good[:200], "This submission file is damaged"),
        "d.json": (b"", "The file is empty."),
        "e.csv": (b"a,b\n1,2", "This is not a submission"),
        "f.json": (SAVED.with_name("project-2.json").read_bytes(), "This is a project file"),
        "g.json": (good + b" " * 250_000, "may have up to 250 kB"),
        "h.json": (good.replace(b'"version":3', b'"version":99'), "Upgrade Tree Explorer"),
        "i.json": (
            submission("Student 2", (), READY_MADE["credit-pruning"]),
            "another exercise, “Prune",
        ),
        "j.json": (
            submission("Student 3", exercise=changed(BY_HAND, seed=2)),
            "another version of this",
        ),
        "k.json": (submission("Student 4", (), max_depth=4), "leaves, over the limit of 6"),
        "l.json": (
            submission("Student 5", (), family="forest", n_estimators=5),
            "not a single tree",
        ),
        "m.json": (submission("Student 6", max_depth=10**9), "max_depth is not on offer"),
        "n.json": (json.dumps(forged).encode(), ""),
        "o.json": (
            submission("Student 8", by_age(9.5)).replace(b'"age"', b'"size"'),
            "1 edit could not",
        ),
        "p.json": (submission("Student 9"), "“q.json”, has the same name"),
        "q.json": (submission("student 9", by_age(5.5)), "“p.json”, has the same name"),
        "r.json": (submission("Student 10", family="eval"), "there is no model 'eval'"),
    }
    app = mark({name: content for name, (content, _) in files.items()})
    assert notices(app) == []
    rows = marks(app)
    for name, (_, cause) in files.items():
        assert cause in rows[name].note if cause else not rows[name].note, name
        assert rows[name].note in text_of(app)
    assert rows["n.json"].scores == rows["a.json"].scores
    assert view(app, "headline")["title"] == "5 of 18 files meet the task"
    other = marking.exercise_id(READY_MADE["credit-pruning"])
    app.selectbox(key="marking:exercise").set_value(other).run()
    assert "The tree is not pruned." in marks(app)["i.json"].note


def test_a_file_with_any_one_value_replaced_gets_a_row():
    good = submission("Student 1", by_age(9.5), max_depth=3).decode()
    values = re.finditer(r'(?<=[:\[,])("[^"]*"(?!:)|[\d.]+|null)', good)
    values = [m for m in values if m.start() < good.index('"exercise"')]
    generator = random.Random(0)
    others = ["null", "-1", "0", "3", "1e308", "99999999999", '"age"', '""', "[]", "true"]
    files = {f"good {n}.json": submission(f"Student {n}") for n in (2, 3)}
    for number in range(120):
        at = generator.choice(values)
        text = good[: at.start()] + generator.choice(others) + good[at.end() :]
        files[f"{number}.json"] = text.encode()
    app = mark(files)
    assert notices(app) == []
    assert all(marks(app)[name].scores or marks(app)[name].note for name in files)


def test_users_text_stays_text_on_the_page_and_in_the_spreadsheet(monkeypatch):
    walker = Walker(monkeypatch)
    exercise = changed(BY_HAND, questions=("=1+1",))
    content = submission("=HYPERLINK(1)", exercise=exercise, answer='@SUM(A1),"<img src=x>"\n*a*')
    app = mark({"+x.json": content})
    assert "<img" not in "".join(element.proto.body for element in app.get("html"))
    table = pd.read_csv(io.BytesIO(walker.downloads["marks.csv"]())).set_index("file")
    row = table.loc["'+x.json"]
    assert (row["name"], row["1. =1+1"]) == ("'=HYPERLINK(1)", '\'@SUM(A1),"<img src=x>"\n*a*')
    assert row["held-out accuracy"] == pytest.approx(marks(app)["+x.json"].scores.held_out)
    assert row["meets the task"] == "yes"
    female, male = row["rules or settings"].splitlines()
    assert re.fullmatch("sex.*female.* → survived", female)
    assert re.fullmatch("sex.* male.* → died", male)


def test_each_students_tree_can_be_looked_at():
    app = mark({"1.json": submission("Student 1"), "2.json": submission("Student 2", by_age(9.5))})
    app.toggle(key="marking:models").set_value(True).run()
    names = [row["cells"][0] for row in view(app, "table")["rows"]]
    for name, nodes in (("Student 1", 3), ("Student 2", 5), ("Automatic tree", 11)):
        kept(app, "Marking").opened = names.index(name)
        assert len(view(app.run(), "stage")["panes"][0]["scene"]["nodes"]) == nodes
        assert name in text_of(app)


def test_up_to_200_files_are_taken():
    app = mark({f"{n}.json": b"{}" for n in range(199)})
    assert view(app, "headline")["title"] == "None of these files can be marked"
    drop(app, {"a.json": submission("Student 1"), "b.json": submission("Student 2")})
    assert notices(app) == [
        "The files were not taken. That makes 201 files, and up to 200 are marked at once."
    ]
    drop(app, {"a.json": submission("Student 1")})
    assert view(app, "headline")["title"] == "1 of 200 files meets the task"


def boosters(*rounds):
    return {
        f"{at}.json": submission(f"Student {at}", (), TUNING, "xgb", n_estimators=count)
        for at, count in enumerate(rounds)
    }


def test_a_model_past_the_hosts_limits_gets_a_row_and_the_others_are_marked(hosted, monkeypatch):
    hosted(trees=20)
    clock = [0.0]
    score_model = marking.score_model

    def costly(exercise, candidate, chosen):
        if candidate.title == "Student 1":
            clock[0] += 16
            progress.report(0.5)
        if candidate.title == "Student 2":
            raise MemoryLimitExceeded("It would need about 2,000 MB.")
        return score_model(exercise, candidate, chosen)

    monkeypatch.setattr(marking, "score_model", costly)
    monkeypatch.setattr(marking, "thread_time", lambda: clock[0])
    rows = marks(mark(boosters(50, 10, 10, 10)))
    assert "too large for this host: it has 50 trees, and the limit is 20" in rows["0.json"].note
    assert "too slow for this host, which gives each file 15 seconds" in rows["1.json"].note
    assert rows["2.json"].note.startswith("The model is too large for this host.")
    assert (rows["3.json"].note, rows["3.json"].scores.model) == ("", "XGBoost style, 10 rounds")


def test_a_job_that_the_host_stops_keeps_its_marks_and_can_go_on(hosted, monkeypatch):
    hosted(trees=20)
    score_model, scored = marking.score_model, []

    def too_slow_for_one(exercise, candidate, chosen):
        scored.append(candidate.title)
        if candidate.title == "Student 1":
            raise TimeLimitExceeded("This host stops work after 60 seconds.")
        return score_model(exercise, candidate, chosen)

    monkeypatch.setattr(marking, "score_model", too_slow_for_one)
    app = mark(boosters(5, 5, 5))
    assert notices(app) == ["The host’s limits stopped the job with 2 files to go."]
    assert [marks(app)[f"{at}.json"].note for at in range(3)] == ["", *["Not marked yet."] * 2]
    press(press(app, "Mark the rest"), "Mark the rest")
    notes = [marks(app)[f"{at}.json"].note for at in range(3)]
    assert (notes, notices(app)) == (["", "The model is too slow for this host.", ""], [])
    assert scored.count("Student 0") == 1

"""A teacher sets an exercise, and a student opens it, works on it, hands it in and leaves it."""

import base64
import json
import random
import zlib

import pytest

from engine import InputError
from engine.editing.edits import Edit
from engine.editing.steps import Pruning
from explorer.state.exercises.link import MAX_LINK_LENGTH, exercise_in, link_text
from explorer.state.exercises.records import read_submission
from explorer.state.link_format import packed
from explorer.state.workspace import TableChoices
from tests.explorer.driving import (
    address_of,
    go,
    kept,
    link_of,
    notices,
    press,
    reload,
    rows,
    start,
    storage_of,
    upload,
    view,
    workspace,
)
from tests.explorer.features.learn.exercises.classroom import (
    BARE_ROOT,
    BY_HAND,
    ONE_SPLIT,
    by_age,
    card,
    changed,
    download_file,
    mark,
    marks,
    teachers_link,
    tree_history,
    write_file,
)

SHOP = rows(
    "visits,town,bought", lambda n: f"{n % 20},{'ab'[n % 2]},{'yes' if n % 20 > 8 else 'no'}", 60
)


def setting_form():
    return start("learn", part="exercises", view="set-your-own")


def test_the_teachers_link_holds_the_table_the_task_and_the_questions():
    app = setting_form()
    app.selectbox(key="table").set_value("penguins").run()
    app.selectbox(key="target").set_value("body_mass_g").run()
    workspace(app).seed, workspace(app).held_out_percent = 7, 40
    app.selectbox(key="draft:task").set_value("tune").run()
    app.number_input(key="draft:size:tune").set_value(30)
    app.text_area(key="draft:questions").set_value("Why *that* rate?\n\n  <b>And</b> depth? ").run()
    exercise = exercise_in(teachers_link(app))
    assert (exercise.table, exercise.choices.target) == ("penguins", "body_mass_g")
    assert (exercise.task, exercise.max_size, exercise.measure) == ("tune", 30, "RMSE")
    assert (exercise.seed, exercise.held_out_percent) == (7, 40)
    assert exercise.questions == ("Why *that* rate?", "<b>And</b> depth?")

    student = start("learn", exercise=teachers_link(app))
    assert notices(student) == []
    assert "Tune a booster of at most 30 rounds." in card(student)
    assert "2. &lt;b&gt;And" in "".join(one.proto.body for one in student.main.get("html"))
    assert len(kept(student, "OnScreen").chosen.problem.target) in (205, 206)  # of 342


@pytest.mark.parametrize(
    ("questions", "message"),
    [
        ("Why?\n" * 7, "There are 7 questions, and the limit is 6."),
        ("Why?\n" + "x" * 301, "Question 2 has 301 characters, and the limit is 300."),
        (
            "\n".join(
                "".join(map(chr, random.Random(n).sample(range(0x4E00, 0x9FFF), 300)))
                for n in range(6)
            ),
            "and the limit is 4,000. Shorten the questions",
        ),
    ],
    ids=["many", "long", "link"],
)
def test_the_teacher_gets_no_link_past_a_limit(questions, message):
    app = setting_form().text_area(key="draft:questions").set_value(questions).run()
    assert message in notices(app)[0]
    assert not app.code


def test_a_link_that_is_cut_or_altered_is_refused_or_means_the_same():
    text = link_text(BY_HAND)
    generator = random.Random(0)
    places = generator.sample(range(len(text)), 100)
    altered = [text[:at] + generator.choice("aZ9-% é") + text[at + 1 :] for at in places]
    refused = 0
    for damaged in [*altered, *(text[:at] for at in places)]:
        try:
            assert exercise_in(damaged) == BY_HAND
        except InputError as error:
            refused += "damaged" in str(error)
    assert refused > 190


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (link_text(BY_HAND)[:-40], "This exercise link is damaged."),
        ("a" * (MAX_LINK_LENGTH + 1), "it has 4,001 characters, and the limit is 4,000"),
        (base64.urlsafe_b64encode(zlib.compress(b" " * 10**6)).decode(), "is damaged"),
        (packed({"version": 99, "exercise": {}}), "set with a newer Tree Explorer"),
        (link_text(changed(BY_HAND, table="staff.csv")), "“staff.csv”, which this app does not"),
        (link_text(changed(BY_HAND, questions=("Why?",) * 7)), "is damaged"),
        (link_text(changed(BY_HAND, choices=TableChoices())), "it has no target"),
    ],
    ids=["cut", "long", "bomb", "newer", "table", "questions", "target"],
)
def test_a_bad_link_says_why_and_starts_nothing(text, message):
    app = start("learn", exercise=text)
    assert message in notices(app)[0]
    assert not workspace(app).attempt


def test_the_card_says_whether_a_tree_by_hand_meets_the_task():
    app = go(start("learn", exercise=link_text(changed(BY_HAND, max_size=4))), "grow")
    for steps, verdict in [
        ((BARE_ROOT,), "Not yet. The tree has no split."),
        (ONE_SPLIT, "Task met. CART, 2 leaves."),
        (by_age(9.5), "Task met. CART, 3 leaves."),
        ((BARE_ROOT, Edit((), "grow", levels=3)), "The tree has 8 leaves, over the limit of 4."),
        ((BARE_ROOT, Edit((), "grow", levels=2)), "Not yet. The algorithm chose 2 splits."),
    ]:
        tree_history(app).push(steps)
        assert verdict in card(app.run())


def test_the_card_judges_a_pruned_tree_and_a_booster():
    app = start("grow", exercise=link_text(changed(BY_HAND, task="prune")))
    assert "Not yet. The tree is not pruned." in card(app)
    tree_history(app).prune(Pruning("errors", 0.1))
    assert "Task met. CART, 2 leaves." in card(app.run())

    app = start("learn", exercise=link_text(changed(BY_HAND, task="tune", max_size=10)))
    work = workspace(app)
    work.settings |= {"boosting:n_estimators": 20, "forest:n_estimators": 5}
    assert "Not yet. The booster has 20 rounds, over the limit of 10." in card(app.run())
    work.settings["boosting:n_estimators"] = 10
    assert "Task met. XGBoost style, 10 rounds." in card(app.run())
    work.families["ensemble"] = "forest"
    assert "Not yet. Random forest is not a booster." in card(app.run())


def test_the_table_the_target_and_the_hold_out_are_fixed():
    app = go(start("learn", exercise="titanic-by-hand"), "data")
    assert {"table", "target"}.isdisjoint(box.key for box in app.selectbox)
    tree_history(app).push(ONE_SPLIT)
    before = kept(app.run(), "OnScreen").chosen.problem
    work = workspace(app)
    work.seed, work.held_out_percent, work.table = 5, 10, "credit"
    work.tables["titanic"].target, work.tables["titanic"].used = "sex", {"age": False}
    (message,) = notices(app.run())
    assert "that change was undone" in message
    after = kept(app, "OnScreen").chosen.problem
    assert after.task_spec == before.task_spec
    assert after.inputs.equals(before.inputs)
    assert tree_history(app).steps == ONE_SPLIT
    assert notices(app.run()) == []


def test_a_reload_or_the_link_again_keeps_the_work_and_the_answers():
    app = start("learn", exercise="titanic-by-hand")
    tree_history(app).push(ONE_SPLIT)
    app.text_area(key="attempt:answer:1").set_value("Women in first class.").run()
    go(app, "grow")
    assert link_of(app) == {"exercise": "titanic-by-hand"}
    assert "table" not in address_of(app)
    held = storage_of(app)
    new_tab = storage_of(app, current=None, latest=held.current)
    for later in (reload(app), start("grow", new_tab, exercise="titanic-by-hand")):
        assert notices(later) == []
        assert "Task met. CART, 2 leaves." in card(later)
        assert view(later, "headline")["scores"][0]["values"] == ["hidden"]
        assert go(later, "learn").text_area(key="attempt:answer:1").value == "Women in first class."


def test_leaving_brings_back_the_earlier_work_and_keeps_the_attempt():
    app = start("grow", table="titanic")
    tree_history(app).push(by_age(9.5))
    workspace(app).settings["tree:max_depth"] = 2
    app = start("learn", storage_of(app.run()), exercise="titanic-by-hand")
    assert tree_history(app).steps == (BARE_ROOT,)
    tree_history(app).push(ONE_SPLIT)
    press(go(app, "grow"), "Leave")
    assert not workspace(app).attempt
    assert (tree_history(app).steps, workspace(app).seed) == (by_age(9.5), 0)
    assert workspace(app).settings == {"tree:max_depth": 2}
    assert "exercise" not in address_of(app)
    assert (
        tree_history(start("grow", storage_of(app), exercise="titanic-by-hand")).steps == ONE_SPLIT
    )


def test_a_teacher_who_tries_many_exercises_returns_to_the_same_form():
    app = go(start("grow", table="penguins"), "learn")
    app.button_group(key="part").set_value("Exercises").run()
    app.button_group(key="exercises:tab").set_value("Set your own").run()
    link = teachers_link(app)
    assert workspace(press(app, "Try it as a student")).attempt.link == link
    for size in range(2, 8):
        app = start("learn", storage_of(app), exercise=link_text(changed(BY_HAND, max_size=size)))
        app.text_input(key="attempt:name").set_value("Student 1").run()
    assert teachers_link(press(app, "Leave")) == link


def test_the_file_holds_the_answers_and_the_model_and_is_final_once_downloaded():
    app = start("learn", exercise="titanic-by-hand")
    assert notices(press(app, "Hand in")) == ["Type your name before you hand in."]
    tree_history(app).push(by_age(9.5))
    write_file(app)
    press(app, "Change something first")
    tree_history(app).push(ONE_SPLIT)
    app.text_area(key="attempt:answer:0").set_value(" Sex. ")
    content = write_file(app, " Student  1 ")
    body = json.loads(content)["submission"]
    assert list(body) == ["name", "answers", "model", "exercise", "table_sha256"]
    assert (body["name"], body["answers"]) == ("Student 1", ["Sex.", "", ""])
    assert len(read_submission(content).model.steps) == 2

    title = view(download_file(app), "headline")["title"]
    teachers = marks(mark({"1.json": content}))["1.json"].scores.held_out
    assert title == f"Your held-out accuracy is {teachers:.1%}"
    tree_history(app).push(by_age(9.5))
    app = reload(app.run(), "learn")
    assert view(app, "headline")["title"] == title
    assert workspace(app).attempt.file.encode() == content


def test_an_exercise_on_a_teachers_file_accepts_only_that_file():
    teacher = upload(setting_form(), SHOP, "shop.csv")
    link = teachers_link(teacher)
    assert "Hand out “shop.csv” too" in notices(teacher)[0]

    app = start("learn", exercise=link)
    assert "needs the file “shop.csv”" in notices(app)[0]
    upload(app, SHOP.replace("no", "yes", 1), "shop.csv")
    assert "Its content is not that of “shop.csv”" in notices(app)[0]
    assert notices(upload(app, SHOP, "shop (1).csv")) == []
    app = reload(app, "learn")
    tree_history(app).push(())
    content = write_file(app)

    marking = mark({"1.json": content})
    assert "needs the file “shop.csv”" in notices(marking)[0]
    marking.main.file_uploader[0].upload("shop.csv", SHOP.encode()).run()
    assert marks(marking)["1.json"].scores.training == 1


def test_an_exercise_on_a_hosts_table_notices_when_that_changes(hosted, tmp_path):
    (tmp_path / "shop.csv").write_text(SHOP)
    hosted(tables=tmp_path)
    link = teachers_link(setting_form())
    content = write_file(start("learn", exercise=link))
    (tmp_path / "shop.csv").write_text(SHOP + "\n70,a,yes")
    assert "another version of the table" in marks(mark({"1.json": content}))["1.json"].note
    (tmp_path / "shop.csv").write_text(SHOP.replace("bought", "paid"))
    assert "has no column “bought”" in notices(start("grow", exercise=link))[0]

"""The whole round of an exercise: a teacher sets it, a student hands it in, and it is marked."""

import io

import pandas as pd
from playwright.sync_api import expect

from benchmarks.driving import redrawing, wait_for_tree

QUESTION = "Why *this* split, <b>first</b>?"
ANSWER = "=Most of the women survived."


def test_a_teacher_sets_an_exercise_and_marks_what_a_student_hands_in(page, address):
    teacher = page
    teacher.goto(f"{address}/learn?part=exercises&view=set-your-own")
    teacher.get_by_label("Your questions, one on each line").fill(QUESTION)
    teacher.keyboard.press("Tab")
    expect(teacher.get_by_text("and answer 1 question.")).to_be_visible()
    link = teacher.get_by_test_id("stCode").inner_text().strip()

    with teacher.context.new_page() as student:
        student.goto(link)
        card = student.locator(".st-key-exercise")
        expect(card).to_contain_text("Not yet. The tree has no split.")
        expect(student.get_by_text(f"1. {QUESTION}")).to_be_visible()
        student.get_by_label("Answer 1").fill(ANSWER)
        student.get_by_role("button", name="Go to Grow").click()
        student.get_by_role("tab", name="Edit").click()
        wait_for_tree(student)
        with redrawing(student):
            student.get_by_role("button", name="Best split").click()

        student.reload()
        wait_for_tree(student)
        expect(card).to_contain_text("Task met. CART, 2 leaves.")
        expect(card).to_contain_text("Cross-validated accuracy: 7")
        expect(student.locator(".headline")).to_contain_text("hidden")
        for part in (card, student.locator(".holds-stage")):
            expect(part).to_be_in_viewport(ratio=1)

        student.get_by_role("button", name="Answer and hand in").click()
        expect(student.get_by_label("Answer 1")).to_have_value(ANSWER)
        # The click itself ends the typing, and the file must still have the name.
        student.get_by_label("Your name").fill("Student 1")
        student.get_by_test_id("stMain").get_by_role("button", name="Hand in").click()
        with student.expect_download() as download:
            student.get_by_role("button", name="Download my file").click()
        title = student.get_by_role("heading", name="Your held-out accuracy is").inner_text()
        content = download.value.path().read_bytes()
    score = title.split()[-1]

    teacher.get_by_role("radio", name="Mark").click()
    files = {"one.json": content, "cut.json": content[:100]}
    uploader = teacher.locator(".st-key-submissions").get_by_test_id("stFileUploaderDropzoneInput")
    uploader.set_input_files(
        [{"name": name, "mimeType": "application/json", "buffer": b} for name, b in files.items()]
    )
    rows = teacher.locator(".marks tr")
    for text in (score, "CART, 2 leaves", ANSWER):
        expect(rows.filter(has_text="Student 1")).to_contain_text(text)
    expect(rows.filter(has_text="cut.json")).to_contain_text("damaged")
    expect(rows.filter(has_text="Automatic tree")).to_contain_text("6 leaves")

    teacher.get_by_text("Show each model").click()
    teacher.get_by_role("button", name="Student 1").click()
    expect(teacher.locator(".node")).to_have_count(3)
    with teacher.expect_download() as download:
        teacher.get_by_role("button", name="Marks").click()
    marks = pd.read_csv(io.BytesIO(download.value.path().read_bytes())).set_index("name")
    assert f"{marks.loc['Student 1', 'held-out accuracy']:.1%}" == score
    assert marks.loc["Student 1", f"1. {QUESTION}"] == f"'{ANSWER}"

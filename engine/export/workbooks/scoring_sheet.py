"""The sheet whose formulas score the rows that are pasted into it, for a single tree.

From the left it has the results, the hidden steps of the calculation, a column that names any
problem with a row, and the place to paste. Pasted columns are found by their names.
"""

from engine import progress
from engine.export.report_content import ReportContent
from engine.export.users_text import free_name
from engine.export.workbooks.cells import HEADER, MAX_COLUMNS, Book, Style, number_style
from engine.export.workbooks.tree_formulas import ROW, SHEET, SPARE_COLUMNS, RowFormulas
from engine.models.checks import class_names, narrow
from engine.models.registry import family_of
from engine.models.single_tree import SingleTree

_MAX_LEAVES = 300
_MAX_LOOKUP_CELLS = 100_000
_MOST_ROWS = 1000
_MOST_FORMULAS = 60_000
_RESULT_HEADER: Style = HEADER | {"bg_color": "#d9efeb"}


def scoring_note(content: ReportContent) -> str:
    """Say how to use the sheet, or why the workbook has none."""
    if reason := _reason_for_no_sheet(content):
        return f"{reason}, so there is no sheet of formulas. Score rows in the app, or export code."
    return (
        f"Paste rows with their header over the column names on the sheet “{SHEET}”. Columns are "
        "found by name, and the results appear on the left. If the results end before your rows "
        "do, select their last row from column A to “problem”, and fill it down."
    )


def _reason_for_no_sheet(content: ReportContent) -> str:
    model = content.model
    if not family_of(model).single_tree:
        return "This model is not a single tree"
    tree = narrow(model, SingleTree).tree_
    if tree.leaf_count > _MAX_LEAVES:
        return f"The tree has more than {_MAX_LEAVES} leaves"
    levels = sum(len(model.schema_.columns[at].levels) for at in tree.rules["column"].tolist())
    width = 4 * len(tree.rules) + len(tree) + model.n_features_in_ + 2 * SPARE_COLUMNS
    if levels > _MAX_LOOKUP_CELLS or width > MAX_COLUMNS:
        return "The tree has too many columns or levels for Excel"
    return ""


def add_scoring_sheets(book: Book, content: ReportContent) -> None:
    """Add the sheet of formulas and its hidden lookups, if the model can have them."""
    if _reason_for_no_sheet(content):
        return
    model, names = narrow(content.model, SingleTree), content.gains.chosen.names
    # The pasted cells lie after the formulas, so those are counted first.
    width = len(RowFormulas(model, names, 0).formulas)
    row = RowFormulas(model, names, width)
    inputs = [column.name for column in model.schema_.columns]
    results = [free_name(name, inputs) for name in row.result_names]

    sheet = book.workbook.add_worksheet(SHEET)
    book.write_row(sheet, 0, results, _RESULT_HEADER)
    book.write_row(sheet, 0, [free_name("problem", inputs)], _RESULT_HEADER, width - 1)
    book.write_row(sheet, 0, inputs, HEADER, width)
    classes = class_names(model)
    styles: dict[int, Style] = {at: {"num_format": "0.0%"} for at in range(1, len(classes) + 1)}
    if not classes:
        styles[0] = number_style(float(abs(model.tree_.value).max()))
    for at, name in enumerate(results):
        sheet.set_column(at, at, max(len(name) + 2, 12), book.format(styles.get(at)))
    sheet.set_column(len(results), width - 2, None, None, {"hidden": True})
    sheet.set_column(width - 1, width - 1, 30, book.format({"font_color": "#b3400f"}))
    sheet.set_column(width, width + len(inputs) + SPARE_COLUMNS, 13)
    hint = {"input_title": "Paste here", "input_message": "Paste your rows with their header."}
    sheet.data_validation(0, width, 0, width, {"validate": "any"} | hint)
    sheet.set_selection(0, width, 0, width)
    sheet.freeze_panes(1, 0)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    for at in range(1, max(min(_MOST_ROWS, _MOST_FORMULAS // width), 2) + 1):
        progress.checkpoint()
        for column, formula in enumerate(row.formulas):
            sheet.write_formula(at, column, formula.replace(ROW, str(at + 1)), None, "")
    row.lookups.write(book)

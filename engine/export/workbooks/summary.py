"""Writes a report as a workbook: its summary, segments, scores and importances."""

import math
from typing import Any

import numpy as np

from engine.export.gains_frame import gains_frame
from engine.export.report_content import ReportContent
from engine.export.workbooks.cells import (
    HEADER,
    MAX_CELL_LENGTH,
    WRAPPED,
    Book,
    Style,
    number_style,
    require_fits,
    write_cell,
)
from engine.export.workbooks.scoring_sheet import add_scoring_sheets, scoring_note
from engine.inspection.importance import gain_shares
from engine.render.gains import average_name, measured_rows_name
from engine.render.wording import shortened

_PERCENT: Style = {"num_format": "0.0%"}
_TICKED_FILL = "#fdf1e2"
_TEXT_WIDTH = 100  # of the summary's second column, in characters
_RULE_WIDTH = 60
_LINE_HEIGHT = 15
_HEADINGS = {
    "low": "95% from",
    "high": "95% to",
    "cumulative_rows": "Rows so far",
    "cumulative_profit": "Profit so far",
    "check": "Held-out check",
}


def workbook_bytes(content: ReportContent) -> bytes:
    """Return the content of the Excel file."""
    book = Book(content.title, content.author)
    _add_summary(book, content)
    _add_segments(book, content)
    _add_scores(book, content)
    _add_importance(book, content)
    add_scoring_sheets(book, content)
    return book.content()


def _add_sheet(book: Book, name: str) -> Any:
    """Add a sheet that prints on the width of one page."""
    sheet = book.workbook.add_worksheet(name)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    return sheet


def _fit_height(sheet: Any, row: int, text: str, width: int) -> None:
    """Make a row high enough for wrapped text, which not every spreadsheet does by itself."""
    sheet.set_row(row, min(_LINE_HEIGHT * math.ceil(max(len(text), 1) / (width * 0.95)), 409))


def _mean_style(content: ReportContent) -> Style:
    problem = content.gains.problem
    return _PERCENT if problem.classes else number_style(float(np.abs(problem.target).mean()))


def _add_summary(book: Book, content: ReportContent) -> None:
    gains, ticked = content.gains, content.gains.ticked
    sheet = _add_sheet(book, "Summary")
    sheet.hide_gridlines(2)
    sheet.set_column(0, 0, 26)
    sheet.set_column(1, 1, _TEXT_WIDTH)
    book.write_row(sheet, 0, [content.title], {"bold": True, "font_size": 16})
    whole, average = "cases" if gains.problem.classes else "total", average_name(gains.problem)
    lines: list[tuple[str, Any, Style]] = [
        ("Author", content.author, {}),
        ("Finding", content.finding[0], {"bold": True}),
        ("", content.finding[1], {}),
        *(("" if at else "Notes", note, {}) for at, note in enumerate(content.notes)),
        ("Ticked segments", ticked.segments, {}),
        ("Their rows", ticked.rows, {"num_format": "#,##0"}),
        ("Their share of the rows", ticked.share_of_rows, _PERCENT),
        (f"Their share of the {whole}", ticked.share_of_target, _PERCENT),
        (f"Their {average}", ticked.rate, _mean_style(content)),
        (
            f"{average.capitalize()} of all rows",
            gains.segments.held_out.value,
            _mean_style(content),
        ),
        ("Their profit", ticked.profit, {"num_format": "#,##0.00"}),
        *((topic, text, {}) for topic, text in content.method),
        ("Scoring new rows", scoring_note(content), {}),
    ]
    known = (line for line in lines if line[1] != "" and line[1] == line[1])
    for row, (label, value, style) in enumerate(known, 2):
        book.write_row(sheet, row, [label], {"bold": True, "valign": "top"})
        book.write_row(sheet, row, [value], WRAPPED | {"align": "left"} | style, first=1)
        _fit_height(sheet, row, str(value), _TEXT_WIDTH)


def _add_segments(book: Book, content: ReportContent) -> None:
    frame = gains_frame(content)
    require_fits(*frame.shape)
    frame["ticked"] = np.where(frame["ticked"], "yes", "no")
    frame["rule"] = [shortened(rule, MAX_CELL_LENGTH) for rule in frame["rule"]]
    whole = "Cases" if content.gains.problem.classes else "Total"
    headings = _HEADINGS | {"cumulative_target": f"{whole} so far"}
    nodes = content.gains.tree.nodes
    if not (content.gains.problem.has_training_rows or np.allclose(nodes["weight"], nodes["rows"])):
        headings |= {f"training_{name}": f"Weighted training {name}" for name in ("rate", "mean")}
    means = "rate", "mean", "low", "high", "training_rate", "training_mean"
    styles: dict[str, Style] = {
        **dict.fromkeys(means, _mean_style(content)),
        **dict.fromkeys(("cumulative_rows", "cumulative_target"), _PERCENT),
        **{name: {"num_format": "#,##0.00"} for name in ("profit", "cumulative_profit")},
        "lift": {"num_format": '0.00"×"'},
    }
    sheet = _add_sheet(book, "Segments")
    for at, (name, values) in enumerate(frame.items()):
        heading = headings.get(name, name.replace("_", " ").capitalize())
        is_number = values.dtype.kind in "if"
        alignment: Style = {"align": "right"} if is_number else {"align": "left", "indent": 1}
        book.write_row(sheet, 0, [heading], HEADER | alignment | {"text_wrap": True}, at)
        sheet.set_column(at, at, {"rule": _RULE_WIDTH, "name": 22, "check": 17}.get(name, 12))
        counts = {"num_format": "#,##0.0" if values.dtype.kind == "f" else "#,##0"}
        style = WRAPPED | alignment | styles.get(name, counts if is_number else {})
        formats = book.format(style), book.format(style | {"bg_color": _TICKED_FILL})
        for row, (value, one) in enumerate(
            zip(values.tolist(), content.gains.rows, strict=True), 1
        ):
            write_cell(sheet, row, at, value, formats[one.is_ticked])
    for row, (rule, name) in enumerate(zip(frame["rule"], frame["name"], strict=True), 1):
        _fit_height(
            sheet, row, *max((rule, _RULE_WIDTH), (name, 22), key=lambda p: len(p[0]) / p[1])
        )
    sheet.set_row(0, 2 * _LINE_HEIGHT)
    sheet.freeze_panes(1, 2)
    sheet.repeat_rows(0)
    sheet.set_footer(f"&LMeasured on {measured_rows_name(content.gains.problem)}")


def _add_scores(book: Book, content: ReportContent) -> None:
    sheet = _add_sheet(book, "Scores")
    sheet.set_column(0, 0, 42)
    sheet.set_column(1, len(content.score_headings), 14)
    book.write_row(sheet, 0, ["Score"], HEADER)
    headings = map(str.capitalize, content.score_headings)
    book.write_row(sheet, 0, headings, HEADER | {"align": "right"}, first=1)
    for row, (metric, values) in enumerate(content.scores, 1):
        style = _PERCENT if metric.is_share else number_style(float(np.nan_to_num(abs(values[0]))))
        book.write_row(sheet, row, [metric.name])
        book.write_row(sheet, row, values, style, first=1)


def _add_importance(book: Book, content: ReportContent) -> None:
    sheet = _add_sheet(book, "Importance")
    sheet.set_column(0, 0, 42)
    sheet.set_column(1, 1, 30)
    book.write_row(sheet, 0, ["Column"], HEADER)
    book.write_row(sheet, 0, ["Share of the gain"], HEADER | {"align": "right"}, first=1)
    shares, columns = gain_shares(content.model), content.model.schema_.columns
    for row, at in enumerate(np.argsort(-shares, kind="stable").tolist(), 1):
        book.write_row(sheet, row, [columns[at].name])
        book.write_row(sheet, row, [float(shares[at])], _PERCENT, first=1)
    bars = {"type": "data_bar", "bar_color": "#8fd0c7", "bar_solid": True, "min_type": "num"}
    sheet.conditional_format(1, 1, len(shares), 1, bars | {"min_value": 0})

"""Writes a report as a deck: its title, the finding, the tree, the gains, and the method."""

import io
import math
from datetime import UTC, datetime
from typing import Any

from pptx.enum.text import MSO_ANCHOR

from engine import progress
from engine.export.report_content import ReportContent
from engine.export.slides.charts import add_chart_slide
from engine.export.slides.shapes import (
    ACCENT,
    BODY,
    Area,
    add_slide,
    add_table,
    add_text,
    cell,
    in_pages,
    new_deck,
    row_height,
    set_text,
    text_height,
)
from engine.export.slides.tree_slides import add_tree_slides
from engine.inspection.gains import GainsRow
from engine.render import gains as gains_text
from engine.render.segments import rule_chips, rule_text
from engine.render.static.drawing import MUTED, Line, Span
from engine.render.static.text_width import text_width, wrapped
from engine.render.wording import number, shortened, xml_safe

_COVER_TITLE = Area(70, 90, 820, 160)
_COVER_NOTES = Area(70, 320, 820, 190)
_LONGEST_RULE = 260
_MOST_LARGE_ROWS = 6  # a table of more segments has smaller text
_FIGURES_TOP, _LIST_TOP = 135, 240


def deck_bytes(content: ReportContent) -> bytes:
    """Return the content of the PowerPoint file."""
    deck = new_deck()
    properties = deck.core_properties
    properties.title, properties.author = xml_safe(content.title), xml_safe(content.author)
    properties.last_modified_by = properties.comments = ""
    properties.created = properties.modified = datetime.now(UTC)
    _add_cover(deck, content)
    _add_finding(deck, content)
    add_tree_slides(deck, content)
    _add_gains_table(deck, content)
    add_chart_slide(deck, content.gains)
    _add_method(deck, content)
    deck.save(file := io.BytesIO())
    return file.getvalue()


def _add_cover(deck: Any, content: ReportContent) -> None:
    """Add the title, the author and the notes. Long notes follow on slides of their own."""
    slide = deck.slides.add_slide(deck.slide_layouts[0])
    title, subtitle = slide.placeholders
    title.left, title.top, title.width, title.height = _COVER_TITLE.lengths
    size = 40 if text_height(content.title, _COVER_TITLE.width, 40, True) < 150 else 26
    set_text(title, [cell(content.title, size, True)], anchor=MSO_ANCHOR.BOTTOM)
    subtitle.left, subtitle.top, subtitle.width, subtitle.height = Area(70, 262, 820, 50).lengths
    byline = " · ".join(filter(None, [content.author, shortened(content.heading.table_title, 60)]))
    byline = byline or content.finding[0]
    set_text(subtitle, [cell(byline, 18, color=ACCENT)], anchor=MSO_ANCHOR.TOP)

    # A very long paragraph is broken up, so that every piece fits on a slide.
    notes = [piece for note in content.notes for piece in wrapped(note, 15 * BODY.width, 15)]
    heights = [text_height(note, _COVER_NOTES.width, 15) + 8 for note in notes]
    if sum(heights) > _COVER_NOTES.height:
        for page in in_pages(heights, BODY.height):
            paragraphs = [cell(notes[at], 15) for at in page]
            add_text(add_slide(deck, "Notes"), BODY, paragraphs, spacing=8)
    elif notes:
        add_text(slide, _COVER_NOTES, [cell(note, 15) for note in notes], spacing=8)


def _add_finding(deck: Any, content: ReportContent) -> None:
    """Add what the ticked segments hold, in large figures above a list of them."""
    gains, (title, sentence) = content.gains, content.finding
    problem, ticked = gains.problem, gains.ticked
    slide = add_slide(deck, title, content.origin)
    add_text(slide, BODY._replace(height=46), [cell(sentence, 16, color=MUTED)])
    if not ticked.segments:
        return
    whole, mean = ("cases", "rate") if problem.classes else ("total", "mean")
    average = gains_text.rate_text(problem, gains.segments.held_out.value)
    figures = [
        (ticked.share_of_rows, gains_text.share_text(ticked.share_of_rows), "of the rows"),
        (ticked.share_of_target, gains_text.share_text(ticked.share_of_target), f"of the {whole}"),
        (ticked.rate, gains_text.rate_text(problem, ticked.rate), f"{mean}, against {average}"),
        (ticked.profit, number(ticked.profit), "profit on the rows measured"),
    ]
    known = [(text, label) for value, text, label in figures if not math.isnan(value)]
    width = BODY.width / len(known)
    for at, (text, label) in enumerate(known):
        size = min(44, 44 * (width - 12) / text_width(text, 44, True))
        area = Area(BODY.x + at * width, _FIGURES_TOP, width, 80)
        add_text(slide, area, [cell(text, size, True, ACCENT), cell(label, 15, color=MUTED)])

    widths = [80, BODY.width - 240, 160]
    header = [cell(text, 13, True) for text in ("Segment", "Rule", f"{mean.capitalize()} (95%)")]
    rows = [header]
    for row in [row for row in gains.rows if row.is_ticked][:10]:
        rate = gains_text.interval_text(problem, row.segment.held_out)
        rows.append([cell(str(row.segment.number), 13), _rule(content, row, 13), cell(rate, 13)])
    room = BODY.y + BODY.height - _LIST_TOP - 24
    rows = rows[: len(in_pages([row_height(row, widths) for row in rows], room)[0])]
    if others := ticked.segments - len(rows) + 1:
        more = cell(f"The gains table has {others:,} more.", 13, color=MUTED)
        rows.append([cell("", 13), more, cell("", 13)])
    add_table(slide, (BODY.x, _LIST_TOP), widths, rows, (0, 1))


def _rule(content: ReportContent, row: GainsRow, size: float) -> Line:
    """Return a cell with a segment's name above its rule, which is abridged if it is very long."""
    rule = rule_text(row.segment.rule, content.phrasing)
    if len(rule) > _LONGEST_RULE:
        chips = rule_chips(row.segment.rule, content.phrasing)
        rule = shortened(" and ".join(short for short, _ in chips), 2 * _LONGEST_RULE)
    return (*([Span(row.name, size, True)] if row.name else []), Span(rule, size))


def _add_gains_table(deck: Any, content: ReportContent) -> None:
    """Add the gains table, over as many slides as it needs."""
    gains, problem = content.gains, content.gains.problem
    listed = gains_text.listed_rows(gains)
    mean, *others = gains_text.figure_headings(gains)
    headings = ["Segment", "Rule", f"{mean} (95%)", *others]
    if problem.has_training_rows:
        headings.append("Check")
    texts = [
        [
            f"{row.segment.number}{' ✓' if row.is_ticked else ''}",
            gains_text.interval_text(problem, row.segment.held_out),
            *gains_text.figure_cells(gains, row)[1:],
            *([row.segment.verdict.capitalize()] if row.segment.verdict else []),
        ]
        for row in listed
    ]
    size = 13 if len(listed) <= _MOST_LARGE_ROWS else 11
    by_column = zip(headings[:1] + headings[2:], zip(*texts, strict=True), strict=True)
    first, *widths = (
        16 + max(text_width(text, size, True) for text in (heading.split()[0], *column))
        for heading, column in by_column
    )
    widths = [first, max(BODY.width - first - sum(widths), 120), *widths]
    header = [cell(text, size, True) for text in headings]
    rows = [
        [cell(segment, size), _rule(content, row, size), *(cell(text, size) for text in figures)]
        for row, (segment, *figures) in zip(listed, texts, strict=True)
    ]
    room = BODY.height - row_height(header, widths)
    pages = in_pages([row_height(row, widths) for row in rows], room)
    note = gains_text.ranking_sentence(gains)
    if gains.chosen.ticked:
        note += " ✓ marks a ticked segment."
    for at, page in enumerate(pages):
        progress.checkpoint()
        title = f"The gains table, {at + 1} of {len(pages)}" if pages[1:] else "The gains table"
        slide = add_slide(deck, title, note + gains_text.table_notes(gains))
        ticked = [place for place, row in enumerate(page, 1) if listed[row].is_ticked]
        add_table(slide, BODY[:2], widths, [header, *(rows[row] for row in page)], (0, 1), ticked)


def _add_method(deck: Any, content: ReportContent) -> None:
    """Add the data and the method, beside the model's scores."""
    score_widths = [110.0, *[72.0] * len(content.score_headings)]
    widths = [100, BODY.width - sum(score_widths) - 120]
    rows = [
        [cell(topic, 14, True), cell(shortened(text, 900), 14)] for topic, text in content.method
    ]
    note = "The baseline always predicts the same: the average, or the commonest class."
    for page in in_pages([row_height(row, widths) for row in rows], BODY.height):
        slide = add_slide(deck, "Data and method", "" if page.start else note)
        add_table(slide, BODY[:2], widths, [rows[at] for at in page], (0, 1), has_header=False)
        if not page.start:
            header = [cell(text, 12, True) for text in ("Score", *content.score_headings)]
            scores = [[cell(text) for text in row] for row in content.score_texts]
            corner = BODY.x + BODY.width - sum(score_widths), BODY.y
            add_table(slide, corner, score_widths, [header, *scores], (0,))

"""The deck's two native charts: each segment's rate, and the cumulative gains."""

import math
from typing import Any

from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import (
    XL_CHART_TYPE,
    XL_LEGEND_POSITION,
    XL_MARKER_STYLE,
    XL_TICK_LABEL_POSITION,
)
from pptx.enum.dml import MSO_LINE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt

from engine.data.reading.notes import quote
from engine.export.slides.shapes import ACCENT, BODY, POSITIVE, Area, add_slide, rgb
from engine.inspection.gains import Gains
from engine.render import palette
from engine.render.gains import average_name, measured_rows_name, rate_text
from engine.render.segments import MAX_SEGMENTS_LISTED
from engine.render.static.drawing import INK
from engine.render.wording import shortened, xml_safe

_MOST_BARS = 16
_GRID_COLOR = "#e3e6ea"


def add_chart_slide(deck: Any, gains: Gains) -> None:
    """Add a slide with the bars, and with the gains curve if the target's total has shares."""
    problem = gains.problem
    has_curve = not math.isnan(gains.rows[-1].cumulative_target)
    average = rate_text(problem, gains.segments.held_out.value)
    note = f"Measured on {measured_rows_name(problem)}, whose average is {average}."
    if gains.chosen.ticked:
        note += " Ticked segments are orange."
    if len(gains.rows) > _MOST_BARS:
        note += f" The bars show the best {_MOST_BARS} of {len(gains.rows):,} segments."
    slide = add_slide(deck, "What the segments capture, from the best to the worst", note)
    width = (BODY.width - 20) / 2 if has_curve else BODY.width
    _add_bars(slide, BODY._replace(width=width), gains)
    if has_curve:
        _add_curve(slide, BODY._replace(x=BODY.x + width + 20, width=width), gains)


def _add_bars(slide: Any, area: Area, gains: Gains) -> None:
    problem, rows = gains.problem, gains.rows[:_MOST_BARS]
    values = [row.segment.held_out.value for row in rows]
    largest = max((abs(value) for value in values if not math.isnan(value)), default=0)
    if problem.classes:
        title = f"Rate of {quote(problem.classes[gains.segments.label])}"
        number_format = "0%" if largest >= 0.1 else "0.0%"
    else:
        subject = quote(problem.predicted_name) if problem.predicted_name else "the target"
        title = f"{average_name(problem).capitalize()} of {subject}"
        number_format = "#,##0" if largest >= 100 else "0.00" if largest >= 0.1 else "0.00E+00"
    data = CategoryChartData(number_format)
    # Each label starts with a number, so the chart's own workbook never takes it for a formula.
    data.categories = [
        xml_safe(f"{row.segment.number}: {shortened(row.name, 28)}")
        if row.name
        else f"Segment {row.segment.number}"
        for row in rows
    ]
    data.add_series(xml_safe(title), [None if math.isnan(value) else value for value in values])
    chart = _add_chart(slide, area, XL_CHART_TYPE.BAR_CLUSTERED, data, title)
    chart.category_axis.reverse_order = True
    chart.category_axis.tick_label_position = XL_TICK_LABEL_POSITION.LOW
    chart.value_axis.visible = chart.value_axis.has_major_gridlines = False
    if gains.segments.has_shares:
        chart.value_axis.minimum_scale = 0
    plot = chart.plots[0]
    plot.gap_width, plot.vary_by_categories, plot.has_data_labels = 50, False, True
    plot.data_labels.show_value = True
    plot.data_labels.number_format = number_format
    series = plot.series[0]
    series.invert_if_negative = False
    _fill(series, palette.NEUTRAL)
    for at, row in enumerate(rows):
        if row.is_ticked:
            _fill(series.points[at], POSITIVE)
    # PowerPoint would otherwise draw a negative bar that has its own colour in white.
    for index in series._element.xpath("c:dPt/c:idx"):
        index.addnext(parse_xml(f'<c:invertIfNegative {nsdecls("c")} val="0"/>'))


def _add_curve(slide: Any, area: Area, gains: Gains) -> None:
    whole = "cases" if gains.problem.classes else "total"
    step = math.ceil(len(gains.rows) / MAX_SEGMENTS_LISTED)
    points = [(row.cumulative_rows, row.cumulative_target) for row in gains.rows[::-step][::-1]]
    data = XyChartData("0%")
    for name, line in (("Best segments first", points), ("Rows at random", [(1.0, 1.0)])):
        series = data.add_series(name)
        for point in [(0.0, 0.0), *line]:
            series.add_data_point(*point)
    chart = _add_chart(slide, area, XL_CHART_TYPE.XY_SCATTER_LINES, data, "Cumulative gains")
    chart.has_legend = True
    chart.legend.position, chart.legend.include_in_layout = XL_LEGEND_POSITION.BOTTOM, False
    for axis, subject in ((chart.category_axis, "rows"), (chart.value_axis, whole)):
        axis.minimum_scale, axis.maximum_scale, axis.major_unit = 0, 1, 0.2
        axis.tick_labels.number_format, axis.has_major_gridlines = "0%", True
        axis.major_gridlines.format.line.color.rgb = rgb(_GRID_COLOR)
        _set_title(axis.axis_title, f"Share of the {subject}", 12, False)
    curve, diagonal = chart.plots[0].series
    curve.format.line.color.rgb, curve.format.line.width = rgb(ACCENT), Pt(2.5)
    curve.marker.style = XL_MARKER_STYLE.CIRCLE if len(points) <= 30 else XL_MARKER_STYLE.NONE
    _fill(curve.marker, ACCENT)
    curve.marker.format.line.color.rgb = rgb(ACCENT)
    diagonal.format.line.color.rgb, diagonal.format.line.width = rgb(palette.NEUTRAL), Pt(1.25)
    diagonal.format.line.dash_style, diagonal.marker.style = MSO_LINE.DASH, XL_MARKER_STYLE.NONE


def _add_chart(slide: Any, area: Area, kind: XL_CHART_TYPE, data: Any, title: str) -> Any:
    chart = slide.shapes.add_chart(kind, *area.lengths, data).chart
    chart.font.size, chart.font.color.rgb, chart.has_legend = Pt(12), rgb(INK), False
    _set_title(chart.chart_title, title, 14, True)
    return chart


def _set_title(title: Any, text: str, size: int, bold: bool) -> None:
    run = title.text_frame.paragraphs[0].add_run()
    run.text, run.font.size, run.font.bold = xml_safe(text), Pt(size), bold


def _fill(part: Any, color: str) -> None:
    part.format.fill.solid()
    part.format.fill.fore_color.rgb = rgb(color)

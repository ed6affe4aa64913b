"""`tree-explorer predict`: add a saved model's predictions to a table, one chunk at a time."""

import codecs
import sys
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path

import engine
from engine.export.files import atomic_write
from engine.export.row_list import ListOptions, label_for, listed_rows, require_ticks
from engine.export.scored_file import InputWarnings, scored_pieces
from engine.export.second_tables import read_second_tables
from engine.inspection.chosen_segments import chosen_segments_of
from engine.native.threads import map_in_order
from engine.problem.provenance import provenance_of
from engine.render.reasons import require_reasons
from engine.render.wording import counted
from explorer.cli.console import check_output_path, print_message, showing_progress


def run(options: Namespace) -> None:
    """Write the scored rows as CSV or Excel, to a file or to standard output."""
    is_piped, is_workbook = options.out == "-", options.out.lower().endswith(".xlsx")
    if not is_piped:
        check_output_path(options.out, options.model, options.file, *options.join)
    model = engine.load(options.model)
    if options.ticked:
        require_ticks(model, label_for(model, options.positive) if chosen_segments_of(model) else 0)
    others = read_second_tables(model, options.join)
    if options.reasons:
        require_reasons(model)
    kept = ListOptions(0, options.ticked, options.best)
    if kept.selects_rows or options.reasons or options.positive:
        kept = ListOptions(label_for(model, options.positive), options.ticked, options.best)
    reasons_for = kept.label if options.reasons else None
    input_warnings = InputWarnings(model)
    with (
        showing_progress(),
        nullcontext(sys.stdout.buffer) if is_piped else atomic_write(options.out) as file,
    ):
        pieces = scored_pieces(model, Path(options.file), input_warnings, others)
        if kept.selects_rows or is_workbook:
            pieces = iter([listed_rows(pieces, kept)])
        first = next(pieces)  # which alone has the header
        text = first.xlsx(reasons_for) if is_workbook else first.csv(reasons_for)
        file.write(text.removeprefix(codecs.BOM_UTF8) if is_piped else text)
        rows = len(first.outputs)
        # One piece is turned into text while the next is read and scored. Reasons take long, and
        # can be interrupted only on this thread.
        for text, count in map_in_order(
            lambda scored: (scored.csv(reasons_for, after=first), len(scored.outputs)),
            pieces,
            n_jobs=1 if options.reasons else 2,
        ):
            file.write(text)
            rows += count
        file.flush()
    for note in input_warnings.notes:
        print_message(f"Note: {note}")
    if not is_piped:
        provenance = provenance_of(model)
        source = f", from a model {provenance.summary}" if provenance and kept.selects_rows else ""
        print_message(f"Saved {counted(rows, 'scored row')} in {options.out}{source}")

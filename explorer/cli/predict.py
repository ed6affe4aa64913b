"""`tree-explorer predict`: add a saved model's predictions to a table, one chunk at a time."""

import codecs
import sys
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path

import engine
from engine.export.files import atomic_write
from engine.export.scored_file import InputWarnings, scored_pieces
from engine.render.wording import counted
from explorer.cli.console import check_output_path, print_message, showing_progress


def run(options: Namespace) -> None:
    """Write the scored rows as CSV, to a file or to standard output."""
    is_piped = options.out == "-"
    if not is_piped:
        check_output_path(options.out, options.model, options.file)
    model = engine.load(options.model)
    input_warnings = InputWarnings(model)
    first = None  # the first chunk, which alone has the header
    with (
        showing_progress(),
        nullcontext(sys.stdout.buffer) if is_piped else atomic_write(options.out) as file,
    ):
        for scored in scored_pieces(model, Path(options.file), input_warnings):
            text = scored.csv(after=first)
            first = first or scored
            file.write(text.removeprefix(codecs.BOM_UTF8) if is_piped else text)
        file.flush()
    for note in input_warnings.notes:
        print_message(f"Note: {note}")
    if not is_piped:
        print_message(f"Saved {counted(input_warnings.rows, 'scored row')} in {options.out}")

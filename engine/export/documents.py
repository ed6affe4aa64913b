"""`segments`, `to_excel` and `to_pptx`, and the file formats in which a report can be written."""

from collections.abc import Callable
from typing import IO, Any

import pandas as pd

from engine.errors import InputError
from engine.export.files import FilePath, write_to
from engine.export.gains_frame import gains_frame
from engine.export.report import report_page
from engine.export.report_content import (
    MAX_NOTES_LENGTH,
    MAX_TITLE_LENGTH,
    ReportContent,
    ReportHeading,
    gains_for,
)
from engine.models.base import Estimator
from engine.models.checks import require_fitted
from engine.problem.given_rows import fit_on_given_rows
from engine.problem.provenance import provenance_of
from engine.render.static.pictures import tree_picture
from engine.render.static.svg import svg_text


def segments(
    model: Estimator, X: Any, y: Any, sample_weight: Any = None, *, positive: object = None
) -> pd.DataFrame:
    """Measure a model's segments on some rows, and return the gains table.

    The segments of a single tree are its leaves. Those of any other model are the leaves of a small
    tree that imitates it: the one that the app saved with it, or else one that is fitted to its
    predictions for `X`. They are ranked by what the model has learnt, and never by `y`.

    Parameters
    ----------
    model : estimator
        A fitted model of this package.
    X : DataFrame, array-like or sparse matrix
        The rows to measure on, such as the held-out ones.
    y : array-like
        Their true target.
    sample_weight : array-like, optional
        Their weights, which count in every column except `rows`.
    positive : object, optional
        The class whose rate is measured. Of two classes it is guessed as in the app, and of more it
        is the first.

    Returns
    -------
    table : DataFrame
        A row for each segment, the best first. The columns are `segment`, `name`, `rule`, `ticked`,
        `rows`, `cases` and `rate` (or `total` and `mean`), the 95% interval from `low` to `high`,
        `lift`, the shares `cumulative_rows` and `cumulative_target`, and `training_rows` with
        `training_rate` (or `training_mean`), which count any weights of the fit, also those of
        classes. A model that was saved with a value for each case also has `profit` and
        `cumulative_profit`.

    Examples
    --------
    >>> import engine
    >>> import pandas as pd
    >>> X = pd.DataFrame({"visits": [1, 2, 3, 7, 8, 9]})
    >>> y = ["no", "no", "no", "yes", "yes", "no"]
    >>> model = engine.CARTClassifier(max_depth=1).fit(X, y)
    >>> engine.segments(model, X, y)[["segment", "rule", "rows", "lift", "cumulative_target"]]
       segment        rule  rows  lift  cumulative_target
    0        2  visits ≥ 6     3   2.0                1.0
    1        1  visits ≤ 5     3   0.0                1.0
    """
    return gains_frame(_content(model, X, y, sample_weight, positive))


def to_excel(
    model: Estimator,
    path: FilePath | IO[bytes],
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    positive: object = None,
    target: str = "",
    title: str = "",
    author: str = "",
    notes: str = "",
) -> None:
    """Write an Excel workbook with a model's summary, segments, scores and importances.

    For a single tree it also has a sheet whose formulas score the rows that are pasted into it. The
    workbook holds none of the given rows.

    Parameters
    ----------
    model : estimator
        A fitted model of this package.
    path : str, path-like or binary file object
        Where to write. If writing to a path fails, an existing file stays as it was.
    X : DataFrame, array-like or sparse matrix
        The rows to measure on, such as the held-out ones.
    y : array-like
        Their true target.
    sample_weight : array-like, optional
        Their weights.
    positive : object, optional
        The class whose rate is measured, as in `segments`.
    target : str, optional
        The name of the predicted column, if `y` is not a named Series.
    title : str, optional
        The report's title, of up to 120 characters.
    author : str, optional
        Its author, of up to 120 characters.
    notes : str, optional
        Remarks for its readers, of up to 4,000 characters.

    Returns
    -------
    None

    Examples
    --------
    >>> import engine
    >>> import pandas as pd
    >>> X, y = pd.DataFrame({"visits": [1, 2, 7, 9]}), ["no", "no", "yes", "yes"]
    >>> model = engine.CARTClassifier().fit(X, y)
    >>> engine.to_excel(model, "segments.xlsx", X, y, target="bought")
    """
    heading = checked_heading(title, author, notes)
    write_to(path, workbook(_content(model, X, y, sample_weight, positive, target, heading)))


def to_pptx(
    model: Estimator,
    path: FilePath | IO[bytes],
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    positive: object = None,
    target: str = "",
    title: str = "",
    author: str = "",
    notes: str = "",
) -> None:
    """Write a PowerPoint deck with a model's finding, tree, gains table, charts and method.

    The tree, the tables and the charts are native objects that can be edited. A large tree is
    divided over several slides. The deck holds none of the given rows.

    Parameters
    ----------
    model : estimator
        A fitted model of this package.
    path : str, path-like or binary file object
        Where to write. If writing to a path fails, an existing file stays as it was.
    X : DataFrame, array-like or sparse matrix
        The rows to measure on, such as the held-out ones.
    y : array-like
        Their true target.
    sample_weight : array-like, optional
        Their weights.
    positive : object, optional
        The class whose rate is measured, as in `segments`.
    target : str, optional
        The name of the predicted column, if `y` is not a named Series.
    title : str, optional
        The report's title, of up to 120 characters.
    author : str, optional
        Its author, of up to 120 characters.
    notes : str, optional
        Remarks for its readers, of up to 4,000 characters.

    Returns
    -------
    None

    Examples
    --------
    >>> import engine
    >>> import pandas as pd
    >>> X, y = pd.DataFrame({"visits": [1, 2, 7, 9]}), ["no", "no", "yes", "yes"]
    >>> model = engine.CARTClassifier().fit(X, y)
    >>> engine.to_pptx(model, "segments.pptx", X, y, title="Who buys?")
    """
    heading = checked_heading(title, author, notes)
    write_to(path, deck(_content(model, X, y, sample_weight, positive, target, heading)))


def checked_heading(title: str, author: str, notes: str) -> ReportHeading:
    """Return a caller's texts as a heading, or refuse one that is too long to be laid out."""
    texts = {"title": title, "author": author, "notes": notes}
    for name, text in texts.items():
        most = MAX_NOTES_LENGTH if name == "notes" else MAX_TITLE_LENGTH
        if not isinstance(text, str) or len(text) > most:
            raise InputError(f"The {name} must be text of up to {most:,} characters.")
    return ReportHeading(**texts)


def _content(
    model: Estimator,
    X: Any,
    y: Any,
    sample_weight: Any,
    positive: object,
    target: str = "",
    heading: ReportHeading | None = None,
) -> ReportContent:
    require_fitted(model)
    fit = fit_on_given_rows(model, model.encode(X), y, sample_weight, str(target or ""))
    return ReportContent(fit, gains_for(fit, positive), heading or ReportHeading())


# The two libraries are imported only when they are used, which keeps `import engine` quick.
def deck(content: ReportContent) -> bytes:
    """Return the report as a PowerPoint file."""
    from engine.export.slides.deck import deck_bytes

    return deck_bytes(content)


def workbook(content: ReportContent) -> bytes:
    """Return the report as an Excel file."""
    from engine.export.workbooks.summary import workbook_bytes

    return workbook_bytes(content)


def page(content: ReportContent) -> bytes:
    """Return the report as an HTML file."""
    return report_page(content).encode(errors="replace")


def picture(content: ReportContent) -> bytes:
    """Return the tree of the segments as an SVG file."""
    details = [content.heading.title.strip()]
    if content.gains.surrogate.fidelity is not None:
        details.append("a small tree that imitates the model")
    if provenance := provenance_of(content.model):
        # The picture shows the tree as it was tested, if its training rows are at hand.
        is_as_tested = content.fit.problem.has_training_rows
        details.append("fitted to the training rows" if is_as_tested else provenance.summary)
    return svg_text(tree_picture(content.scene, 0, details)).encode()


# The writer of each format, by the ending of its files' names.
REPORT_WRITERS: dict[str, Callable[[ReportContent], bytes]] = {
    ".pptx": deck,
    ".xlsx": workbook,
    ".html": page,
    ".svg": picture,
}

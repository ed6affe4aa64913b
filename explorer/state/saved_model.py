"""The model whose file the visitor has dropped in: one of ours, or XGBoost's or LightGBM's."""

import io
from contextlib import suppress
from dataclasses import dataclass
from typing import cast, get_args

from engine import InputError, import_model, load
from engine.data.cells.levels import label_key
from engine.data.cells.text import is_missing_word
from engine.data.reading.notes import quote
from engine.export.report_rows import likely_target
from engine.export.saving.model_file import MODEL_FORMAT
from engine.importing.model_files import is_other_librarys_model
from engine.models.base import Estimator
from engine.models.checks import class_names
from engine.models.registry import family_of
from engine.problem.fitted_elsewhere import PairedModel, pair_model
from engine.problem.provenance import provenance_of
from explorer.runtime import startup, work
from explorer.state import held_files
from explorer.state.choice import ChosenProblem, OpenedTable
from explorer.state.column_overrides import ColumnOverrides
from explorer.state.session import view_state, workspace
from explorer.state.uploads import UserFile
from explorer.state.workspace import QuantilePercent

# What `Workspace.model` and a link's `model` hold while the saved model is the current one.
SAVED = "saved"


@dataclass(frozen=True, eq=False)
class SavedModel:
    """A saved model that suits the chosen table and target."""

    file: UserFile
    paired: PairedModel
    chosen: ChosenProblem  # the same rows and hold-out, with the model's columns as the inputs

    @property
    def caution(self) -> str:
        """What a reader of its scores should know."""
        seen = (
            f"{quote(self.file.name)} was fitted elsewhere. If it learnt from these rows, the "
            "held-out ones too, its scores here are too good."
        )
        return " ".join([seen, *self.paired.assumptions])


def is_model(file: UserFile) -> bool:
    """Return whether a file begins as a saved model does."""
    return MODEL_FORMAT.is_in(file.content) or is_other_librarys_model(file.content)


def model_key(file: UserFile) -> work.Key:
    """Return the cache key of the model in a file, as the visitor has asked it to be read."""
    return work.Key(("saved model", file.digest, view_state().files.missing_code), private=True)


def open_model(file: UserFile) -> Estimator:
    """Return the model in a file, from the cache if it has been opened before."""
    content, code = io.BytesIO(file.content), view_state().files.missing_code

    def read() -> Estimator:
        is_ours = MODEL_FORMAT.is_in(file.content)
        return load(content) if is_ours else import_model(content, missing=code)

    return work.compute(model_key(file), read, "Opening")


def choose_task_for(file: UserFile, opened: OpenedTable) -> None:
    """Set the table's reading, its task and, by default, its target to suit the model."""
    model, choices, table = open_model(file), opened.choices, opened.table
    if choices.target is None:
        with suppress(InputError):  # the usual guess stands, and the pages say if it does not suit
            provenance = provenance_of(model)
            choices.target = (
                provenance.task_spec.target if provenance else likely_target(model, table)
            )
    for column in model.schema_.columns:
        # The reader would make such a level missing, or merge two that the model tells apart.
        has_similar_levels = len(set(map(label_key, column.levels))) < len(column.levels)
        if column.name in table.choices.columns and (
            has_similar_levels or any(map(is_missing_word, column.levels))
        ):
            choices.reading.columns.setdefault(
                column.name, ColumnOverrides(missing=[], merge=False)
            )
    target = choices.for_target(opened.target)
    target.task = "classes" if class_names(model) else "number"
    if not class_names(model) and (provenance := provenance_of(model)):
        spec = provenance.task_spec
        target.task, target.exposure_column = spec.task or "number", spec.exposure_column
        percent = round(100 * spec.quantile)
        if spec.task == "quantile" and percent in get_args(QuantilePercent):
            target.quantile_percent = cast(QuantilePercent, percent)


def on_table(chosen: ChosenProblem) -> SavedModel | str:
    """Return the saved model on this table, or why it does not suit, or "" if there is none."""
    file = held_files.find(view_state().files.model)
    if not file or chosen.problem.hold_out_hidden:
        return ""
    key = chosen.scoring_key(chosen.key.unshared.plus(model_key(file).parts))

    def pair() -> PairedModel | str:
        try:
            model = open_model(file)
            startup.wait_for(family_of(model).kernels)
            return pair_model(model, chosen.problem, chosen.opened.table.frame)
        except InputError as error:
            table = quote(chosen.opened.source.title)
            return f"{quote(file.name)} cannot be tested on {table}. {error}"

    if isinstance(paired := work.compute(key, pair, "Opening", may_ask=False), str):
        return paired
    return SavedModel(file, paired, ChosenProblem(chosen.opened, paired.problem, key))


def current(chosen: ChosenProblem) -> SavedModel | None:
    """Return the saved model if it is the current one, and suits the table."""
    saved = on_table(chosen) if workspace().model == SAVED else None
    return saved if isinstance(saved, SavedModel) else None

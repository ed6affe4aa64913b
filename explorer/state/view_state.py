"""The view state: what the visitor is looking at on each page, which decides no model.

The autosave holds it, and a link holds the part that its page shows. A project does not, so these
records may change freely: an autosaved view state that no longer decodes is left out.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from explorer.state.file_reference import FileReference

# The two parts of the Learn page.
LESSONS_PART = "Lessons"
EXERCISES_PART = "Exercises"
MAX_BEST_ROWS = 10_000_000

TolerancePercent = Literal[1, 2, 3, 5, 10, 20]


class TableViewState(Struct):
    """The columns and the row of one table that the pages show."""

    column: str | None = None  # on the Data page
    across: str | None = None  # the two axes of the picture
    up: str | None = None
    dependence_column: str | None = None
    cuts_column: str | None = None
    ranges_along: str | None = None  # a date, or "" for the prediction
    row: int | None = None  # counted from 1
    is_typing_row: bool = False
    # For the other good trees of an optimal tree.
    banned_columns: list[str] = field(default_factory=list)
    required_column: str | None = None
    tolerance_percent: TolerancePercent = 3


class PruneView(Struct):
    """The method that the Prune page shows, and its settings."""

    method: str | None = None
    folds: Literal[2, 3, 5, 10, 20] = 10
    cost: Literal["errors", "impurity"] | None = None
    validation_percent: Annotated[int, Meta(ge=10, le=50)] = 30
    overgrow: bool = True


class EditView(Struct):
    """The options of the Edit tab."""

    levels: str | None = None  # how far "Grow from here" grows
    regrow: bool = True


class TuningView(Struct):
    """The settings of one family that are swept and searched."""

    swept: str | None = None
    swept_with: str = ""
    searched: list[str] | None = None
    seconds: int = 10


class CompareView(Struct):
    """The options of the Compare page's tabs."""

    ticked: dict[str, bool] = field(default_factory=dict)  # whether a model is compared
    against: str | None = None  # the key of the pin with which the current model is compared
    tuning: dict[str, TuningView] = field(default_factory=dict)  # by family


class ExportView(Struct):
    """The options of the Export tab."""

    dialect: str = "sqlite"
    table_name: Annotated[str, Meta(max_length=200)] = "t"
    probabilities: bool = False
    segment: bool = True
    with_rows: bool = False  # whether a project holds its table


class ScoreView(Struct):
    """The options of the Score tab."""

    scores_open_table: bool = False
    sheet: str | None = None  # of the file to score
    keep: Literal["all", "ticked", "best"] = "all"
    best_rows: Annotated[int, Meta(ge=1, le=MAX_BEST_ROWS)] = 1000
    reasons: bool = False
    ranked_class: str | None = None  # for a saved model that records no positive class


class OtherFiles(Struct):
    """The visitor's files that are not tables to learn from."""

    rows_to_score: FileReference | None = None
    second_tables: dict[str, FileReference] = field(default_factory=dict)  # to join to those
    model: FileReference | None = None  # one that this package, XGBoost or LightGBM saved
    missing_code: float | None = None  # the number that stood for a missing value in XGBoost
    scores_with_model: bool = False  # whether Score uses that in place of the current model


class LessonStepView(Struct):
    """The value of a lesson step's control, and the answer to its quiz."""

    value: int | float | str | None = None
    answer: int | None = None  # the index of the option that was picked
    # An answer holds only for the table and the control's value with which it was given.
    answered_table: str = ""
    answered_value: int | float | str | None = None


class ExerciseDraft(Struct):
    """The exercise that a teacher is setting."""

    title: str = ""
    task: Literal["build", "prune", "tune"] = "build"
    max_sizes: dict[str, int] = field(default_factory=dict)  # by task
    measure: str | None = None
    questions: str = ""  # one on each line


class LearnView(Struct):
    """The reader's place in the lessons."""

    lesson: str | None = None
    step_numbers: dict[str, int] = field(default_factory=dict)  # by lesson
    steps: dict[str, LessonStepView] = field(default_factory=dict)  # by "lesson/number"
    uses_own_table: bool = False
    is_presenting: bool = False
    part: str | None = None
    draft: ExerciseDraft = field(default_factory=ExerciseDraft)


class WaitingLink(Struct):
    """A link that was made on an upload, and is applied once the visitor has dropped that in."""

    page: str
    parameters: dict[str, str]


class ViewState(Struct):
    """What each page shows."""

    tabs: dict[str, str] = field(default_factory=dict)  # by page, or by an ensemble's view
    tables: dict[str, TableViewState] = field(default_factory=dict)
    followed_class: str | None = None
    label_noise: bool = False
    imported_class: int = 0
    prune: PruneView = field(default_factory=PruneView)
    edit: EditView = field(default_factory=EditView)
    compare: CompareView = field(default_factory=CompareView)
    export: ExportView = field(default_factory=ExportView)
    score: ScoreView = field(default_factory=ScoreView)
    files: OtherFiles = field(default_factory=OtherFiles)
    learn: LearnView = field(default_factory=LearnView)
    waiting_link: WaitingLink | None = None
    tour_step: Annotated[int, Meta(ge=0)] | None = None  # 0 while the tour is on offer

    def for_table(self, name: str) -> TableViewState:
        """Return the view of this table, which is empty at first."""
        return self.tables.setdefault(name, TableViewState())

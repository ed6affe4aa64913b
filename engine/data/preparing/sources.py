"""What a model's steps start from: how each column is read, and what each formula means."""

from collections.abc import Iterable

from engine.caching import cached_property
from engine.data.cells.reader import CellReader
from engine.data.preparing.expressions import Expression, ValueType, as_column, type_of_kind
from engine.data.preparing.steps import Derive, Join, Step, steps_for
from engine.data.reading.choices import Choices, ColumnChoices
from engine.data.reading.notes import quote
from engine.data.schema import Column, Scale, cell_reader
from engine.errors import InputError

_SCALES: dict[str | None, Scale] = {"number": "number", "date": "date", "duration": "duration"}


def source_choices(choices: Choices) -> dict[str, ColumnChoices]:
    """Return how each column was read that no formula makes, in the first table or a joined one."""
    found = dict(choices.columns)
    for step in (step for step in choices.steps if isinstance(step, Join)):
        other = Choices.from_json(step.reading).columns
        found |= {name: other.get(own_name, ColumnChoices()) for own_name, name in step.columns}
    return found


def other_key_choices(step: Join) -> ColumnChoices:
    """Return how the second table's key was read."""
    return Choices.from_json(step.reading).columns.get(step.other_key, ColumnChoices())


def source_reader(name: str, choices: ColumnChoices) -> CellReader:
    """Return the reader of a column that a step uses.

    An identifier or free text has no levels, and its spellings are not merged.
    """
    if type_of_kind(choices.kind or "empty") == "text" and choices.kind != "category":
        choices = ColumnChoices(merge=False)
    return cell_reader(Column(name, _SCALES.get(choices.kind, "category"), choices.levels), choices)


def derived_expressions(choices: Choices) -> dict[str, Expression]:
    """Return the expression of each derived column, in the order of the steps."""
    from engine.data.preparing.parsing import parse_formula  # sqlglot is slow to import

    types = {
        name: type_of_kind(one.kind or "empty") for name, one in source_choices(choices).items()
    }
    expressions = {}
    for step in (step for step in choices.steps if isinstance(step, Derive)):
        known = {name: types[name] for name in step.uses if name in types}
        expression = expressions[step.name] = parse_formula(step.formula, known)
        types[step.name] = "text" if expression.type == "condition" else expression.type
    return expressions


class Lineage:
    """Says where each of a model's columns comes from, for code that repeats its steps."""

    def __init__(self, choices: Choices) -> None:
        self._choices = choices
        self.step_of = {name: step for step in choices.steps for name in step.makes}

    @cached_property
    def sources(self) -> dict[str, ColumnChoices]:
        """How each column was read that no formula makes."""
        return source_choices(self._choices)

    @cached_property
    def expressions(self) -> dict[str, Expression]:
        """The values of each derived column. A renamed column keeps its own as they are."""
        parsed = derived_expressions(self._choices) if self.step_of else {}
        return {name: e if e.op == "column" else as_column(e) for name, e in parsed.items()}

    def type_of(self, name: str) -> ValueType:
        if name in self.expressions:
            return self.expressions[name].type
        return type_of_kind(self.sources[name].kind or "empty")

    def steps_for(self, names: Iterable[str]) -> tuple[Step, ...]:
        """Return the steps that these columns depend on."""
        return steps_for(self._choices.steps, set(names))[0]

    def involved(self, names: Iterable[str]) -> list[str]:
        """Return these columns, and then those that they are made from."""
        names = list(names)
        used = (name for step in self.steps_for(names) for name in step.uses)
        return list(dict.fromkeys([*names, *used]))

    def raw_columns(self, names: Iterable[str]) -> list[str]:
        """Return the columns that the first table must have, for these to be found or made."""
        return [name for name in self.involved(names) if name not in self.step_of]

    def needs_reading(self, column: Column) -> bool:
        """Tell whether the value that a step makes must still be read as a cell of this column.

        It must if it is text, or if a number was made a category before fitting.
        """
        value_type = self.type_of(column.name)
        if value_type == type_of_kind(column.kind) != "text":
            return False
        if value_type == "text" or (value_type == "number" and column.has_levels):
            return True
        raise InputError(
            f"A step makes {quote(column.name)} as a {value_type}, but the model was fitted to it "
            f"as a {column.kind}. Exported code cannot repeat that change. Make it with a formula."
        )

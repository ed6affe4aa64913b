"""`to_python`: a fitted model as a Python module with no dependencies.

The module consists of code from `standalone/`, the model, and the code of `engine.data.cells`,
which reads each cell as the training file was read. The model is data, unless `python_tree.py` can
write it as nested `if`s. `python_steps.py` writes the functions of its derived columns.
"""

import ast
import inspect
import re
import sys
from collections.abc import Mapping
from textwrap import fill
from types import ModuleType
from typing import Any

import numpy as np

from engine.data.cells import dates, durations, keys, levels, numbers, reader, text
from engine.data.cells.reader import CellReader
from engine.data.preparing.sources import Lineage, other_key_choices, source_reader
from engine.data.preparing.steps import Derive, Join, Step
from engine.data.reading.choices import Choices
from engine.data.schema import Column, Schema
from engine.export.formulas import exported_formula, level_table, meta_schema
from engine.export.python_steps import formula_function, function_name
from engine.export.python_tree import can_be_nested, nested_ifs
from engine.export.standalone import columns as columns_code
from engine.export.standalone import deriving as deriving_code
from engine.export.standalone import formula as formula_code
from engine.export.standalone import joining as joining_code
from engine.export.standalone import prepared_rows as prepared_rows_code
from engine.export.standalone import rows as rows_code
from engine.export.standalone import segments as segments_code
from engine.export.standalone import tree as tree_code
from engine.inspection.chosen_segments import segment_names_of, segment_tree_of
from engine.inspection.segments import segment_numbers
from engine.models.base import Estimator
from engine.models.formula import Formula, FormulaTree
from engine.models.registry import family_of
from engine.models.threshold import threshold_of
from engine.native.arrays import run_members
from engine.problem.provenance import provenance_of
from engine.splines.terms import Factor, Term
from engine.tree.conditions import missing_shares
from engine.tree.structure import NO_ANSWER, Rule, Tree

_CELL_MODULES = text, numbers, dates, durations, levels, reader  # each after those that it uses
_USAGE = """A model from Tree Explorer. It needs nothing but Python 3.9 or later.

    predict({"column": value, ...})        # a class or a number
    predict_proba({"column": value, ...})  # for classes: the probability of each
"""
_SEGMENT_USAGE = """\
    segment({"column": value, ...})        # the segment's number; see also segment_name
"""
_ABOUT_VALUES = """
A value may be typed, or text as `csv.DictReader` gives it. Text is read as the training file was:
with the same trimming, missing values, spellings, and number and date formats. A cell that cannot
be read raises ValueError. None, NaN and a level that training never saw are missing values.
"""
_ABOUT_STEPS = """
A row has the columns of the training file. The module makes the model's other columns from them.
"""
_ABOUT_JOINS = """\
Unless each row already has the joined columns, first give the rows of each second table:

"""


def to_python(model: Estimator) -> str:
    """Write a fitted model as a Python module that needs only the standard library.

    The module has `predict(row)` and `predict_proba(row)`, where a row is a dict from column names
    to values. A value may be typed, or text as it stood in the training file. A row needs only the
    columns that the model uses. A model with segments also gets `segment(row)` and
    `segment_name(row)`. A single tree is written as nested `if`s, if it is at most 50 deep and
    sends each row down one branch.

    The module computes the model's derived columns from the row. If the model joins a second table,
    give its rows first with the module's `set_table(name, rows)`.

    Parameters
    ----------
    model : estimator
        A fitted model of this package. In a stack, any scikit-learn model must be a linear one.

    Returns
    -------
    source : str
        The module's source code, for Python 3.9 or later.

    Examples
    --------
    >>> import engine
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": [20, 30, 50, 60]})
    >>> model = engine.CARTClassifier().fit(X, ["no", "no", "yes", "yes"])
    >>> module = {}
    >>> exec(engine.to_python(model), module)
    >>> module["predict"]({"age": 55})
    'yes'
    """
    formula, schema = exported_formula(model), model.schema_
    classes = getattr(model, "classes_", np.zeros(0))
    labels = (classes.astype(str) if classes.dtype.kind == "M" else classes).tolist()
    readers = [repr(_reader_arguments(one)) for one in model._cell_readers()]
    parts = {
        "columns": _multiline(readers, "[]", 2),
        "needs": _names_source(_used_columns(formula), schema),
        "classes": repr(labels),
    }
    tree = segment_tree_of(model)
    used = _used_columns(formula) | (set() if tree is None else _split_columns(tree))
    steps = _StepsWriter(schema, [schema.columns[at] for at in sorted(used)])
    docstring = _docstring(model, steps.steps)
    if tree is not None and family_of(model).single_tree and can_be_nested(tree):
        data = f"MODEL: dict[str, Any] = {_dict_source(parts, 1)}\n"
        return _module(
            docstring, [nested_ifs(model, tree, labels), tree_code, *steps.pieces(), data]
        )
    threshold = threshold_of(model)
    parts["threshold"] = repr(threshold and (threshold.label, threshold.cutoff))
    parts |= _formula_parts(formula, schema, 1)
    data = f"MODEL: dict[str, Any] = {_dict_source(parts, 1)}\n"
    if tree is None:
        return _module(docstring, [*steps.pieces(), formula_code, data])
    segments = f"SEGMENTS: dict[str, Any] = {_dict_source(_segment_parts(model, tree), 1)}\n"
    return _module(docstring, [*steps.pieces(), formula_code, segments_code, data, segments])


class _StepsWriter:
    """Writes the code that finds, derives and joins these columns of a model."""

    def __init__(self, schema: Schema, columns: list[Column]) -> None:
        self._lineage = lineage = Lineage(schema.choices)
        self.steps = lineage.steps_for(column.name for column in columns)
        made = [column for column in columns if column.name in lineage.step_of]
        for column in made:
            lineage.needs_reading(column)  # which refuses a column that cannot be made again
        self._involved = lineage.involved(column.name for column in made)

    def pieces(self) -> list[ModuleType | str]:
        if not self.steps:
            return [columns_code, rows_code]
        lineage, functions, entries = self._lineage, [], []
        for number, step in enumerate(self.steps, 1):
            if isinstance(step, Derive):
                name = function_name(step, number)
                functions.append(formula_function(name, step, lineage.expressions[step.name]))
                entries.append(f"Derive({step.name!r}, {name}, uses={step.uses!r})")
            else:
                entries.append(self._join_source(step))
        read = (name for name in self._involved if name not in lineage.expressions)
        readers = [repr(_reader_arguments(source_reader(n, lineage.sources[n]))) for n in read]
        data = (
            f"STEPS: list[Any] = {_multiline(entries, '[]', 1)}\n"
            f"SOURCES: list[dict[str, Any]] = {_multiline(readers, '[]', 1)}\n"
        )
        deriving = [deriving_code] if functions else []
        joining = [joining_code, keys] if len(functions) < len(entries) else []
        return [*functions, *deriving, *joining, data, columns_code, prepared_rows_code]

    def _join_source(self, step: Join) -> str:
        key = _reader_arguments(source_reader(step.other_key, other_key_choices(step)))
        columns = {name: own for own, name in step.columns if name in self._involved}
        return f"Join({step.table!r}, key={step.key!r}, other_key={key!r}, columns={columns!r})"


def _module(docstring: str, pieces: list[ModuleType | str]) -> str:
    """Join the pieces and the cell readers under one docstring and one list of imports."""
    heading = "# The rest reads one cell as a number, a date, a duration or a level.\n"
    sources = [
        ([], piece) if isinstance(piece, str) else _imports_and_code(piece)
        for piece in (*pieces, heading, *_CELL_MODULES)
    ]
    imported: dict[str, set[str]] = {}
    for opening, name in (pair for imports, _ in sources for pair in imports):
        imported.setdefault(opening, set()).add(name)
    lines = [f"{opening} {', '.join(sorted(names))}" for opening, names in sorted(imported.items())]
    opening = f'"""{docstring}"""\n\n' + "\n".join(lines) + "\n"
    return "\n\n".join([opening, *(code for _, code in sources)])


def _docstring(model: Estimator, steps: tuple[Step, ...]) -> str:
    usage = _USAGE if segment_tree_of(model) is None else _USAGE + _SEGMENT_USAGE
    about_steps = _ABOUT_STEPS if steps else ""
    joins = (step for step in steps if isinstance(step, Join))
    if tables := {join.table: Choices.from_json(join.reading).separator for join in joins}:
        calls = "".join(
            f"    set_table({name!r}, csv.DictReader(file, delimiter={separator or ','!r}))\n"
            for name, separator in tables.items()
        )
        about_steps += _ABOUT_JOINS + calls.replace("\\", "\\\\").replace('"', '\\"')
    provenance = provenance_of(model)
    about_rows = f"\n{fill(provenance.sentence, 100)}\n" if provenance else ""
    return usage + _ABOUT_VALUES + about_steps + about_rows


def _imports_and_code(module: ModuleType) -> tuple[list[tuple[str, str]], str]:
    """Return a module's imports from the standard library, and all that follows its imports."""
    source = inspect.getsource(module)
    imports = [n for n in ast.parse(source).body if isinstance(n, ast.Import | ast.ImportFrom)]
    pairs = [
        (f"from {node.module} import" if isinstance(node, ast.ImportFrom) else "import", alias.name)
        for node in imports
        for alias in node.names
    ]
    code = "\n".join(source.split("\n")[imports[-1].end_lineno :]).lstrip()
    outside = [pair for pair in pairs if not pair[0].startswith("from engine")]
    return outside, re.sub(r"  # noqa.*", "", code)


def _reader_arguments(cell_reader: CellReader) -> dict[str, Any]:
    """Return the arguments that make this reader again, without those that have their defaults."""
    parameters = inspect.signature(CellReader).parameters
    values = {name: getattr(cell_reader, name) for name in parameters}
    values |= {name: tuple(sorted(values[name])) for name in ("missing_cells", "missing_values")}
    return {name: value for name, value in values.items() if value != parameters[name].default}


def _multiline(items: list[str], brackets: str, depth: int) -> str:
    """Write the items in brackets, one on each line, indented `depth` times."""
    lines = "".join(f"\n{'    ' * depth}{item}," for item in items)
    closing_indent = f"\n{'    ' * (depth - 1)}" if items else ""
    return brackets[0] + lines + closing_indent + brackets[1]


def _dict_source(parts: Mapping[str, str], depth: int) -> str:
    return _multiline([f"{name!r}: {source}" for name, source in parts.items()], "{}", depth)


def _used_columns(formula: Formula) -> set[int]:
    """Return the row's columns that a formula reads."""
    if formula.inputs:
        return set().union(*map(_used_columns, formula.inputs))
    in_terms = {factor.column for term, _ in _nonzero_terms(formula) for factor in term}
    return in_terms.union(*(_split_columns(member.tree) for member in formula.members))


def _split_columns(tree: Tree) -> set[int]:
    """Return the columns of a tree's splits and their surrogates."""
    nodes = tree.nodes[~tree.is_leaf]
    rules = run_members(nodes["first_rule"], nodes["rule_count"])
    return set(tree.rules["column"][rules].tolist())


def _names_source(columns: set[int], schema: Schema) -> str:
    return _multiline([repr(schema.columns[at].name) for at in sorted(columns)], "()", 2)


def _formula_parts(formula: Formula, schema: Schema, depth: int) -> dict[str, str]:
    """Write the entries that `standalone.formula` reads, for a dict that is `depth` deep."""
    inputs = [
        _dict_source(_formula_parts(member, schema, depth + 2), depth + 2)
        for member in formula.inputs
    ]
    schema = meta_schema(formula) if inputs else schema
    weights = formula.estimator_weights
    trees = [_tree_source(member, schema, depth + 2) for member in formula.members]
    return {
        "inputs": _multiline(inputs, "[]", depth + 1),
        "link": repr(formula.link),
        "sharpness": repr(formula.sharpness),
        "start": repr(formula.start.tolist()),
        "estimator_weights": repr(None if weights is None else weights.tolist()),
        "terms": _multiline(list(map(repr, _term_data(formula, schema))), "[]", depth + 1),
        "trees": _multiline(trees, "[]", depth + 1),
    }


def _segment_parts(model: Estimator, tree: Tree) -> dict[str, str]:
    """Write the entries that `standalone.segments` reads. A single tree is not written twice."""
    is_own = family_of(model).single_tree
    by_node = enumerate(segment_numbers(tree).tolist())
    return {
        "needs": _names_source(_split_columns(tree), model.schema_),
        "nodes": "MODEL['trees'][0][2]" if is_own else _nodes_source(tree, model.schema_, 2),
        "numbers": repr({node: number for node, number in by_node if number}),
        "names": repr({int(at): str(name) for at, name in segment_names_of(model).items()}),
    }


def _rule_data(rule: Rule, column: Column) -> tuple[Any, ...]:
    """Return a rule as `standalone.formula` reads it: a column, cuts and branches."""
    if column.has_levels:
        table = level_table(rule, column)
        names = [*(column.levels[level] for level in table.levels.tolist()), None]
        children = [*table.children.tolist(), table.others]
        by_level = zip(names, children, strict=True)
        branches = {name: None if to == NO_ANSWER else to for name, to in by_level}
        return column.name, None, {k: to for k, to in branches.items() if (k, to) != (None, None)}
    cuts = np.clip(rule.cuts or (), -sys.float_info.max, sys.float_info.max).tolist()
    return column.name, tuple(cuts), tuple(None if to == NO_ANSWER else to for to in rule.branches)


def _tree_source(member: FormulaTree, schema: Schema, depth: int) -> str:
    """Write a tree as its first output, its votes if any, and its list of nodes."""
    votes = None if member.votes is None else member.votes.tolist()
    return f"({member.output}, {votes!r}, {_nodes_source(member.tree, schema, depth)})"


def _nodes_source(tree: Tree, schema: Schema, depth: int) -> str:
    nodes = []
    for node, is_leaf in enumerate(tree.is_leaf.tolist()):
        if is_leaf:
            nodes.append(repr(tree.value[node].tolist()))
        else:
            rules = tuple(_rule_data(r, schema.columns[r.column]) for r in tree.split(node).rules)
            nodes.append(
                repr((rules, tree.children(node).start, tuple(missing_shares(tree, node))))
            )
    return _multiline(nodes, "[]", depth)


def _nonzero_terms(formula: Formula) -> list[tuple[Term, list[float]]]:
    """List the terms that add to any score, with their coefficients."""
    if not (hinges := formula.hinges):
        return []
    pairs = zip(hinges.terms, hinges.coefficients.tolist(), strict=True)
    return [(term, coefficients) for term, coefficients in pairs if any(coefficients)]


def _term_data(formula: Formula, schema: Schema) -> list[Any]:
    """Return each hinge term as its factors and its coefficients."""
    if not (hinges := formula.hinges):
        return []

    def written(factor: Factor) -> tuple[Any, ...]:
        column, fill = schema.columns[factor.column], float(hinges.fills[factor.column])
        if not column.has_levels:
            return column.name, factor.form, float(factor.knot), fill
        by_level, other = factor.by_level(len(column.levels), fill)
        return column.name, {column.levels[at]: value for at, value in by_level.items()}, 0.0, other

    return [(list(map(written, term)), slopes) for term, slopes in _nonzero_terms(formula)]

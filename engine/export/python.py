"""`to_python`: a fitted model as a Python module with no dependencies.

The module consists of the code of `standalone.py`, the model as data, and the code of
`engine.data.cells`, which reads each cell as the training file was read.
"""

import ast
import inspect
import re
import sys
from types import ModuleType
from typing import Any

import numpy as np

from engine.data.cells import dates, durations, levels, numbers, reader, text
from engine.data.cells.reader import CellReader
from engine.data.schema import Column, Schema
from engine.export import standalone
from engine.export.common import exported_formula, level_table
from engine.models.base import Estimator
from engine.models.formula import Formula, FormulaTree
from engine.models.threshold import threshold_of
from engine.splines.terms import Factor
from engine.tree.conditions import missing_shares
from engine.tree.structure import NO_ANSWER, Rule

_MODEL_PLACEHOLDER = "MODEL: dict[str, Any] = {}\n"
_CELL_MODULES = text, numbers, dates, durations, levels, reader  # each after those that it uses


def to_python(model: Estimator) -> str:
    """Write a fitted model as a Python module that needs only the standard library.

    The module has `predict(row)` and `predict_proba(row)`, where a row is a dict from column names
    to values. A value may be typed, or text as it stood in the training file.

    Parameters
    ----------
    model : estimator
        A fitted model of this package, other than a stack.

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
    formula = exported_formula(model)
    schema = model.schema_
    threshold = threshold_of(model)
    classes = getattr(model, "classes_", np.zeros(0))
    weights = formula.estimator_weights
    parts = {
        "columns": _multiline(
            [repr(_reader_arguments(one)) for one in model._cell_readers()], "[]", 2
        ),
        "classes": repr((classes.astype(str) if classes.dtype.kind == "M" else classes).tolist()),
        "threshold": repr(threshold and (threshold.label, threshold.cutoff)),
        "link": repr(formula.link),
        "sharpness": repr(formula.sharpness),
        "start": repr(formula.start.tolist()),
        "estimator_weights": repr(None if weights is None else weights.tolist()),
        "terms": _multiline(list(map(repr, _term_data(formula, schema))), "[]", 2),
        "trees": _multiline([_tree_source(member, schema) for member in formula.members], "[]", 2),
    }
    data = _multiline([f"{name!r}: {text}" for name, text in parts.items()], "{}", 1)
    return _module(f"MODEL: dict[str, Any] = {data}\n")


def _module(data: str) -> str:
    """Join the scoring code, the model's data and the cell readers under one list of imports."""
    sources = [_imports_and_code(module) for module in (standalone, *_CELL_MODULES)]
    imported: dict[str, set[str]] = {}
    for opening, name in (pair for imports, _ in sources for pair in imports):
        imported.setdefault(opening, set()).add(name)
    lines = [f"{opening} {', '.join(sorted(names))}" for opening, names in sorted(imported.items())]
    scoring, *reading = (code for _, code in sources)
    heading = "# The rest reads one cell as a number, a date, a duration or a level.\n"
    opening = f'"""{standalone.__doc__}"""\n\n' + "\n".join(lines) + "\n"
    return "\n\n".join(
        [opening, scoring.removeprefix(_MODEL_PLACEHOLDER).lstrip(), data, heading, *reading]
    )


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


def _rule_data(rule: Rule, column: Column) -> tuple[Any, ...]:
    """Return a rule as `standalone._branch_for` reads it: a column, cuts and branches."""
    if column.has_levels:
        table = level_table(rule, column)
        names = [*(column.levels[level] for level in table.levels.tolist()), None]
        children = [*table.children.tolist(), table.others]
        by_level = zip(names, children, strict=True)
        branches = {name: None if to == NO_ANSWER else to for name, to in by_level}
        return column.name, None, {k: to for k, to in branches.items() if (k, to) != (None, None)}
    cuts = np.clip(rule.cuts or (), -sys.float_info.max, sys.float_info.max).tolist()
    return column.name, tuple(cuts), tuple(None if to == NO_ANSWER else to for to in rule.branches)


def _tree_source(member: FormulaTree, schema: Schema) -> str:
    """Write a tree as its first output, its votes if any, and its list of nodes."""
    tree = member.tree
    nodes = []
    for node, is_leaf in enumerate(tree.is_leaf.tolist()):
        if is_leaf:
            nodes.append(repr(tree.value[node].tolist()))
        else:
            rules = tuple(_rule_data(r, schema.columns[r.column]) for r in tree.split(node).rules)
            nodes.append(
                repr((rules, tree.children(node).start, tuple(missing_shares(tree, node))))
            )
    votes = None if member.votes is None else member.votes.tolist()
    return f"({member.output}, {votes!r}, {_multiline(nodes, '[]', 3)})"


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

    pairs = zip(hinges.terms, hinges.coefficients.tolist(), strict=True)
    return [(list(map(written, term)), coefficients) for term, coefficients in pairs]

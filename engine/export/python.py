"""`to_python`: a fitted model as a module with no dependencies.

The module is `standalone.py`, then the model as data, then the code that reads cells.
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
from engine.models.formula import Formula, FormulaTree
from engine.splines.terms import Factor
from engine.tree.conditions import missing_shares
from engine.tree.structure import NO_ANSWER, Rule

_PLACE = "MODEL: dict[str, Any] = {}\n"
_CELL_MODULES = text, numbers, dates, durations, levels, reader  # each after those that it uses


def to_python(model: Any) -> str:
    """The source of a module whose `predict(row)` and `predict_proba(row)` take a dict."""
    formula, schema = exported_formula(model), model.schema_
    threshold, classes = getattr(model, "threshold_", None), getattr(model, "classes_", np.zeros(0))
    parts = {
        "columns": _listed([repr(_settings(one)) for one in model._cell_readers()], "[]", 2),
        "classes": repr((classes.astype(str) if classes.dtype.kind == "M" else classes).tolist()),
        "threshold": repr(threshold and (threshold.label, threshold.bar)),
        "link": repr(formula.link),
        "sharpness": repr(formula.sharpness),
        "start": repr(formula.start.tolist()),
        "says": repr(None if formula.says is None else formula.says.tolist()),
        "terms": _listed(list(map(repr, _terms(formula, schema))), "[]", 2),
        "trees": _listed([_member(member, schema) for member in formula.members], "[]", 2),
    }
    data = _listed([f"{name!r}: {text}" for name, text in parts.items()], "{}", 1)
    return _module(f"MODEL: dict[str, Any] = {data}\n")


def _module(data: str) -> str:
    sources = [_imports_and_code(module) for module in (standalone, *_CELL_MODULES)]
    imported: dict[str, set[str]] = {}
    for opening, name in (pair for own, _ in sources for pair in own):
        imported.setdefault(opening, set()).add(name)
    lines = [f"{opening} {', '.join(sorted(names))}" for opening, names in sorted(imported.items())]
    scoring, *reading = (code for _, code in sources)
    heading = "# The rest reads one cell as a number, a date, a duration or a level.\n"
    opening = f'"""{standalone.__doc__}"""\n\n' + "\n".join(lines) + "\n"
    return "\n\n".join([opening, scoring.removeprefix(_PLACE).lstrip(), data, heading, *reading])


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


def _settings(cell_reader: CellReader) -> dict[str, Any]:
    """Return the arguments that make this reader again, without those that have their defaults."""
    parameters = inspect.signature(CellReader).parameters
    values = {name: getattr(cell_reader, name) for name in parameters}
    values |= {name: tuple(sorted(values[name])) for name in ("missing_cells", "missing_values")}
    return {name: value for name, value in values.items() if value != parameters[name].default}


def _listed(items: list[str], brackets: str, depth: int) -> str:
    lines = "".join(f"\n{'    ' * depth}{item}," for item in items)
    return brackets[0] + lines + f"\n{'    ' * (depth - 1)}" * bool(items) + brackets[1]


def _rule(rule: Rule, column: Column) -> tuple[Any, ...]:
    if column.has_levels:
        table = level_table(rule, column)
        names = [*(column.levels[level] for level in table.levels.tolist()), None]
        children = [*table.children.tolist(), table.others]
        by_level = zip(names, children, strict=True)
        branches = {name: None if to == NO_ANSWER else to for name, to in by_level}
        return column.name, None, {k: to for k, to in branches.items() if (k, to) != (None, None)}
    cuts = np.clip(rule.cuts or (), -sys.float_info.max, sys.float_info.max).tolist()
    return column.name, tuple(cuts), tuple(None if to == NO_ANSWER else to for to in rule.branches)


def _member(member: FormulaTree, schema: Schema) -> str:
    tree, nodes = member.tree, []
    for node, is_leaf in enumerate(tree.is_leaf.tolist()):
        if is_leaf:
            nodes.append(repr(tree.value[node].tolist()))
        else:
            rules = tuple(_rule(r, schema.columns[r.column]) for r in tree.split(node).rules)
            nodes.append(
                repr((rules, tree.children(node).start, tuple(missing_shares(tree, node))))
            )
    votes = None if member.votes is None else member.votes.tolist()
    return f"({member.output}, {votes!r}, {_listed(nodes, '[]', 3)})"


def _terms(formula: Formula, schema: Schema) -> list[Any]:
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

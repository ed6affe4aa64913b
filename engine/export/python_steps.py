"""A model's formulas as Python functions, which call the operations of `standalone.deriving`."""

import re
from collections.abc import Iterator

from engine.data.preparing.expressions import Expression
from engine.data.preparing.steps import Derive
from engine.export.users_text import one_line

_INDENT = "    "
_LONGEST_PART = 70  # a longer one gets a line of its own, so no expression nests deep either


def function_name(step: Derive, number: int) -> str:
    """Name the function of a step, which has this number among all the steps."""
    return "_".join([f"_step{number}", *re.findall("[a-z0-9]+", step.name[:30].lower())])


def formula_function(name: str, step: Derive, expression: Expression) -> str:
    """Write one formula's function. Users' text is only in string literals and in one comment."""
    lines = [one_line(f"# {step.name} = {step.formula}"), *_BodyWriter(expression).lines()]
    body = "".join(f"{_INDENT}{line}\n" for line in lines)
    return f"def {name}(row: dict[str, Any]) -> Any:\n{body}"


class _BodyWriter:
    """Writes a function's statements. A part that is repeated or long becomes a variable."""

    def __init__(self, expression: Expression) -> None:
        self._expression, self._uses = expression, expression.use_counts()
        self._assignments: list[str] = []
        self._variables: dict[Expression, str] = {}

    def lines(self) -> Iterator[str]:
        """Yield the statements. An outermost CASE becomes one `if` for each of its branches."""
        last, branches = self._expression, []
        if last.op == "case":
            *pairs, last = last.args
            for test, result in zip(pairs[::2], pairs[1::2], strict=True):
                branches += [f"if {self._part(test)}:", f"{_INDENT}return {self._part(result)}"]
        ending = self._variables.get(last) or self._call(last)
        yield from (*self._assignments, *branches, f"return {ending}")

    def _part(self, expression: Expression) -> str:
        if expression not in self._variables:
            code = self._call(expression)
            if not expression.args or (self._uses[expression] == 1 and len(code) <= _LONGEST_PART):
                return code
            self._variables[expression] = variable = f"part{len(self._variables) + 1}"
            self._assignments.append(f"{variable} = {code}")
        return self._variables[expression]

    def _call(self, expression: Expression) -> str:
        op, value = expression.op, expression.value
        if op in ("literal", "column"):
            return repr(value) if op == "literal" else f"row[{value!r}]"
        constants = value if op in ("substring", "replace") else [value]
        arguments = [*map(self._part, expression.args)]
        arguments += [repr(one) for one in constants if one is not None]
        return f"_{op}({', '.join(arguments)})"

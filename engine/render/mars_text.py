"""Writes the terms of a MARS model, or of a linear model, as formulas in the columns' names."""

from engine.data.schema import Schema
from engine.render.wording import cell_text, isolated, number
from engine.splines.terms import Factor, Term


def factor_text(factor: Factor, schema: Schema) -> str:
    """Write one factor of a term: a hinge, a linear factor, or an indicator.

    An indicator is in square brackets, and is 1 where it holds and 0 elsewhere. The difference
    of two dates is in days.
    """
    column = schema.columns[factor.column]
    name = isolated(column.name)
    if factor.form == "missing":
        return f"[{name} is missing]"
    knot = isolated(cell_text(column, factor.knot))
    if factor.form == "level":
        return f"[{name} is {knot}]"
    if factor.form == "below":
        return f"max(0, {knot} − {name})"
    difference = f"{name} + {knot[1:]}" if knot.startswith("−") else f"{name} − {knot}"
    if factor.form == "above":
        return f"max(0, {difference})"
    return f"({difference})" if factor.knot or column.scale == "date" else name


def term_text(term: Term, schema: Schema) -> str:
    """Write a term as the product of its factors."""
    return " × ".join(factor_text(factor, schema) for factor in term)


def weighted_term_text(coefficient: float, term: Term, schema: Schema) -> str:
    """Write a term as a line of a sum, with its sign and its coefficient."""
    sign = "−" if coefficient < 0 else "+"
    return f"{sign} {number(abs(coefficient), 4)} × {term_text(term, schema)}"

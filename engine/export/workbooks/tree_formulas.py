"""The spreadsheet formulas that send one pasted row down a tree.

Each step is a column of its own, so no formula nests deeply, however deep the tree is. The steps
are each input as a number, each split's answer, and the share of the row that reaches each node.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from xlsxwriter.utility import xl_col_to_name

from engine.data.cells.reader import CellReader
from engine.data.cells.text import MISSING_WORDS, PLACEHOLDERS
from engine.data.reading.notes import quote
from engine.export.workbooks.lookups import Lookups
from engine.inspection.segments import leaf_rules
from engine.models.checks import class_names
from engine.models.single_tree import SingleTree
from engine.models.threshold import threshold_of
from engine.statistics.metrics import TIE_TOLERANCE
from engine.tree.conditions import missing_shares
from engine.tree.structure import NO_ANSWER, SPREAD, Rule

SHEET = "Score rows"
ROW = "{row}"  # stands for the row's number in a formula
SPARE_COLUMNS = 200  # for pasted columns that the model does not know
_UNREADABLE = '"?"'
_MISSING_SIGNS = ("-", "--", "–", "—", "?", ".", "..", "*", "_")
_DAYS_BEFORE_1970 = 25569
# A number outside these days is a year or a date such as 20240131, and not Excel's count of days.
_FIRST_DAY, _LAST_DAY = 3000, 2958465


class RowFormulas:
    """The formulas of one row: its results, then the steps, and last what is wrong with it.

    The pasted cells begin at the column `first_pasted`, counted from 0. `names` are the segments'.
    """

    def __init__(self, model: SingleTree, names: Mapping[int, str], first_pasted: int) -> None:
        self._model, self._names = model, names
        self._classes = class_names(model)
        self.lookups = Lookups()
        self.result_names = [
            "prediction",
            *(f"probability_{name}" for name in self._classes),
            "segment",
            *(["segment_name"] if names else []),
        ]
        self._steps: list[str] = []
        ends = first_pasted, first_pasted + model.n_features_in_ + SPARE_COLUMNS
        first, last = (xl_col_to_name(end, True) for end in ends)
        self._pasted, self._header = f"{first}{ROW}:{last}{ROW}", f"'{SHEET}'!{first}$1:{last}$1"
        self._all_pasted = f"'{SHEET}'!{first}:{last}"
        self._problem = '""'
        inputs = {at: self._input(at) for at in np.unique(model.tree_.rules["column"]).tolist()}
        results = self._results(inputs)
        is_empty = self._add_step(f"COUNTA({self._pasted})=0")
        self.formulas = [
            *(f'IF({is_empty},"",IF({self._problem}<>"",NA(),{one}))' for one in results),
            *self._steps,
            f'IF({is_empty},"",{self._problem})',
        ]

    def _cell(self, column: int) -> str:
        return f"{xl_col_to_name(column, True)}{ROW}"

    def _add_step(self, formula: str) -> str:
        """Add a column with this formula, and return the reference to its cell."""
        self._steps.append(formula)
        return self._cell(len(self.result_names) + len(self._steps) - 1)

    def _input(self, at: int) -> str:
        """Add the steps that read a column as a number, or as a level's place counted from 1.

        A missing value becomes empty text. What cannot be read becomes the row's problem.
        """
        reader, lookups = self._model._cell_readers()[at], self.lookups
        name, header = lookups.one(" ".join(reader.name.split())), f"TRIM({self._header})"
        exact, loose = f"EXACT({header},{name})", f"EXACT(LOWER({header}),LOWER({name}))"
        search = f"IFERROR(MATCH(TRUE,{exact},0),IFERROR(MATCH(TRUE,{loose},0),0))"
        position = lookups.array_formula(search, at + 1)
        cell = f"INDEX({self._pasted},MAX({position},1))"
        # A pasted "#N/A" becomes an error value, and is a missing value as it is in a file.
        text = self._add_step(f'IFERROR(TRIM(SUBSTITUTE({cell}&"",_xlfn.UNICHAR(160)," ")),"")')
        has_levels = reader.scale in ("category", "ordinal")
        read = self._level if has_levels else self._number
        value = self._add_step(f'IF({text}="","",{read(reader, cell, text)})')
        kind = "text" if has_levels else f"a {reader.scale}"
        absent = lookups.one(f"Row 1 has no column {quote(reader.name)}.")
        # A header that the pasted rows did not reach would otherwise pass for missing values.
        cells = lookups.array_formula(f"COUNTA(INDEX({self._all_pasted},0,MAX({position},1)))", 1)
        empty = lookups.one(
            f"{quote(reader.name)} is empty throughout. Write n/a if it is unknown."
        )
        unreadable = lookups.one(f"{quote(reader.name)} is not stored as {kind}.")
        self._problem = self._add_step(
            f"IF({position}=0,{absent},IF({cells}<2,{empty},"
            f"IF(EXACT({value},{_UNREADABLE}),{unreadable},{self._problem})))"
        )
        return value

    def _number(self, reader: CellReader, cell: str, text: str) -> str:
        """Return the formula that reads a cell that is not empty as a number of its column."""
        number, is_number = f"{cell}+0", f"OR(ISNUMBER({cell}),ISLOGICAL({cell}))"
        if reader.scale == "date":
            number = f"{cell}-{_DAYS_BEFORE_1970}"
            is_number = f"AND(N({cell})>={_FIRST_DAY},N({cell})<={_LAST_DAY})"
        if codes := list(reader.missing_values):
            number = f'IF(COUNTIF({self.lookups.down(codes)},{number}),"",{number})'
        words = {*PLACEHOLDERS, *MISSING_WORDS, *_MISSING_SIGNS, *reader.missing_cells}
        return f'IF({is_number},{number},IF({self._is_among(text, words)},"",{_UNREADABLE}))'

    def _is_among(self, text: str, words: set[str]) -> str:
        """Return the formula that tells whether the text is one of the words, in any case."""
        return f"SUMPRODUCT(--EXACT(LOWER({self.lookups.down(sorted(words))}),LOWER({text})))"

    def _level(self, reader: CellReader, cell: str, text: str) -> str:
        """Return the formula that matches a level by its text, another spelling, or its number."""
        matcher = reader.matcher
        places = {level: at for at, level in enumerate(reader.levels, 1)}
        own = {" ".join(spelling.split()): level for spelling, level in matcher.by_text.items()}
        others = {key + end: level for key, level in matcher.by_key.items() for end in (".", "")}
        comparisons: list[tuple[Mapping[Any, str], str]] = [
            (matcher.by_number, f"(@=IFERROR(VALUE({text}),{text}))"),
            (others, f"EXACT(@,LOWER({text}))"),
            (own, f"EXACT(@,{text})"),
        ]
        formula = '""'
        if reader.other_level is not None:
            is_missing = self._is_among(text, {*PLACEHOLDERS, *reader.missing_cells})
            formula = f'IF({is_missing},"",{places[reader.other_level]})'
        # A spreadsheet turns text such as "1-2" or "3:30" into a date, which matches no level.
        if any(level[:1].isdigit() and not level.replace(".", "").isdigit() for level in places):
            formula = f"IF(ISNUMBER({cell}),{_UNREADABLE},{formula})"
        for table, comparison in comparisons:
            if table:
                is_same = comparison.replace("@", self.lookups.down(list(table)))
                values = self.lookups.down([places[level] for level in table.values()])
                place = f"SUMPRODUCT(MAX({is_same}*{values}))"
                formula = f"IF({place},{place},{formula})"
        return formula

    def _leaf_shares(self, inputs: dict[int, str]) -> dict[int, str]:
        """Add the steps of the splits, and return the cell of each leaf's share, from the left."""
        tree = self._model.tree_
        shares = {0: "1"}
        for node in tree.split_order.tolist():
            split = tree.split(node)
            answer = str(split.fallback)
            for rule in reversed(split.rules):
                value = inputs[rule.column]
                branch = self._branch(rule, value)
                known = f"IF({branch}={NO_ANSWER},{answer},{branch})"
                answer = self._add_step(f"IF(ISNUMBER({value}),{known},{answer})")
            here = self._add_step(shares[node]) if node else "1"
            parts, is_spreading = missing_shares(tree, node), split.fallback == SPREAD
            for place, child in enumerate(tree.children(node)):
                spread = f"+({answer}={SPREAD})*{parts[place]:.17f}" if is_spreading else ""
                shares[child] = f"{here}*(({answer}={place}){spread})"
        return {leaf: self._add_step(shares[leaf]) for leaf in leaf_rules(tree)}

    def _branch(self, rule: Rule, value: str) -> str:
        """Return the formula of the child to which a rule sends a value, or of `NO_ANSWER`."""
        column = self._model.schema_.columns[rule.column]
        if column.has_levels:
            answers = rule.answers_by_level(len(column.levels)).tolist()
            return f"INDEX({self.lookups.down(answers or [NO_ANSWER])},{value})"
        cuts = self.lookups.down(np.clip(rule.cuts or [np.inf], -1e307, 1e307).tolist())
        return f"INDEX({self.lookups.down(list(rule.branches))},1+SUMPRODUCT(--({value}>{cuts})))"

    def _results(self, inputs: dict[int, str]) -> list[str]:
        """Add the steps of the tree, and return the formulas of the results."""
        lookups, by_leaf = self.lookups, self._leaf_shares(inputs)
        cells = list(by_leaf.values())
        shares = f"{cells[0]}:{cells[-1]}"
        outputs = [
            f"SUMPRODUCT({shares},{lookups.across(values.tolist())})"
            for values in self._model.tree_.value[list(by_leaf)].T
        ]
        outputs.append(segment := f"MATCH(MAX({shares}),{shares},0)")
        if self._names:
            names = lookups.across([self._names.get(at, "") for at in range(1, len(cells) + 1)])
            outputs.append(f'INDEX({names},1,{segment})&""')
        if not (count := len(self._classes)):
            return outputs
        if threshold := threshold_of(self._model):
            is_reached = f"{self._cell(1 + threshold.label)}>={threshold.cutoff:.17f}"
            place = f"IF({is_reached},{threshold.label + 1},{2 - threshold.label})"
        else:
            probabilities = f"{self._cell(1)}:{self._cell(count)}"
            is_highest = f"({probabilities}>=MAX({probabilities})-{TIE_TOLERANCE:.10f})"
            ranks = lookups.across(range(count, 0, -1))
            place = f"{count + 1}-SUMPRODUCT(MAX({is_highest}*{ranks}))"
        return [f"INDEX({lookups.across(self._classes)},1,{place})", *outputs]

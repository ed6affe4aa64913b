"""A node's rows as a table."""

from typing import Any

import numpy as np
import pandas as pd

from engine.inspection.node_details import NodeDetails


def node_rows(study: NodeDetails, table: pd.DataFrame, most: int | None = None) -> pd.DataFrame:
    """Every column of the file, after each row's part and, if the tree spread it, its share."""
    problem, (rows, shares) = study.fit.problem, study.portion
    frame = table.iloc[problem.inputs.index[rows[:most]]]
    parts = np.select(
        [problem.held_out, problem.in_training], ["held out", "training"], "validation"
    )
    added: dict[str, Any] = {"part": parts[rows[:most]]}
    if (shares < 1).any():
        added["share"] = shares[:most].round(6)
    for name in list(added):
        free = name
        while free in frame:
            free += "_"
        added[free] = added.pop(name)
    first = [*added, problem.target_name]
    return frame.assign(**added)[first + [name for name in frame if name not in first]]

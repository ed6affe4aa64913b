"""Makes a table of the rows that reach a node, to show or to download."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from engine.inspection.node_details import NodeDetails


def node_rows(details: NodeDetails, table: pd.DataFrame, limit: int | None = None) -> pd.DataFrame:
    """Return the node's first `limit` rows, or all, with every column of the user's `table`.

    Two columns are added in front: each row's part (training, validation or held out) and, if the
    tree spread any row over several nodes, the share of it that is here.
    """
    problem = details.fit.problem
    rows, shares = details.portion
    frame = table.iloc[problem.inputs.index[rows[:limit]]]
    parts = np.select(
        [problem.held_out, problem.in_training], ["held out", "training"], "validation"
    )
    added: dict[str, ArrayLike] = {"part": parts[rows[:limit]]}
    if (shares < 1).any():
        added["share"] = shares[:limit].round(6)
    # An added column must not replace one of the user's that has the same name.
    for name in list(added):
        free = name
        while free in frame:
            free += "_"
        added[free] = added.pop(name)
    first = [*added, problem.target_name]
    return frame.assign(**added)[first + [name for name in frame if name not in first]]

"""Steps keep the keys under which projects and scripts have saved them."""

from engine.editing.edits import Edit, NamedSplit
from engine.editing.step_records import as_data, from_data
from engine.editing.steps import Pruning

SAVED_SPLIT = {
    "column": "age",
    "scale": "number",
    "cuts": [12.0],
    "groups": [],
    "children": 2,
    "gap_child": 1,
}
SAVED = [
    {"edit": {"path": [[SAVED_SPLIT, 0]], "action": "split", "question": SAVED_SPLIT, "levels": 2}},
    {"pruning": {"method": "errors", "value": 0.01, "overgrown": True, "may_raise": True}},
]


def test_steps_are_written_and_read_under_their_saved_keys():
    split = NamedSplit("age", "number", (12.0,), (), 2, missing_child=1)
    steps = (Edit(((split, 0),), "split", split, levels=2), Pruning("errors", 0.01))
    assert as_data(steps) == SAVED
    assert from_data(SAVED) == steps

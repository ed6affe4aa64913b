"""The undo stack of a tree's edits and pruning."""

from engine.editing.edits import Edit
from engine.editing.steps import Pruning
from explorer.state.history import History

LEAF, GROW = Edit((), "leaf"), Edit((), "grow")


def test_undo_and_redo_stop_at_the_ends_and_a_new_edit_drops_what_was_undone():
    history = History()
    history.undo()
    history.edit(LEAF)
    history.redo()
    assert (history.steps, history.can_redo) == ((LEAF,), False)
    history.undo()
    history.push(())  # no change, so the undone edit can still be redone
    assert (history.steps, history.can_undo, history.can_redo) == ((), False, True)
    history.edit(GROW)
    assert history.states == [(), (GROW,)]


def test_a_pruning_replaces_the_last_one_and_follows_all_edits():
    history = History()
    history.prune(Pruning("errors", 0.1))
    history.edit(GROW)
    assert history.focus == GROW.path
    history.prune(pruning := Pruning("errors", 0.2))
    assert (history.steps, history.focus) == ((GROW, pruning), None)

"""The edits and pruning that a visitor has applied to a tree, with undo and redo."""

from typing import Annotated

from msgspec import Meta, Struct, field

from engine.editing.edits import Edit, SplitPath
from engine.editing.step_records import StepRecord, as_records, from_records
from engine.editing.steps import Pruning, Step

Steps = tuple[Step, ...]

_MAX_UNDOS_AFTER_LOADING = 20


def pruning_in(steps: Steps) -> Pruning | None:
    """Return the pruning among these steps. There is at most one."""
    return next((step for step in steps if isinstance(step, Pruning)), None)


class History(Struct, dict=True):
    """An undo stack. Each state is the whole list of steps that makes one version of the tree.

    Only the current steps are saved. After loading, Undo removes them one at a time.
    """

    saved_steps: Annotated[tuple[StepRecord, ...], Meta(max_length=2000)] = field(
        default=(), name="steps"
    )

    def __post_init__(self) -> None:
        steps = from_records(self.saved_steps)
        counts = range(max(len(steps) - _MAX_UNDOS_AFTER_LOADING, 1), len(steps) + 1)
        self.states: list[Steps] = [(), *(steps[:count] for count in counts)]
        self.position = len(self.states) - 1  # of the current state; those after it can be redone
        self.changes = 0  # counts every action, so that a view can tell when to start afresh
        self.focus: SplitPath | None = None  # the node to select once the changed tree is drawn

    @property
    def steps(self) -> Steps:
        """The steps that make the current tree."""
        return self.states[self.position]

    @property
    def edits(self) -> tuple[Edit, ...]:
        """The current steps, without the pruning."""
        return tuple(step for step in self.steps if isinstance(step, Edit))

    @property
    def pruning(self) -> Pruning | None:
        return pruning_in(self.steps)

    @property
    def can_undo(self) -> bool:
        return self.position > 0

    @property
    def can_redo(self) -> bool:
        return self.position < len(self.states) - 1

    def edit(self, edit: Edit) -> None:
        """Apply one more edit."""
        self.push((*self.steps, edit))

    def prune(self, pruning: Pruning | None) -> None:
        """Prune the tree after all its edits, in place of any earlier pruning. None removes it."""
        self.push((*self.edits, pruning) if pruning else self.edits)

    def reset(self) -> None:
        """Return to the automatic tree. This too can be undone."""
        self.push(())

    def undo(self) -> None:
        self._move_to(max(self.position - 1, 0))

    def redo(self) -> None:
        self._move_to(min(self.position + 1, len(self.states) - 1))

    def push(self, steps: Steps) -> None:
        """Make these steps the current state. If they differ, nothing can be redone any more."""
        if steps == self.steps:
            self._move_to(self.position)
        else:
            self.states[self.position + 1 :] = [steps]
            self._move_to(self.position + 1)

    def _move_to(self, position: int) -> None:
        """Go to a state. If that adds or removes a single edit, focus on the edit's node."""
        shorter, longer = sorted((self.steps, self.states[position]), key=len)
        difference = longer[-1] if longer and longer[:-1] == shorter else None
        self.focus = difference.path if isinstance(difference, Edit) else None
        self.position = position
        self.saved_steps = as_records(self.steps)
        self.changes += 1

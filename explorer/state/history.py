"""What a visitor has done to a tree, with undo and redo."""

from dataclasses import dataclass, field

from engine.editing.edits import Edit, SplitPath
from engine.editing.steps import Pruning, Step

Steps = tuple[Step, ...]


def pruning_in(steps: Steps) -> Pruning | None:
    return next((step for step in steps if isinstance(step, Pruning)), None)


@dataclass
class History:
    """`states[at]` is the present one."""

    states: list[Steps] = field(default_factory=lambda: [()])
    at: int = 0
    changes: int = 0
    focus: SplitPath | None = None  # the node to select once the changed tree is drawn

    @property
    def steps(self) -> Steps:
        return self.states[self.at]

    @property
    def edits(self) -> tuple[Edit, ...]:
        return tuple(step for step in self.steps if isinstance(step, Edit))

    @property
    def pruning(self) -> Pruning | None:
        return pruning_in(self.steps)

    @property
    def can_undo(self) -> bool:
        return self.at > 0

    @property
    def can_redo(self) -> bool:
        return self.at < len(self.states) - 1

    def edit(self, edit: Edit) -> None:
        self.become((*self.steps, edit))

    def prune(self, pruning: Pruning | None) -> None:
        """A pruning replaces any earlier one, and applies to the tree with all its edits."""
        self.become((*self.edits, pruning) if pruning else self.edits)

    def reset(self) -> None:
        self.become(())

    def undo(self) -> None:
        self._go(self.at - self.can_undo)

    def redo(self) -> None:
        self._go(self.at + self.can_redo)

    def become(self, steps: Steps) -> None:
        is_new = steps != self.steps
        if is_new:
            self.states[self.at + 1 :] = [steps]
        self._go(self.at + is_new)

    def _go(self, at: int) -> None:
        shorter, longer = sorted((self.steps, self.states[at]), key=len)
        last = longer[-1] if longer and longer[:-1] == shorter else None
        self.focus = last.path if isinstance(last, Edit) else None
        self.at, self.changes = at, self.changes + 1

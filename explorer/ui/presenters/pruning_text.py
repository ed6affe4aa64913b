"""Says how a tree is pruned, for the history bar and the Prune page."""

from engine.editing.steps import Pruning
from engine.render.wording import number, percent


def penalty_symbol(method: str) -> str:
    """Return the name of a pruning method's complexity penalty: rpart's cp, or else α."""
    return "cp" if method == "errors" else "α"


def pruning_text(pruning: Pruning) -> str:
    """Return the words that complete the sentence "The tree is …"."""
    value = pruning.value
    if value is None:
        return "grown whole"
    if pruning.method == "reduced error":
        return f"pruned on a validation part of {percent(value)}"
    if pruning.method == "pessimistic":
        return f"pruned pessimistically at confidence {value:g}"
    verb = "stopped early" if pruning.method == "early" else "pruned"
    return f"{verb} at a complexity penalty ({penalty_symbol(pruning.method)}) of {number(value)}"

"""Draws the picture of one of a stage's trees, as the canvas's download button asks for it."""

from typing import cast

from engine.errors import InputError
from engine.render.static.pictures import tree_picture
from engine.render.static.svg import svg_text
from engine.render.view_types import CanvasPane, Message, StageView


def stage_svg(stage: StageView, request: Message) -> str:
    """Return the SVG of the pane, the step and the view that a request names.

    The request may come from a browser, so nothing in it is trusted.
    """
    at, step, folded = request.get("pane", 0), request.get("step"), request.get("folded", [])
    if not (_is_index(at, len(stage["panes"])) and _is_index(step, len(stage["marks"]))):
        raise InputError("The tree has changed. Try again.")
    assert step is not None
    pane = cast(CanvasPane, stage["panes"][at])
    scenes = pane.get("scenes", ())
    by_step = scenes if isinstance(scenes, dict) else dict(enumerate(scenes))
    scene = pane.get("scene") or by_step.get(step)
    if not isinstance(scene, dict) or scene.get("top"):
        raise InputError("There is no whole tree at this step. Pause, and try again.")
    # The last step of a growing tree is simply the tree, and needs no name.
    is_grown = scene["nodes"][0]["splitFrom"] > 0 and step == len(stage["marks"]) - 1
    details = [
        pane.get("title", ""),
        pane.get("subtitle", ""),
        "" if is_grown else stage["marks"][step],
    ]
    picture = tree_picture(
        scene,
        step,
        details,
        shows_classes=request.get("showsClasses") is True,
        folded={n for n in folded if isinstance(n, int)} if isinstance(folded, list) else (),
        sideways=request.get("sideways") is True or None,
    )
    return svg_text(picture)


def _is_index(value: object, count: int) -> bool:
    return isinstance(value, int) and 0 <= value < count

"""Recording the docs' pictures from the real app: `python -m benchmarks.screenshots`."""

import io

from PIL import Image
from playwright.sync_api import Page

from benchmarks import driving

_DOCS = driving.ROOT / "docs"
_ANIMATION_WIDTH = 1100
_STEP_MS = 800
_LAST_MS = 2500
# Each screenshot's name, its address, and whether it is in the dark theme.
_SCREENSHOTS = (
    ("grow", "?table=titanic", False),
    ("prune", "prune?table=titanic", True),
    ("apply", "apply?table=credit&max_depth=none&max_leaf_nodes=6", False),
)


def _screenshot(page: Page) -> Image.Image:
    """Return the page's picture, once its transitions have ended."""
    page.wait_for_timeout(_STEP_MS)
    return Image.open(io.BytesIO(page.screenshot())).convert("RGB")


def _record_growth(page: Page) -> None:
    """Step through the growth of the page's tree, and save the screenshots as a GIF."""
    scrubber = page.get_by_role("slider", name="Step")
    scrubber.press("Home")
    frames = [_screenshot(page)]
    while float(scrubber.input_value()) < 1:
        scrubber.press("ArrowRight")
        frames.append(_screenshot(page))
    for frame in frames:
        frame.thumbnail((_ANIMATION_WIDTH, frame.height), Image.Resampling.LANCZOS)
    durations = [_STEP_MS] * (len(frames) - 1) + [_LAST_MS]
    palette = frames[-1].quantize(dither=Image.Dither.NONE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(_DOCS / "growing.gif", save_all=True, append_images=rest, duration=durations, loop=0)


def record() -> None:
    """Save each screenshot, and the README's animation."""
    with driving.serving() as address, driving.chromium() as browser:
        for name, path, is_dark in _SCREENSHOTS:
            page = driving.new_page(browser, is_dark)
            page.goto(f"{address}/{path}")
            driving.wait_for_tree(page)
            _screenshot(page).save(_DOCS / f"{name}.png", optimize=True)
            if name == "grow":
                _record_growth(page)


if __name__ == "__main__":
    record()

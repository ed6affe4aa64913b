"""Recording the README's animation from the real app: `python -m benchmarks.animation`."""

import io

from PIL import Image

from benchmarks import driving

_WIDTH = 1100
_STEP_MS = 800
_LAST_MS = 2500


def record() -> None:
    """Step through the growth of the first tree, and save the screenshots as a GIF."""
    frames = list[Image.Image]()

    def add_frame() -> None:
        page.wait_for_timeout(_STEP_MS)
        shot = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
        size = _WIDTH, shot.height * _WIDTH // shot.width
        frames.append(shot.resize(size, Image.Resampling.LANCZOS))

    with driving.serving() as address, driving.chromium() as browser:
        page = driving.new_page(browser)
        page.goto(address)
        driving.wait_for_tree(page)
        scrubber = page.get_by_role("slider", name="Step")
        scrubber.press("Home")
        add_frame()
        while float(scrubber.input_value()) < 1:
            scrubber.press("ArrowRight")
            add_frame()
    durations = [_STEP_MS] * (len(frames) - 1) + [_LAST_MS]
    palette = frames[-1].quantize(dither=Image.Dither.NONE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    path = driving.ROOT / "docs" / "growing.gif"
    first.save(path, save_all=True, append_images=rest, duration=durations, loop=0)


if __name__ == "__main__":
    record()

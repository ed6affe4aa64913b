"""Questions asked of a fitted model. Numbers only: wording belongs to `render`."""

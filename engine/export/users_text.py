"""Fitting users' text into an export: names that do not collide, and comments of one line."""


def free_name(name: str, taken: list[str]) -> str:
    """Add underscores to the name until it differs from all those taken.

    Case is ignored, as databases and spreadsheets ignore it.
    """
    folded = {one.casefold() for one in taken}
    while name.casefold() in folded:
        name += "_"
    return name


def one_line(text: str) -> str:
    """Replace each run of white space and unprintable characters by a single space."""
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())

"""Prints the reference page of settings, from the estimators' declarations."""

import sys

from engine.models.registry import FAMILIES
from engine.models.settings import settings_of

_OPENING = """# Settings

Made by `make docs` from the estimators' declarations. The defaults are those of the Python classes;
the app starts from smaller models. A setting that is not listed here is an error.
"""


def settings_page() -> str:
    lines = [_OPENING]
    for family in FAMILIES.values():
        lines += [
            f"## `{family.classifier.__name__}` and `{family.regressor.__name__}`\n",
            "| Setting | Default | Accepts | Meaning |\n| --- | --- | --- | --- |",
        ]
        rows: dict[tuple[str, str], list[str]] = {}
        for task, estimator in (("classifier", family.classifier), ("regressor", family.regressor)):
            for name, about in settings_of(estimator).items():
                cells = f"`{getattr(estimator, name)!r}` | {about.accepted_words} | {about.help}"
                rows.setdefault((name, cells), []).append(task)
        for (name, cells), tasks in rows.items():
            lines.append(f"| `{name}`{f' ({tasks[0]})' * (len(tasks) == 1)} | {cells} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    sys.stdout.buffer.write(settings_page().encode())

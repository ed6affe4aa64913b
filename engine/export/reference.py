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
    for family in (family for family in FAMILIES.values() if not family.fixed):
        tasks = {"classifier": family.classifier, "regressor": family.regressor}
        estimators = {task: estimator for task, estimator in tasks.items() if estimator}
        lines += [
            f"## {' and '.join(f'`{estimator.__name__}`' for estimator in estimators.values())}\n",
            "| Setting | Default | Accepts | Meaning |\n| --- | --- | --- | --- |",
        ]
        rows: dict[tuple[str, str], list[str]] = {}
        for task, estimator in estimators.items():
            for name, about in settings_of(estimator).items():
                cells = f"`{getattr(estimator, name)!r}` | {about.accepted_words} | {about.help}"
                rows.setdefault((name, cells), []).append(task)
        for (name, cells), owners in rows.items():
            only = f" ({owners[0]})" * (len(owners) < len(estimators))
            lines.append(f"| `{name}`{only} | {cells} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    sys.stdout.buffer.write(settings_page().encode())

"""Completing the estimators' docstrings, so that `help()` shows what it does in scikit-learn.

An estimator's own docstring needs only a summary and an "Attributes" section, in numpydoc's form.
`complete_docstring` adds the parameters from their `setting(...)` declarations, the attributes that
its base classes describe, and an example unless it has one.
"""

import inspect
import re
import textwrap
from typing import NamedTuple

from engine.models.base import Classifier, Estimator, Regressor
from engine.models.settings import settings_of

_WIDTH = 88
_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)

_CLASSIFIER_EXAMPLE = """\
>>> import engine
>>> from sklearn.datasets import load_iris
>>> X, y = load_iris(return_X_y=True, as_frame=True)
>>> model = engine.{name}({settings}).fit(X[::2], y[::2])
>>> model.predict(X.iloc[[1, 117]])
array([0, 2])
>>> model.score(X[1::2], y[1::2]) > 0.85
True"""
_REGRESSOR_EXAMPLE = """\
>>> import engine
>>> from sklearn.datasets import load_iris
>>> X = load_iris(as_frame=True).data
>>> y = X.pop("petal width (cm)")
>>> model = engine.{name}({settings}).fit(X[::2], y[::2])
>>> model.predict(X[1::2]).shape
(75,)
>>> model.score(X[1::2], y[1::2]) > 0.8
True"""
_RANKER_EXAMPLE = """\
>>> import engine
>>> import numpy as np
>>> X = np.random.default_rng(0).random((200, 3))
>>> relevance = (3 * X[:, 0]).astype(int)
>>> queries = np.repeat(np.arange(20), 10)
>>> model = engine.{name}({settings}).fit(X, relevance, qid=queries)
>>> low, high = model.predict([[0.1, 0.5, 0.5], [0.9, 0.5, 0.5]])
>>> print(high > low)
True"""


class Docstring(NamedTuple):
    """A docstring in numpydoc's form, divided into its parts."""

    introduction: str  # the summary, and any further paragraphs before the first heading
    sections: dict[str, str]  # by their headings

    @classmethod
    def parse(cls, text: str | None) -> "Docstring":
        introduction, *rest = _HEADING.split(inspect.cleandoc(text or ""))
        bodies = [body.strip("\n") for body in rest[1::2]]
        return cls(introduction.strip(), dict(zip(rest[::2], bodies, strict=True)))

    @property
    def summary(self) -> str:
        """The first paragraph, on one line."""
        return " ".join(self.introduction.split("\n\n")[0].split())

    def entries(self, heading: str) -> dict[str, str]:
        """Divide a section into its entries, each a `name : type` line and its indented text.

        The keys are what stands before the colon, which can be several names with commas between.
        """
        blocks = re.split(r"\n+(?=\S)", self.sections.get(heading, ""))
        return {re.split(r" :|\n", block)[0]: block for block in blocks if block}

    def __str__(self) -> str:
        headed = (f"{name}\n{'-' * len(name)}\n{body}" for name, body in self.sections.items())
        return "\n\n".join([self.introduction, *headed]) + "\n"


def complete_docstring(estimator: type[Estimator]) -> None:
    """Replace the class's docstring by its full form."""
    written = Docstring.parse(estimator.__doc__)
    generated = {"Parameters": _parameters(estimator), "Attributes": _attributes(estimator)}
    others = {name: body for name, body in written.sections.items() if name not in generated}
    others.setdefault("Examples", _example(estimator))
    estimator.__doc__ = str(Docstring(written.introduction, generated | others))


def _parameters(estimator: type[Estimator]) -> str:
    entries = []
    for name, declaration in settings_of(estimator).items():
        text = f"{declaration.label}. {declaration.help}"
        lines = textwrap.wrap(text, _WIDTH, initial_indent="    ", subsequent_indent="    ")
        heading = f"{name} : {declaration.accepted_words}, default={getattr(estimator, name)!r}"
        entries.append("\n".join([heading, *lines]))
    return "\n".join(entries)


def _attributes(estimator: type[Estimator]) -> str:
    """Merge the entries of the class and its bases. Those that all models have come last."""
    bases = [base for base in estimator.__mro__ if base.__module__.startswith("engine.")]
    bases.sort(key=lambda base: base in (Classifier, Regressor, Estimator))
    entries: dict[str, str] = {}
    for base in bases:
        for names, entry in Docstring.parse(base.__doc__).entries("Attributes").items():
            entries.setdefault(names, entry)
    return "\n".join(entries.values())


def _example(estimator: type[Estimator]) -> str:
    if issubclass(estimator, Classifier):
        template = _CLASSIFIER_EXAMPLE
    elif issubclass(estimator, Regressor):
        template = _REGRESSOR_EXAMPLE
    else:
        template = _RANKER_EXAMPLE
    settings = "random_state=0" if "random_state" in settings_of(estimator) else ""
    return template.format(name=estimator.__name__, settings=settings)

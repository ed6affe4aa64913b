"""`explore`, which opens the app on a notebook's table and model, in a process of its own."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
import webbrowser
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any, Self

import pandas as pd
from scipy import sparse

import engine
from engine.data.cells.levels import LevelMatcher
from engine.data.cells.text import label_of
from engine.data.frames import as_frame, column_names
from engine.export.notebook import as_own_model
from engine.models.base import Estimator
from engine.models.checks import class_names
from engine.models.targets import read_labels
from explorer.runtime.environment import HANDOVER_VARIABLE
from explorer.runtime.ports import free_ports, is_listening

_PATIENCE_SECONDS = 120
_MOST_CLASSES = 1000
_LOG = "server.log"


class RunningApp:
    """The app that `explore` has started. It ends with `stop`, or when this process does.

    Attributes
    ----------
    url : str
        Its address, which only this computer can reach.
    """

    def __init__(
        self, folder: Path, arguments: list[str], model: Estimator | None, labels: list[Any]
    ) -> None:
        (self._port,) = free_ports(1)
        self.url = f"http://127.0.0.1:{self._port}"
        self._folder, self._given, self._labels = folder, model, labels
        # The server finds both packages where this process found them.
        paths = [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
        environment = {
            HANDOVER_VARIABLE: str(folder),
            "PYTHONPATH": os.pathsep.join(filter(None, paths)),
            "STREAMLIT_SERVER_HEADLESS": "true",
        }
        start = [sys.executable, "-c", "import explorer.cli; explorer.cli.main()"]
        with (folder / _LOG).open("wb") as log:
            self._process = subprocess.Popen(
                [*start, *arguments, "--port", str(self._port)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=os.environ | environment,
                text=True,
                start_new_session=True,  # so that interrupting a cell does not end it
            )
        _running.add(self)
        try:
            self._wait_until(lambda: is_listening(self._port))
        except BaseException:
            self.stop()
            raise

    def model(self) -> Estimator:
        """Return the app's current model, with the edits, pruning and threshold made there.

        Until a page has shown a model, that is the one that `explore` was given.
        """
        if self not in _running or not self._process.stdin:
            raise engine.InputError("The app has been stopped. Fetch its model before that.")
        answer = self._folder / f"{uuid.uuid4().hex}.json"
        self._wait_until(lambda: True)  # raises, with the app's last output, if it has ended
        print(answer.name, file=self._process.stdin, flush=True)
        self._wait_until(answer.exists)
        model = self._relabelled(engine.load(answer)) if answer.stat().st_size else self._given
        answer.unlink()
        if model is None:
            raise engine.InputError(f"The app has no model yet. Open {self.url} first.")
        return model

    def stop(self) -> None:
        """End the app, and delete its copy of the table."""
        _running.discard(self)
        self._process.kill()
        self._process.communicate()
        shutil.rmtree(self._folder, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<Tree Explorer {f'at {self.url}' if self in _running else 'has stopped'}>"

    def _repr_html_(self) -> str:
        if self not in _running:
            return escape(repr(self))
        return f'Tree Explorer is running at <a href="{self.url}" target="_blank">{self.url}</a>.'

    def _relabelled(self, model: Estimator) -> Estimator:
        """Give a classifier the notebook's own labels, which the app may have read as text."""
        by_name = {label_of(label): label for label in self._labels}
        names = list(map(LevelMatcher(list(by_name)).match, class_names(model)))
        if names and len(set(filter(None, names))) == len(names):
            model.classes_ = pd.Series([by_name[str(name)] for name in names]).to_numpy()
        return model

    def _wait_until(self, is_done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            if is_done():
                return
            time.sleep(0.02)
        log = (self._folder / _LOG).read_text(errors="replace")
        raise RuntimeError(f"The app does not answer. Its last output was:\n{log[-2000:]}")


# An app must go on running when its cell keeps no reference to it.
_running: set[RunningApp] = set()


def explore(model: Any, X: Any = None, y: Any = None, *, browser: bool = True) -> RunningApp:
    """Open the whole app on a table and a fitted model, without blocking the notebook.

    The app runs on this computer's loopback address, so the browser must be on the same computer.

    Parameters
    ----------
    model : fitted model or DataFrame
        One of the engine's models, or anything that `engine.import_model` takes. A DataFrame alone
        opens the app on that table, with no model.
    X : DataFrame or array-like of shape (n_samples, n_features), default=None
        The raw rows on which to score and explain the model.
    y : array-like of shape (n_samples,) or str, default=None
        Their target, or the name of the column of `X` that holds it.
    browser : bool, default=True
        Whether to open the app in a new browser tab.

    Returns
    -------
    app : RunningApp
        Its `url` is the app's address, `model()` fetches the model as it has been edited there, and
        `stop()` ends the app.
    """
    if isinstance(as_frame(model), pd.DataFrame):
        model, X, y = None, model, X if y is None else y
    if X is None or (model is not None and y is None):
        raise engine.InputError(
            "Give a model with its rows and their target, or a DataFrame alone."
        )
    table, target = _table(X, y)
    own = None
    if model is not None:
        is_named = isinstance(as_frame(X), pd.DataFrame)
        inputs = table.drop(columns=target)
        own = as_own_model(model, inputs if is_named else X)
        own.encode(inputs if is_named else inputs.to_numpy())  # so that a fault is raised here
    folder = Path(tempfile.mkdtemp(prefix="tree-explorer-"))
    try:
        table.to_parquet(table_path := folder / "notebook.parquet", index=False)
        arguments = [str(table_path), *([f"--target={target}"] if target else [])]
        if own:
            engine.save(own, model_path := folder / f"{type(model).__name__}.json")
            arguments += ["--model", str(model_path)]
    except BaseException:
        shutil.rmtree(folder)
        raise
    labels = table[target].dropna().unique()[:_MOST_CLASSES].tolist() if target else []
    app = RunningApp(folder, arguments, own, labels)
    if browser:
        webbrowser.open(app.url)
    return app


def _table(X: Any, y: Any) -> tuple[pd.DataFrame, str | None]:
    """Return the rows and their target as one table that Parquet can hold, and the target."""
    frame = as_frame(X)
    if isinstance(frame, pd.DataFrame):
        table = frame.set_axis(column_names(frame), axis=1).reset_index(drop=True)
    else:
        table = pd.DataFrame(X.toarray() if sparse.issparse(X) else X).add_prefix("x")
    target = y if isinstance(y, str) else None
    if target is not None and target not in table:
        raise engine.InputError(f"The table has no column “{target}”.")
    if y is not None and target is None:
        target = name if isinstance(name := getattr(y, "name", None), str) and name else "target"
        while target in table:
            target += "_"
        try:
            table[target] = read_labels(y, len(table))
        except ValueError as error:
            raise engine.InputError(str(error)) from error
    table = table.infer_objects()
    for name in table:
        if pd.api.types.infer_dtype(table[name]).startswith("mixed"):
            table[name] = table[name].map(label_of, na_action="ignore")
    return table, target

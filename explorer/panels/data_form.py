"""The sidebar's choice of table, target and hold-out. If one fails, the last stays in use."""

import os
from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from engine import InputError
from engine.analysis.problem import Problem, pose
from engine.render.wording import counted, quoted
from explorer import sources, work
from explorer.cli import FILE_VARIABLE
from explorer.sources import SAMPLES, TOY_TITLES, Source
from explorer.text import notice, section, small_print

_OWN = "own"


@dataclass(frozen=True, eq=False)
class Chosen:
    source: Source
    problem: Problem
    key: work.Key
    seed: int


def data_form() -> Chosen:
    state = st.session_state
    messages = st.container()
    if "table" not in state:
        state["table"] = "titanic"
        if path := os.environ.get(FILE_VARIABLE):
            _take_file(Path(path).name, Path(path).read_bytes())
    with st.sidebar:
        section("Data")
        titles = ({_OWN: state[_OWN].title} if _OWN in state else {}) | SAMPLES | TOY_TITLES
        st.selectbox(
            "Table",
            titles,
            format_func=titles.__getitem__,
            key="table",
            persist_state="session",
            on_change=state.pop,
            args=("file_error", None),
            label_visibility="collapsed",
        )
        # A new key empties the uploader, which is then ready for the next file.
        key = f"upload:{state.get('uploads', 0)}"
        st.file_uploader("Or drop in your own CSV", key=key, on_change=_take_upload, args=(key,))
        choices, summary, more = st.container(), st.container(), st.expander("Hold-out and seed")
        with more:
            share = (
                st.slider(
                    "Held-out share", 10, 50, 25, 5, "%d%%", key="held_out", persist_state="session"
                )
                / 100
            )
            seed = st.number_input(
                "Seed",
                0,
                2**31 - 1,
                0,
                key="seed",
                persist_state="session",
                help="For every random choice.",
            )
        with choices:
            source = _source(state["table"], seed)
            target = _target(source)

    error = state.get("file_error")
    try:
        state["chosen"] = _choose(source, target, share, seed)
    except InputError as failure:
        error = error or str(failure)
    if "chosen" not in state:
        state["chosen"] = _choose(sources.sample("titanic"), "outcome", share, seed)
    chosen: Chosen = state["chosen"]
    if error:
        with messages:
            kept = f"{quoted(chosen.problem.target_name)} in {chosen.source.title}"
            notice(f"{error} Still showing {kept}.")
    if chosen.source.key == source.key:
        with summary:
            _summarise(chosen)
    return chosen


def _choose(source: Source, target: str, share: float, seed: int) -> Chosen:
    key = source.key.plus(target, share, seed)
    return Chosen(
        source, work.compute(key, lambda: pose(source.table, target, share, seed)), key, seed
    )


def _take_upload(key: str) -> None:
    if upload := st.session_state[key]:
        _take_file(upload.name, upload.getvalue())
        st.session_state["uploads"] = st.session_state.get("uploads", 0) + 1


def _take_file(name: str, content: bytes) -> None:
    try:
        st.session_state.update({_OWN: sources.own_file(name, content), "table": _OWN})
        st.session_state.pop("file_error", None)
    except InputError as error:
        st.session_state["file_error"] = f"{quoted(name)} could not be read. {error}"


def _source(name: str, seed: int) -> Source:
    if name == _OWN:
        return st.session_state[_OWN]
    if name in SAMPLES:
        return sources.sample(name)
    sizes = (20, 50, 100, 200, 400, 1000, 2000, 5000)
    rows = st.select_slider("Rows", sizes, 400, key="toy_rows", persist_state="session")
    noise = st.slider("Noise", 0.0, 0.6, 0.2, 0.05, key="toy_noise", persist_state="session")
    return sources.toy(name, rows, noise, seed)


def _target(source: Source) -> str:
    columns = list(source.table.frame.columns)
    key = f"target:{source.name}"
    return st.selectbox("Predict", columns, len(columns) - 1, key=key, persist_state="session")


def _summarise(chosen: Chosen) -> None:
    problem = chosen.problem
    task = counted(len(problem.classes), "class", "classes") if problem.classes else "a number"
    parts = [task, f"{len(problem.target):,} rows", f"{problem.held_out.sum():,} held out"]
    if without := len(chosen.source.table.frame) - len(problem.target):
        parts.append(f"{without:,} without a target set aside")
    small_print(" · ".join(parts).capitalize())

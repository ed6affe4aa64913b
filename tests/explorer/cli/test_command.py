"""The `tree-explorer` command: its flags, `fit` and `predict`, and how it fails."""

import io
import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

import engine
from engine.models.registry import FAMILIES
from explorer.cli import main
from tests.helpers import ROOT, grouping


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["no such.csv"], "not a file that can be read"), (["--port", "99999"], "1 to 65535")],
)
def test_bad_arguments_end_with_one_clear_line(arguments, message, capsys):
    with pytest.raises(SystemExit) as ended:
        main(arguments)
    assert ended.value.code == 2
    assert message in capsys.readouterr().err


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """A function that runs a command line beside a table, and returns its code and two outputs."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "sample_data" / "penguins.csv", "birds.csv")

    def run(line):
        try:
            main(shlex.split(line))
        except SystemExit as ended:
            return ended.code, *capsys.readouterr()
        return 0, *capsys.readouterr()

    return run


def test_the_version_is_the_engines(command):
    assert command("--version") == (0, f"tree-explorer {engine.__version__}\n", "")


def test_fit_and_predict_give_what_the_engine_gives(command):
    code, out, err = command(
        "fit birds.csv --target species --set max_depth=2 missing=learn --drop year"
    )
    assert (code, err.splitlines()[-1]) == (0, "Saved model.json")
    assert re.fullmatch(r"held-out accuracy: 9\d\.\d%, training: .*, always “Adelie”: .*\n", out)
    assert command("predict model.json birds.csv")[:2] == (0, "")
    frame, scored = engine.read_table("birds.csv").frame, pd.read_csv("scored.csv")
    X = frame.drop(columns=["species", "year"], errors="ignore")
    model = engine.CARTClassifier(max_depth=2, missing="learn").fit(X, frame["species"])
    assert scored["prediction"].tolist() == model.predict(X).tolist()
    assert scored.filter(like="probability").to_numpy() == pytest.approx(model.predict_proba(X))
    assert grouping(scored["segment"]) == grouping(model.apply(X))
    assert pd.read_csv(io.StringIO(command("predict model.json birds.csv --out -")[1])).equals(
        scored
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_can_be_fitted_and_used(family, command):
    settings = {"ensemble": "--set n_estimators=2"}.get(FAMILIES[family].role, "")
    settings = "--set \"estimators=['tree']\" --set cv=2" if family == "stacking" else settings
    assert (
        command(f"fit birds.csv --target island --model {family} {settings} --out m.json")[0] == 0
    )
    assert command("predict m.json birds.csv")[0] == 0
    assert len(pd.read_csv("scored.csv")["probability_Biscoe"]) == 344


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("fit birds.csv", 2, "required: --target"),
        ("fit birds.csv --target species --set depth", 2, "NAME=VALUE"),
        ("fit birds.csv --target Species", 1, "no column “Species”. It has “species”"),
        ("fit none.csv --target species", 1, "cannot be opened"),
        ("fit birds.csv --target species --model oak", 1, "--model must be one of cart"),
        ("fit birds.csv --target species --set max_dept=2", 1, "It has max_depth"),
        ("fit birds.csv --target species --set max_depth=-1", 1, "max_depth must be"),
        ("fit birds.csv --target body_mass_g --model id3", 1, "predicts classes"),
        ("fit birds.csv --target species --task number", 1, "does not hold numbers"),
        ("fit birds.csv --target species --out birds.csv", 1, "one of the inputs"),
        ("fit birds.csv --target species --out no/m.json", 1, "folder does not exist"),
        ("predict birds.csv birds.csv", 1, "not a model"),
    ],
)
def test_a_failure_is_one_line_and_changes_no_file(line, code, message, command):
    for name in ("model.json", "scored.csv"):
        Path(name).write_text("old")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    found, out, err = command(line)
    assert (found, out, err.count("\n")) == (code, "", 1)
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_an_interruption_changes_no_file(command, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    Path("model.json").write_text("old")
    monkeypatch.setattr("os.fsync", interrupt)
    assert command("fit birds.csv --target species")[0] == 130
    assert sorted(path.name for path in Path().iterdir()) == ["birds.csv", "model.json"]
    assert Path("model.json").read_text() == "old"

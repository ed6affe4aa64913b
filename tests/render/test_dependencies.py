"""What importing the engine loads."""

import subprocess
import sys
from pathlib import Path

import engine

_USE_THE_ENGINE = """
import sys

import engine
import engine.export.report

print(sorted({"explorer", "plotly", "streamlit"} & set(sys.modules)))
"""


def test_importing_the_engine_loads_neither_plotly_nor_the_app():
    root = Path(engine.__file__).parents[1]
    command = [sys.executable, "-c", _USE_THE_ENGINE]
    result = subprocess.run(command, cwd=root, capture_output=True, text=True, check=True)
    assert result.stdout.strip() == "[]"

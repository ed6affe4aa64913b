"""What importing the engine loads."""

from tests.helpers import run_python

_USE_THE_ENGINE = """
import sys

import engine
import engine.export.report

print(sorted({"explorer", "plotly", "streamlit"} & set(sys.modules)))
"""


def test_importing_the_engine_loads_neither_plotly_nor_the_app():
    assert run_python(_USE_THE_ENGINE).strip() == "[]"

"""A model as one SQL query.

The query first cleans each cell as the reader would, in a few steps, and then applies the model to
the cleaned row. `cleaning.py` arranges the steps, which `numbers.py`, `times.py` and `levels.py`
write. `trees.py` and `query.py` write the model, and `checking.py` runs the result in SQLite.
"""

"""The search for the tree of least training loss.

`cuts.py` lists each column's candidate cuts, and `depth_two.py` finds the best tree of depth 2 over
them. `root_search.py` puts a root above two of those, and `refining.py` then moves the thresholds
on the rows. `search.py` joins these steps, and `alternatives.py` repeats them without some columns.
"""

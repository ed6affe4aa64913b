"""Growing one tree: the split searches, the three growers, and what they share.

`exact/` tries every cut of presorted columns, `histogram/` searches sums over bins, and `multiway/`
grows nodes with any number of children from Python. CART uses the first or the last.
"""

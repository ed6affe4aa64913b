"""Reading one cell as a number, a date, a duration or a level.

The file reader, `predict` and the exported Python all use this code, so they agree on every cell.
`to_python` copies these modules into its output. They therefore import only the standard library
and each other, they run on Python 3.9, and no two of them define the same top-level name.
"""

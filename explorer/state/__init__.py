"""What the visitor has chosen, and the tables, problems and models that follow from it.

The choices live in the records of `session`. Links (`address`) and project files (`project`) are
encodings of those records. Nothing here draws a widget.
"""

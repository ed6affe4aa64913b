"""What the visitor has chosen, and the tables, problems and models that follow from it.

The choices are one typed record, the `workspace`, beside the `view_state` of the pages. A link
(`address`), a project file (`project`) and the `autosave` are encodings of them. Nothing here draws
a widget.
"""

"""What an HTML report or a notebook needs in order to show a model.

Python turns a model into views: plain data that holds every sentence and number (`view_types`).
The JavaScript in `web/` only lays the views out. Nothing here fits a model or uses Plotly. Views
that only the app shows are in `explorer/ui/presenters/` or in the folder of their page.
"""

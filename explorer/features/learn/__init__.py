"""The Learn page: guided lessons, built from the same views as the other pages.

`structure.py` says what a lesson is made of, `lessons/` holds one module for each lesson, and
`page.py` shows the current step.
"""

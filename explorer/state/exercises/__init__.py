"""Exercises: what a teacher sets, what a student hands in, and the student's session in between.

Nothing about an exercise is stored on the server. It travels in a link, the student's work is part
of their autosave, and what they hand in is a file.
"""

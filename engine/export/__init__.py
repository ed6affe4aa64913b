"""Exports: saved models, SQL, Python code, scored files, reports and the reference pages."""

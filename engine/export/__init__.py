"""Exports: saved models, SQL, Python, pictures, reports, scored files and the reference pages."""

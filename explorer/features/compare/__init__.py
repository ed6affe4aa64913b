"""The Compare page: cross-validated models, tuning, changes from a pinned model, and errors."""

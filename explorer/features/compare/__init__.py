"""The Compare page: cross-validated models, tuning, and changes from a pinned model."""

"""The boosting loop and its losses."""

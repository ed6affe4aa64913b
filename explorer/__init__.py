"""The Streamlit app and the `tree-explorer` command.

Imports run one way, down this list: `cli`, `server`, `features`, `ui`, `state`, `runtime`.
"""

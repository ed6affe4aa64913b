"""Turns results into the views, figures and sentences that several pages show.

Nothing here calls Streamlit: a presenter returns plain data, which a page then mounts. What an HTML
report needs too is in `engine/render/`, and what only one page shows is in that page's folder.
"""

"""The app's entry script, which lists its pages. Start it with `streamlit run app.py`."""

import streamlit as st

from explorer.features.apply.page import page as apply
from explorer.features.compare.page import page as compare
from explorer.features.data.page import page as data
from explorer.features.ensemble.page import page as ensemble
from explorer.features.grow.page import page as grow
from explorer.features.learn.page import page as learn
from explorer.features.libraries.page import page as libraries
from explorer.features.prune.page import page as prune
from explorer.ui.shell import ICON, show_page

st.set_page_config(
    page_title="Tree Explorer", page_icon=ICON, layout="wide", initial_sidebar_state=264
)
pages = [
    st.Page(data, title="Data", url_path="data"),
    st.Page(grow, title="Grow", url_path="grow", default=True),
    st.Page(prune, title="Prune", url_path="prune"),
    st.Page(ensemble, title="Ensemble", url_path="ensemble"),
    st.Page(libraries, title="XGBoost vs LightGBM", url_path="xgboost-vs-lightgbm"),
    st.Page(compare, title="Compare", url_path="compare"),
    st.Page(apply, title="Apply", url_path="apply"),
    st.Page(learn, title="Learn", url_path="learn"),
]
# This lets one page link to another by its title.
st.session_state["pages"] = {page.title: page for page in pages}
show_page(st.navigation(pages, position="top"))

"""The settings that the XGBoost vs LightGBM page gives to both styles of boosting.

They are declared here, below the page, because a link can set them from any page.
"""

from dataclasses import replace

from engine import LGBMStyleRegressor, XGBStyleRegressor
from engine.models.newton_settings import PENALTIES
from engine.models.settings import Control, Setting, settings_of
from explorer.state.model_settings import SettingControl, controls, within_host_limits

_XGB, _LGBM = settings_of(XGBStyleRegressor), settings_of(LGBMStyleRegressor)
# The group under which these settings are recorded, and named in links.
RACE = "race"
_LEAVES = (*range(2, 17), 24, 32, 48, 64)
_DEPTHS = tuple(range(1, 9))


def _page_setting(label: str, help: str, stops: tuple[int, ...], start: int) -> Setting:
    """Declare a setting that belongs to the page and to no estimator."""
    return Setting(label, help, (), Control(stops, start, names={0: "no limit"}))


RACE_SETTINGS = {
    "n_estimators": _XGB["n_estimators"],
    "round": _page_setting(
        "Round", "Which round’s tree is shown.", (*range(1, 11), 15, 20, 30, 50, 100), 1
    ),
    "learning_rate": _XGB["learning_rate"],
    "max_leaves": _page_setting("Leaf budget", "Each tree stops at this many leaves.", _LEAVES, 8),
    # The same setting with a larger default, for the views that need larger trees.
    "num_leaves": _page_setting("Leaf budget", "Each tree stops at this many leaves.", _LEAVES, 32),
    "max_depth": _page_setting(
        "Depth", "The most splits from the root to a leaf.", (*_DEPTHS, 0), 0
    ),
    "depth": _page_setting("Depth limit", "The most splits from the root to a leaf.", _DEPTHS, 3),
    "bins": _page_setting(
        "Bins", "The column’s max_bin.", (2, 3, 4, 6, 8, 12, 16, 32, 64, 128, 256), 8
    ),
    **{name: _LGBM[name] for name in ("top_rate", "other_rate")},
    "reg_lambda": replace(_LGBM["reg_lambda"], control=Control(PENALTIES, 1.0)),
    **{name: _XGB[name] for name in ("reg_alpha", "gamma", "min_child_weight")},
    **{name: _XGB[name] for name in ("max_bin", "subsample", "colsample_bytree")},
}


def all_controls() -> list[SettingControl]:
    """Return the controls of the families' settings, and of these."""
    return controls() + [
        SettingControl(RACE, name, setting.control)
        for name, setting in within_host_limits(RACE_SETTINGS).items()
        if setting.control
    ]

"""Every view of a finished model can be made, whatever the model and the table."""

import json
import re
from dataclasses import asdict

import numpy as np
import pytest

from engine.analysis import decisions
from engine.analysis.comparing import cross_validated, out_of_fold
from engine.analysis.guide import guide_for
from engine.analysis.measures import measures_for
from engine.analysis.problem import fit
from engine.analysis.segments import segments_of
from engine.export.report import report_for
from engine.export.sql.checking import check_sql
from engine.models.registry import FAMILIES
from engine.render.applying import contributions, influence, rows, segments
from engine.render.comparing import changes, errors, tuning
from engine.render.comparing.curves import curves_exhibit
from engine.render.comparing.models import models_study
from engine.render.exhibit import Exhibit
from engine.render.phrasing import Phrasing
from tests.helpers import ODD_PROBLEMS

SETTINGS = {
    "cart": {"missing": "spread", "max_depth": 3},
    "lgbm": {"n_estimators": 2, "min_child_samples": 1},
    "mars": {},
}


def every_view(problem, family):
    def fitter(problem):
        return fit(problem, FAMILIES[family].estimator(bool(problem.classes))(**SETTINGS[family]))

    fitted, label = fitter(problem), problem.positive
    guide, measure = (
        guide_for(fitted),
        measures_for(problem)["accuracy" if problem.classes else "RMSE"],
    )
    trial, phrasing = (
        cross_validated(problem, fitter, 3),
        Phrasing(fitted.model.schema_, fitted.features),
    )
    yield models_study({"a": trial, "b": trial}, {}, measure, 3, 9)
    yield tuning.learning_exhibit([cross_validated(problem, fitter, 3, 0.05), trial], measure)
    yield changes.diff_study(guide.fit, guide.fit, ("a", "b"))
    yield changes.shift_exhibit(guide.fit, fitted, ("a", "b"))
    if len(problem.classes) == 2:
        costs = decisions.Costs(3, 1)
        curve = decisions.cost_curve(problem, *out_of_fold(problem, fitter, 3), costs)
        yield errors.threshold_exhibit(fitted, 0.5, costs, curve)
    else:
        yield (errors.confusion_exhibit if problem.classes else errors.residuals_exhibit)(fitted)
    if problem.classes:
        yield curves_exhibit({"a": fitted}, label)
        yield segments.rules_study(guide, phrasing, [])
    found = segments_of(guide.fit, label)
    yield [
        segments.segments_view(guide, found, phrasing),
        segments.segments_finding(problem, found),
    ]
    yield influence.importance_exhibit(fitted, measure)
    yield from (
        influence.dependence_exhibit(fitted, at, label) for at in range(fitted.features.shape[1])
    )
    yield contributions.summary_exhibit(fitted, label)
    pair = np.array([fitted.features[0], fitted.features[0] * np.nan])
    yield rows.row_study(fitted, guide, pair, label, "Row 1", problem.target[0])
    yield contributions.steps_view(fitted, pair, label)
    yield rows.new_rows_study(fitted, guide, fitted.features, fitted.model.outputs(fitted.features))
    assert report_for(fitted, guide, label, "a", "b")
    assert check_sql(fitted.model, problem.inputs, True) == (*(len(problem.target),) * 2, "")


@pytest.mark.parametrize("family", SETTINGS)
@pytest.mark.parametrize("name", ODD_PROBLEMS)
def test_every_view_can_be_sent_and_says_no_nonsense(name, family):
    for view in every_view(ODD_PROBLEMS[name](), family):
        if isinstance(view, Exhibit):
            view = [view.headline, view.aside]
        sent = json.dumps(view, default=asdict, allow_nan=False)
        assert not re.search(r"\b(nan|inf)\b", sent)

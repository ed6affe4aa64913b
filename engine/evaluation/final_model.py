"""The final model: the tested one, or one that has also learnt from the held-out rows."""

from dataclasses import replace

import numpy as np
from sklearn.base import clone

from engine.evaluation.fitting import fit_with_steps
from engine.evaluation.scorers import scorers_for
from engine.models.base import Estimator
from engine.models.checks import classes_of, measure_of, narrow
from engine.models.registry import family_of
from engine.models.single_tree import SingleTree
from engine.models.threshold import threshold_of
from engine.native.arrays import frozen
from engine.problem.all_rows import with_its_rounds
from engine.problem.problem import Fit, with_every_row
from engine.problem.provenance import FittedTo, HeldOutScore, Provenance, fingerprint_of
from engine.tree.estimating import with_values_from
from engine.tree.structure import Tree


def provenance_for(tested: Fit, fitted_to: FittedTo) -> Provenance:
    """Return the provenance of a model that was tested as `tested`. `fitted_to` names its rows."""
    problem = tested.problem
    held_out = int(problem.held_out.sum())
    positive = problem.classes[problem.positive] if len(problem.classes) == 2 else None
    return Provenance(
        replace(problem.task_spec, positive=positive),
        "unknown" if problem.is_fitted_elsewhere else fitted_to,
        len(problem.target) - held_out,
        held_out,
        held_out_scores(tested),
        fingerprint_of(problem),
        problem.sampled_from,
    )


def held_out_scores(fit: Fit) -> tuple[HeldOutScore, ...]:
    """Score a fit by every metric that suits its problem, with the app's leading one first."""
    problem = fit.problem
    outputs = fit.model.outputs(fit.features)
    held_out, training = problem.held_out_rows, problem.training_rows
    known = training if problem.has_training_rows else held_out
    constant = np.average(problem.perfect_outputs[known], axis=0, weights=problem.weights[known])
    if not problem.classes:
        constant[0] = problem.measure.best_constant(problem.target[known], problem.weights[known])
    scores = {}
    for key, scorer in scorers_for(problem).items():
        name, predicted = scorer.name, outputs
        if scorer.is_share and (threshold := threshold_of(fit.model)):
            name += f" at a threshold of {threshold.chance:g}"
            predicted = np.eye(2)[threshold.decide(outputs)]
        scores[key] = HeldOutScore(
            name,
            scorer.is_share,
            scorer.on(problem, held_out, predicted[held_out]),
            scorer.on(problem, training, predicted[training]) if len(training) else np.nan,
            scorer.on(problem, held_out, np.tile(constant, (len(held_out), 1))),
        )
    leading = problem.measure.name
    if problem.classes:
        leading = "AUC" if problem.is_scored_by_auc else "accuracy"
    return scores.pop(leading), *scores.values()


def refitted_to_all_rows(tested: Fit) -> tuple[Estimator, FittedTo]:
    """Return the model after it has learnt from every row, and its provenance's `fitted_to`.

    A single tree keeps its splits, which may have been edited, named and tested, and updates its
    rates. Any other model is fitted again. Either keeps its threshold.
    """
    problem = with_every_row(tested.problem)
    model = tested.model
    if family_of(model).single_tree:
        single = narrow(model, SingleTree)
        tree = tree_with_training_rates(replace(tested, problem=problem))
        return single.with_tree(tree), "rates"
    stopped_early = getattr(model, "early_stopping_rounds", None)
    again = with_its_rounds(model) if stopped_early else clone(model)
    fit_with_steps(problem, again)
    if threshold := threshold_of(model):
        again.threshold_ = threshold
    return again, "all"


def tree_with_training_rates(fit: Fit) -> Tree:
    """Return a single tree with its nodes' values estimated from the problem's training rows."""
    problem, model = fit.problem, fit.model
    rows = problem.training_rows
    weights = problem.fitting_weights[rows]
    if (classes := classes_of(model)) is not None:
        codes = problem.target[rows].astype(np.int64)
        weights = weights * model.class_factors(classes, np.bincount(codes))[codes]
    features = frozen(fit.features[rows])
    return with_values_from(
        model.tree_, features, problem.perfect_outputs[rows], weights, measure_of(model)
    )

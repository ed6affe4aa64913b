"""The constant prediction that any useful model has to beat."""

from engine.problem.problem import Problem


def baseline(problem: Problem) -> tuple[float, float]:
    """Return the best constant prediction, and its error on the held-out rows.

    The constant is the commonest class's index, the mean, or the quantile that is to be predicted.
    """
    target, measure, is_known = problem.target, problem.measure, ~problem.held_out
    guess = measure.best_constant(target[is_known], problem.weights[is_known])
    return guess, measure.of_predictions(guess, target, problem.weights * problem.held_out)

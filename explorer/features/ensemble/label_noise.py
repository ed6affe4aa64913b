"""Adding noise to the target of some training rows, to show how a model copes with it."""

from dataclasses import replace

import numpy as np

from engine.problem.problem import Problem

WRONG_LABEL_SHARE = 0.1
OUTLIER_SHARE = 0.05
OUTLIER_DEVIATIONS = 5


def with_label_noise(problem: Problem) -> Problem:
    """Give some training rows a wrong class, or an outlying target. Held-out rows are unchanged."""
    generator = np.random.default_rng(problem.task_spec.seed)
    target = problem.target.copy()
    candidates = generator.permutation(problem.training_rows)
    share = WRONG_LABEL_SHARE if problem.classes else OUTLIER_SHARE
    count = max(1, round(share * len(candidates)))
    if not problem.classes:
        shifts = generator.choice([-OUTLIER_DEVIATIONS, OUTLIER_DEVIATIONS], count)
        target[candidates[:count]] += shifts * target[candidates].std()
        return replace(problem, target=target, labels=target)
    # One row of each class is spared, so that no class disappears.
    spared = np.unique(target[candidates], return_index=True)[1]
    rows = np.delete(candidates, spared)[:count]
    classes = len(problem.classes)
    target[rows] = (target[rows] + generator.integers(1, classes, len(rows))) % classes
    labels = problem.labels[candidates[spared]][target.astype(np.int64)]
    return replace(problem, target=target, labels=labels)

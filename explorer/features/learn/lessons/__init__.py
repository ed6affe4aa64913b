"""The lessons in their order, by the names that links use. Each module defines one `LESSON`."""

from explorer.features.learn.lessons import (
    bagging,
    boosting,
    entropy,
    libraries,
    overfitting,
    regression,
    splits,
    trees,
    weak_points,
)

LESSONS = {
    "trees": trees.LESSON,
    "splits": splits.LESSON,
    "entropy": entropy.LESSON,
    "regression": regression.LESSON,
    "overfitting": overfitting.LESSON,
    "weak-points": weak_points.LESSON,
    "bagging": bagging.LESSON,
    "boosting": boosting.LESSON,
    "xgboost-lightgbm": libraries.LESSON,
}

"""The glossary: the technical terms of the pages, reports and lessons, with their definitions.

`web/terms.js` finds the terms in the text on screen and underlines them, so the code that writes a
sentence does not mark them.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple, TypedDict

from engine.data.schema import Schema


class Term(NamedTuple):
    """A term's definition, and the ways in which a sentence may spell it."""

    definition: str
    # These are separated by commas. Case is ignored, a hyphen matches a space, and "(s)" allows the
    # plural. A term without any is too common to underline, and is only listed.
    spellings: str = ""


TERMS = {
    # The parts of a tree.
    "Root": Term("The first node of a tree, which holds all the training rows."),
    "Node": Term("A group of rows in a tree, drawn as a card."),
    "Decision node": Term("A node that asks a question and splits its rows.", "decision node(s)"),
    "Leaf": Term("A node that is not split. It gives the prediction for its rows."),
    "Split": Term("A question about one column, which divides a node’s rows among its branches."),
    "Depth": Term("The most questions that a tree asks about any one row.", "depth"),
    "Stump": Term("A tree with only one split.", "stump(s)"),
    "Threshold": Term(
        "A cut-off. In a split, it is the value at which a column is cut in two. In a "
        "prediction, it is the probability from which a row is given the positive class.",
        "threshold(s)",
    ),
    "Segment": Term(
        "The rows that end in one leaf, described by the conditions that lead there.", "segment(s)"
    ),
    "Surrogate split": Term(
        "A split on another column that imitates the chosen split. It guides the rows whose "
        "value is missing.",
        "surrogate(s), surrogate split(s)",
    ),
    "Surrogate tree": Term(
        "One small tree fitted to a larger model’s predictions, to show roughly what it does.",
        "surrogate tree(s)",
    ),
    # The data.
    "Target": Term("The column that the model predicts."),
    "Class": Term("One of the values of a target that is a category, such as “yes” or “no”."),
    "Positive class": Term(
        "The class that you are looking for. Rates, lift, precision and recall are about it.",
        "positive class",
    ),
    "Level": Term("One of the values of a category."),
    "Missing value": Term("A cell that is empty, or marked as unknown."),
    "Outlier": Term("A value far from the others.", "outlier(s)"),
    "Quantile": Term(
        "The value below which a given share of the rows lie. The median is the 50% quantile.",
        "quantile(s)",
    ),
    "One-hot encoding": Term(
        "Replacing a category by one column of 0s and 1s for each of its levels.", "one-hot"
    ),
    "Leakage": Term(
        "A column gives away the target in a way that it could not when the model is used.",
        "leakage, leak(s)",
    ),
    "Label noise": Term("Rows whose recorded class is wrong.", "label noise"),
    # Testing a model.
    "Training rows": Term(
        "The rows that the model learns from. A score on them is usually too optimistic.",
        "in training",
    ),
    "Held-out rows": Term(
        "Rows that are kept from the model while it learns. Its score on them shows how well it "
        "does on new rows.",
        "held-out, hold-out",
    ),
    "Validation rows": Term(
        "Training rows that are set aside to choose a model’s size, so that the held-out rows "
        "remain a fair test.",
        "validation row(s), validation set, eval set",
    ),
    "Baseline": Term(
        "The score of always giving the same answer: the commonest class, or the mean. A useful "
        "model has to beat it.",
        "baseline",
    ),
    "Cross-validation": Term(
        "The training rows are divided into parts, called folds. Each fold in turn tests a model "
        "fitted to the others, and the scores are averaged.",
        "cross-validation, cross-validated, cross-validate, fold(s)",
    ),
    "Overfitting": Term(
        "Learning the noise in the training rows, so that the model does worse on new rows.",
        "overfitting, overfit(s), overfitted",
    ),
    "Variance": Term(
        "How much something varies. A model with high variance changes a lot from one sample of "
        "rows to the next.",
        "variance",
    ),
    "Standard error": Term(
        "How much a figure would typically change on another sample of rows.", "standard error(s)"
    ),
    "Confidence interval": Term(
        "The range in which the true figure probably lies. Fewer rows make it wider.",
        "confidence interval(s), 95% interval(s)",
    ),
    "Prediction range": Term(
        "A lower and an upper end, between which one row’s actual value should lie. It is also "
        "called a prediction interval."
    ),
    "Coverage": Term(
        "The share of the actual values that lie within their prediction ranges.", "coverage"
    ),
    "p-value": Term(
        "The probability of a difference this large if the groups were really alike. A small "
        "one suggests that they are not.",
        "p-value(s)",
    ),
    "Seed": Term("The number that fixes every random choice, so that a result can be repeated."),
    # Scores.
    "Accuracy": Term(
        "The share of rows whose class is predicted correctly. It can be high even if a rare "
        "class is never found.",
        "accuracy",
    ),
    "Balanced accuracy": Term(
        "The accuracy within each class, averaged so that a rare class counts as much as a "
        "common one.",
        "balanced accuracy",
    ),
    "AUC": Term(
        "How often the model ranks a positive row above a negative one. Guessing scores 0.5, and "
        "a perfect model 1. It is the area under the ROC curve.",
        "AUC",
    ),
    "ROC curve": Term(
        "The share of positive rows found, against the share of negative rows wrongly flagged, "
        "at every threshold.",
        "ROC",
    ),
    "Lift": Term(
        "A group’s rate divided by the overall rate. A lift of 2 is twice the average.", "lift"
    ),
    "Gains curve": Term(
        "The share of positive rows that you reach by taking the likeliest rows first.",
        "gains curve, gains chart, cumulative gain(s)",
    ),
    "Precision": Term(
        "Of the rows predicted to be in a class, the share that really are.", "precision"
    ),
    "Recall": Term(
        "Of the rows that really are in a class, the share that the model finds.",
        "recall, sensitivity",
    ),
    "Specificity": Term(
        "Of the rows outside the positive class, the share that the model correctly leaves out.",
        "specificity",
    ),
    "F1": Term("One score from 0 to 1 that is high only if both precision and recall are.", "F1"),
    "Average precision": Term(
        "Precision averaged over all values of recall. Guessing scores the positive class’s rate.",
        "average precision, AP",
    ),
    "False positive": Term(
        "A row that is predicted to be in the positive class, but is not.",
        "false positive(s), false alarm(s)",
    ),
    "False negative": Term(
        "A row of the positive class that the model misses.", "false negative(s), missed case(s)"
    ),
    "Confusion matrix": Term(
        "A table that counts the rows by their true class and their predicted class.",
        "confusion matrix",
    ),
    "Calibration": Term(
        "Whether probabilities can be taken at face value: of the rows given 30%, about 30% "
        "should be positive.",
        "calibration, calibrated",
    ),
    "Brier score": Term(
        "The mean squared error of the predicted probabilities. Lower is better.",
        "Brier score, Brier",
    ),
    "Loss": Term("The measure of error that a model is fitted to reduce. Lower is better.", "loss"),
    "Log loss": Term(
        "An error score for probabilities, which punishes confident mistakes most. Lower is "
        "better.",
        "log loss",
    ),
    "Squared error": Term(
        "The square of the distance between the true value and the prediction, averaged over "
        "the rows.",
        "squared error(s)",
    ),
    "RMSE": Term(
        "Root mean squared error: the typical size of an error, in the target’s own units. "
        "Large errors count extra. Lower is better.",
        "RMSE",
    ),
    "MAE": Term(
        "Mean absolute error: the average size of an error, in the target’s own units. Lower is "
        "better.",
        "MAE",
    ),
    "Optimal tree": Term(
        "The tree with the least training loss within a depth and a number of leaves. All its "
        "splits are chosen together, where a greedy search takes one at a time.",
        "optimal tree(s)",
    ),
    "Deviance": Term(
        "The error of a predicted count or amount. It allows larger misses where the prediction is "
        "larger. A perfect model scores 0, and lower is better.",
        "Poisson deviance, gamma deviance, Tweedie deviance",
    ),
    "Pinball loss": Term(
        "The error of a predicted quantile. For the 90% quantile, a prediction that is too low "
        "costs nine times as much as one that is too high. Lower is better.",
        "pinball loss",
    ),
    "Exposure": Term(
        "How much opportunity a row had, such as years insured or hours open. The model predicts "
        "the target per unit of it.",
        "exposure",
    ),
    "R²": Term(
        "The share of the target’s variance that the model explains. Always predicting the mean "
        "scores about 0, and a perfect model 1.",
        "R²",
    ),
    "NDCG": Term("A score from 0 to 1 for how near the top the most relevant rows rank.", "NDCG"),
    # Growing and pruning.
    "Impurity": Term(
        "How much the target varies within a node. It is 0 when all the rows agree.", "impurity"
    ),
    "Gini": Term(
        "A measure of impurity: the probability that two rows drawn from a node differ in class.",
        "Gini",
    ),
    "Entropy": Term(
        "A measure of impurity, in bits. It is 0 for one class, and 1 for an even mix of two.",
        "entropy",
    ),
    "Gain": Term(
        "How much a split lowers the impurity or the loss. Larger branches count for more.", "gain"
    ),
    "Gain ratio": Term(
        "Gain divided by the entropy of the branches’ sizes, which handicaps a split with many "
        "branches.",
        "gain ratio(s)",
    ),
    "Chi-square test": Term(
        "A test of whether the classes’ shares differ between groups by more than chance.",
        "chi-square, chi-squared",
    ),
    "Bonferroni correction": Term(
        "Multiplying a p-value by the number of groupings tried, since one may look good by luck.",
        "Bonferroni",
    ),
    "Greedy search": Term("Taking the best next split, without looking further ahead.", "greedy"),
    "Stability": Term(
        "How often the same split is chosen when the rows are drawn again at random.", "stability"
    ),
    "Stopping rule": Term("A limit that ends a tree’s growth early.", "stopping rule(s)"),
    "Pruning": Term(
        "Growing a large tree, and then cutting off the branches that help least.", "pruning"
    ),
    "Complexity penalty": Term(
        "How much each leaf must lower the error to be kept (α, ccp_alpha, or rpart’s cp). A "
        "higher penalty gives a smaller tree.",
        "complexity penalty, cost-complexity, ccp_alpha, cp",
    ),
    "Reduced-error pruning": Term(
        "Replacing a branch by a leaf wherever that does no worse on validation rows.",
        "reduced-error",
    ),
    "Pessimistic pruning": Term(
        "C4.5’s pruning, which judges a branch by a cautious estimate of its error on new rows.",
        "pessimistic",
    ),
    # Models.
    "CART": Term("The usual tree algorithm. Every split has two branches.", "CART"),
    "ID3": Term("An early tree algorithm that gives each level its own branch.", "ID3"),
    "C4.5": Term("ID3’s successor, which splits by gain ratio and prunes its tree.", "C4.5"),
    "CHAID": Term(
        "A tree algorithm that merges similar levels, and splits only where a statistical test "
        "finds a difference.",
        "CHAID",
    ),
    "MARS": Term(
        "Multivariate adaptive regression splines: a model that adds up hinges, and so draws "
        "bent lines where a tree draws steps.",
        "MARS",
    ),
    "Hinge": Term(
        "A line that is zero on one side of a value, called its knot, and slopes on the other.",
        "hinge(s), knot(s)",
    ),
    "GCV": Term(
        "Generalised cross-validation: the training error, raised for each term in the model to "
        "estimate the error on new rows.",
        "GCV",
    ),
    "Linear model": Term(
        "A model that multiplies each column by a weight and adds them up.",
        "linear model(s), linear regression",
    ),
    "Logistic regression": Term(
        "The linear model for classes. Its boundary between two classes is a straight line.",
        "logistic regression",
    ),
    # Ensembles.
    "Ensemble": Term("A model that combines the predictions of many others.", "ensemble(s)"),
    "Bootstrap sample": Term(
        "As many rows as the table has, drawn with replacement, so that some repeat and some are "
        "left out.",
        "bootstrap(s)",
    ),
    "Out of bag": Term(
        "The rows that a tree’s bootstrap sample left out. They can test that tree fairly.",
        "out-of-bag, OOB",
    ),
    "Bagging": Term("Averaging trees that were grown on different bootstrap samples.", "bagging"),
    "Random forest": Term(
        "Bagging in which each split may use only a random few of the columns.", "random forest(s)"
    ),
    "Extra trees": Term("A forest whose thresholds are drawn at random.", "extra trees"),
    "Tree correlation": Term(
        "How alike two trees’ errors are. Averaging helps most when it is low.", "tree correlation"
    ),
    "Stacking": Term(
        "Fitting one more model, the meta-model, to combine the predictions of several others.",
        "stacking, meta-model",
    ),
    "Boosting": Term(
        "Adding trees one after another, each to correct the mistakes of those before it.",
        "boosting, booster(s)",
    ),
    "AdaBoost": Term(
        "Boosting that gives more weight to the rows that the last tree got wrong.", "AdaBoost"
    ),
    "Estimator weight": Term(
        "How much one tree’s vote counts in AdaBoost. A more accurate tree gets more.",
        "estimator weight(s)",
    ),
    "Gradient boosting": Term(
        "Boosting that fits each tree to the errors that remain, and adds up the trees.",
        "gradient boosting",
    ),
    "Residual": Term("The true value minus the prediction.", "residual(s)"),
    "Gradient": Term(
        "How fast a row’s loss changes as its prediction rises. Boosting moves the other way.",
        "gradient(s)",
    ),
    "Hessian": Term(
        "How fast a row’s gradient changes. It sets the size of a leaf’s step.", "hessian(s)"
    ),
    "Learning rate": Term(
        "The share of each tree’s correction that is added. Smaller steps need more trees.",
        "learning rate(s)",
    ),
    "Early stopping": Term(
        "Ending boosting once the score on validation rows stops improving.", "early stopping"
    ),
    "Regularisation": Term(
        "A penalty that keeps a model simple, for example by shrinking its leaves’ values.",
        "regularisation, L1, L2",
    ),
    "Log-odds": Term(
        "A probability p written as log(p / (1 − p)), so that trees can be added up. 0 means 50%.",
        "log-odds",
    ),
    "Level-wise": Term(
        "Growth that splits every leaf at one depth before going deeper, as XGBoost does.",
        "level-wise",
    ),
    "Leaf-wise": Term(
        "Growth that always splits the leaf that gains most, as LightGBM does.", "leaf-wise"
    ),
    "Bin": Term("A range of values that the search for a split treats as one.", "bin(s)"),
    "GOSS": Term(
        "Gradient-based one-side sampling: LightGBM keeps the rows with large errors, and only a "
        "sample of the others.",
        "GOSS",
    ),
    "Feature bundling": Term(
        "LightGBM’s way of storing several columns as one, if they are seldom non-zero together.",
        "bundling, bundle(s), EFB",
    ),
    "Monotone constraint": Term(
        "A rule that the prediction may only rise, or only fall, as a column grows.", "monotone"
    ),
    "Tuning": Term("Trying several settings, and keeping those that cross-validate best."),
    # Explaining a model.
    "Importance": Term(
        "How much a model relies on a column. It does not show that the column causes anything.",
        "importance(s)",
    ),
    "Permutation importance": Term(
        "How much worse the score gets when one column’s values are shuffled.", "permutation"
    ),
    "SHAP": Term(
        "How much each column moves one row’s prediction away from the average. A row’s SHAP "
        "values add up to that difference.",
        "SHAP",
    ),
    "Partial dependence": Term(
        "The average prediction as one column is varied and the others stay as they are.",
        "partial dependence",
    ),
    "Interaction": Term(
        "The effect of one column depends on the value of another.", "interaction(s)"
    ),
}


class GlossaryEntry(TypedDict):
    """A term as the browser gets it."""

    name: str
    definition: str
    spellings: list[str]  # in lower case, with spaces for hyphens


def glossary_entries(own_words: Iterable[str]) -> list[GlossaryEntry]:
    """Return the terms in alphabetical order, for a page that shows a user's columns and levels.

    A spelling that occurs among `own_words` is left out, so that a column named "depth" or "capital
    gain" is never given our definition.
    """
    own = f" {_normalised(' '.join(own_words))} "
    return [
        {
            "name": name,
            "definition": term.definition,
            "spellings": [one for one in _spellings(term) if f" {one} " not in own],
        }
        for name, term in sorted(TERMS.items(), key=lambda item: item[0].casefold())
    ]


def schema_words(schema: Schema) -> list[str]:
    """Return the names of a model's columns, and all their levels."""
    return [word for column in schema.columns for word in (column.name, *column.levels)]


def _spellings(term: Term) -> list[str]:
    listed = ",".join(term.spellings.replace("(s)", ending) for ending in ("", "s"))
    return [one for one in dict.fromkeys(map(_normalised, listed.split(","))) if one]


def _normalised(text: str) -> str:
    """Return the words of a text in lower case. The punctuation in "C4.5" and "95%" stays."""
    return " ".join(re.findall(r"\w+(?:\.\d|(?<=\d)%)?", text.lower()))

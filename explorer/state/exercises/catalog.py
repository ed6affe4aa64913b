"""The ready-made exercises. Their names are public, as values of a link's `exercise`.

A handed-in file holds its whole exercise, so rewording one here leaves earlier files markable.
The seed is not the app's default, so the other pages do not show these held-out scores by chance.
"""

from explorer.state.exercises.records import Exercise
from explorer.state.workspace import Filter, TableChoices

READY_MADE = {
    "titanic-by-hand": Exercise(
        title="Who survived the Titanic?",
        task="build",
        max_size=6,
        measure="accuracy",
        questions=(
            "Which column did you split on first, and why?",
            "Describe the passengers in your safest leaf, in one sentence.",
            "Which of your splits do you trust least, and why?",
        ),
        table="titanic",
        choices=TableChoices(target="outcome"),
        seed=1,
    ),
    "credit-pruning": Exercise(
        title="Prune a credit tree",
        task="prune",
        max_size=20,
        measure="accuracy",
        questions=(
            "Before pruning, why is the training score so far above the cross-validated one?",
            "How did you choose the size of your tree?",
            "Do you expect your held-out score to be above or below your training score? Why?",
        ),
        table="credit",
        choices=TableChoices(target="credit_status"),
        seed=1,
    ),
    "diamonds-boosting": Exercise(
        title="Price diamonds with a booster",
        task="tune",
        max_size=50,
        measure="RMSE",
        questions=(
            "Which setting changed the cross-validated error most?",
            "What happened when you lowered the learning rate and kept the same number of rounds?",
            "Why should the held-out rows play no part in tuning?",
        ),
        table="diamonds",
        # One cut in five keeps each fit short when a whole class shares a host.
        choices=TableChoices(target="price_usd", filters=[Filter("cut", "category", ["Good"])]),
        seed=1,
    ),
}

"""The histogram grower, which fits one tree to gradients and hessians as XGBoost and LightGBM do.

Start with `grower`, which joins two halves. `rows` adds binned rows up into histograms and moves
them to children. `best_split`, `numeric_splits`, `categorical_splits`, `gain` and `nodes` decide
from those sums alone, which is why the rows may also be held by workers (`commands`). `state` has
the settings and buffers, and `presorted` adapts XGBoost's exact method to the same search.
"""

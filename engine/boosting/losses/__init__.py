"""The losses that boosting minimises, with a class for each.

A loss states its task, link, names and formulas, and the rest of the project asks it for them. To
add one, write its class and list it in `LOSSES`. Newton boosting also needs its gradient and
hessian, as a branch of the kernel in `derivatives.py`.
"""

from engine.boosting.losses.base import Loss
from engine.boosting.losses.deviance import GammaLoss, PoissonLoss, TweedieLoss
from engine.boosting.losses.log_loss import (
    CrossEntropyLoss,
    LogisticLoss,
    OneVsRestLoss,
    RankingLoss,
    SoftmaxLoss,
)
from engine.boosting.losses.residual import (
    AbsoluteError,
    FixedHuberLoss,
    HuberLoss,
    PseudoHuberLoss,
    QuantileLoss,
    SquaredError,
)

LOSSES: dict[str, type[Loss]] = {
    loss.name: loss
    for loss in (
        *(SquaredError, AbsoluteError, QuantileLoss, HuberLoss, FixedHuberLoss, PseudoHuberLoss),
        *(PoissonLoss, GammaLoss, TweedieLoss),
        *(LogisticLoss, SoftmaxLoss, RankingLoss, CrossEntropyLoss, OneVsRestLoss),
    )
}

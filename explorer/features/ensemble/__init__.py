"""The Ensemble page, with the presenters of forests, AdaBoost and stacks, and its demonstrations.

The presenters' base class and the presenter of gradient boosting are in `explorer.ui.presenters`,
because the page that compares the libraries uses parts of them too.
"""

"""A stochastic method, as a user of release 0.1.0 would write it."""

import numpy as np

import gxgbench


class NoisyScreen(gxgbench.Method):
    """Rank the columns by their correlation with the outcome plus random noise."""

    def __init__(self, noise: float = 0.1, random_state=None):
        self.noise = noise
        self.random_state = random_state

    def fit(self, X, y):
        rng = np.random.default_rng(self.random_state)
        correlations = np.corrcoef(X.T, y)[-1, :-1]
        order = np.argsort(-np.abs(correlations + rng.normal(0, self.noise, len(correlations))))
        self.ranking_ = [(int(column),) for column in order]
        self.selected_ = self.ranking_[:3]
        self.mean_ = y.mean()
        self.slope_ = rng.integers(2) * correlations[order[0]]
        return self

    def predict(self, X):
        return self.mean_ + self.slope_ * X[:, self.ranking_[0][0]]


@gxgbench.hookimpl
def register_methods():
    return {"noisy_screen": NoisyScreen}

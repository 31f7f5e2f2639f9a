import pytest

from gxgbench import Outcomes
from gxgbench.base.scoring_target import ScoringTarget
from gxgbench.discovery.registry import Registry
from gxgbench.results.scorer import Scorer


@pytest.fixture(scope="session")
def bundled_scorer():
    """A function that returns the scores of a fit at model size 2, and the reasons for undefined ones."""
    scorer = Scorer(Registry(sizes=[2]))

    def compute_scores(fit, truth=None, family="gaussian", y=None):
        return scorer.score(fit, ScoringTarget(truth, Outcomes(family, y, y), (), (), ()))

    return compute_scores

"""The estimator interface of every bundled method."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.metrics import average_precision_score, log_loss, mean_squared_error, r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import gxgbench
import gxgbench_methods
from gxgbench.base.fit_result import rank_by_path_entry
from gxgbench_methods import APLasso, Empty, HierLasso, Sprinter
from tests.methods.problems import draw_outcome, simulate_problem


class UncensoredTimesMixin:
    """Converts the numeric outcomes of scikit-learn's checks to event times without censoring."""

    def fit(self, X, y):
        if y is not None:
            times = np.asarray(y)
            if times.ndim == 1 and times.dtype.kind in "biufO" and np.isfinite(times.astype(float)).all():
                y = gxgbench.survival(np.ones(len(times)), times)
        return super().fit(X, y)

    def score(self, X, y):
        return super().score(X, gxgbench.survival(np.ones(len(np.asarray(y))), y))


class UncensoredHierLasso(UncensoredTimesMixin, HierLasso):
    pass


class UncensoredSprinter(UncensoredTimesMixin, Sprinter):
    pass


# The parameters reduce the run time of each method.
METHODS = [
    APLasso(n_lambdas=10),
    gxgbench_methods.PTensor(ranks=2, n_starts=1, lambdas=[0.3, 0.1]),
    gxgbench_methods.IFORM(),
    gxgbench_methods.IFORT(),
    gxgbench_methods.HierNet(n_lambdas=5),
    gxgbench_methods.Glinternet(n_lambdas=5),
    UncensoredHierLasso(n_lambdas=3, pair_shares=0.5),
    UncensoredSprinter(n_trees=2, n_subsamples=2, max_steps=3),
    gxgbench_methods.LogicRegression(),
    gxgbench_methods.LogicFS(n_bootstrap=3),
    gxgbench_methods.MCLogic(n_iter=2000),
    gxgbench_methods.Epistasis(),
    gxgbench_methods.Boost(),
    gxgbench_methods.MDR(n_permutations=99),  # The regressor checks set alpha=0.01, which needs this many.
    gxgbench_methods.HierBayes(effort=0.1),
    gxgbench_methods.Oracle(truth=[(0,)]),
    Empty(),
    gxgbench_methods.MainLasso(),
    gxgbench_methods.TwoStage(),
]
BINOMIAL_ATTRIBUTES = ("classes_", "predict_proba", "decision_function")


def get_class_name(method):
    return type(method).__name__.removeprefix("Uncensored")


def parametrize_methods(family=None):
    """Parametrize a test by `method`, over all methods or over those that support `family`."""
    methods = [method for method in METHODS if family is None or family in method.families]
    return pytest.mark.parametrize("method", methods, ids=get_class_name)


def simulate_data_frame(family):
    """Return the genes A to D and an outcome of `family` that depends on A, B and A*B."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 4)), columns=list("ABCD"))
    latent = (X.A + X.B + 2 * X.A * X.B + rng.normal(size=300)).to_numpy()
    outcomes = {"gaussian": latent, "binomial": (latent > 0).astype(float), "cox": np.exp(-latent / 2)}
    return X, outcomes[family]


def test_method_list_covers_all_bundled_methods():
    assert set(map(get_class_name, METHODS)) == set(gxgbench_methods.__all__)


@parametrize_methods()
def test_estimator_passes_scikit_learn_checks(method):
    results = check_estimator(method, on_skip=None)
    passed_checks = {result["check_name"] for result in results if result["status"] == "passed"}
    regressor_checks = {
        "check_regressors_train",
        "check_regressors_int",
        "check_supervised_y_2d",
        "check_supervised_y_no_nan",
    }
    assert (regressor_checks <= passed_checks) == ("gaussian" in method.families)


@parametrize_methods()
def test_grid_search_over_pipeline_preserves_term_names(method):
    family = method.families[0]
    X, y = simulate_data_frame(family)
    scaler = StandardScaler().set_output(transform="pandas")
    pipeline = make_pipeline(scaler, clone(method))
    grid = {f"{pipeline.steps[-1][0]}__family": ["auto", family]}
    search = GridSearchCV(pipeline, grid, cv=KFold(2), error_score="raise").fit(X, y)
    assert np.isfinite(search.best_score_)
    term_names = search.best_estimator_[-1].selected_names_
    assert term_names == clone(method).fit(scaler.fit_transform(X), y).selected_names_
    assert set("*".join(term_names)) <= set("ABCD*")
    assert term_names or isinstance(method, Empty)


@parametrize_methods("binomial")
def test_binomial_fit_predicts_class_probabilities(method):
    X, y = simulate_data_frame("binomial")
    method = clone(method).fit(X, y)
    probabilities = method.predict(X)
    assert ((probabilities > 0) & (probabilities < 1)).any()
    assert method.classes_.tolist() == [0, 1]
    np.testing.assert_allclose(method.predict_proba(X), np.column_stack((1 - probabilities, probabilities)))
    assert np.isfinite(method.decision_function(X)).all()
    np.testing.assert_allclose(expit(method.decision_function(X)), probabilities, atol=1e-12)


@parametrize_methods("binomial")
@pytest.mark.parametrize("family", ["auto", "binomial"])
@pytest.mark.parametrize("uses_pipeline", [False, True])
def test_scorers_receive_probability_of_positive_class(method, family, uses_pipeline):
    X, y = simulate_data_frame("binomial")
    estimator = clone(method).set_params(family=family)
    if uses_pipeline:
        estimator = make_pipeline(StandardScaler(), estimator)
    metrics = {
        "roc_auc": roc_auc_score,
        "average_precision": average_precision_score,
        "neg_log_loss": lambda y, predictions: -log_loss(y, predictions),
        "neg_mean_squared_error": lambda y, predictions: -mean_squared_error(y, predictions),
        "r2": r2_score,
    }
    split = (np.arange(200), np.arange(200, 300))
    results = cross_validate(
        estimator, X, y, cv=[split], scoring=list(metrics), return_estimator=True, error_score="raise"
    )
    predictions = results["estimator"][0].predict(X[200:])
    for name, compute_score in metrics.items():
        assert results[f"test_{name}"][0] == pytest.approx(compute_score(y[200:], predictions))


@parametrize_methods("binomial")
def test_grid_search_maximizes_roc_auc(method):
    X, y = simulate_data_frame("binomial")
    grid = {"family": ["auto", "binomial"]}
    search = GridSearchCV(method, grid, cv=2, scoring="roc_auc", error_score="raise").fit(X, y)
    assert search.best_score_ > 0.5 or isinstance(method, Empty)
    assert search.score(X, y) == pytest.approx(roc_auc_score(y, search.predict_proba(X)[:, 1]))


@pytest.mark.parametrize("family", ["auto", "binomial"])
def test_nested_cross_validation_supports_roc_auc(family):
    X, y = simulate_data_frame("binomial")
    pipeline = make_pipeline(StandardScaler(), APLasso(family=family, n_lambdas=10))
    search = GridSearchCV(pipeline, {"aplasso__gamma": [0, 1]}, cv=2, scoring="roc_auc", error_score="raise")
    assert cross_val_score(search, X, y, cv=2, scoring="roc_auc", error_score="raise").min() > 0.8


def test_binomial_family_gets_stratified_folds():
    X, y = simulate_data_frame("binomial")
    order = np.argsort(y)
    method = APLasso(family="binomial", n_lambdas=10)
    assert cross_val_score(method, X.iloc[order], y[order], scoring="roc_auc").min() > 0.8


@pytest.mark.parametrize("family", ["gaussian", "poisson", "cox"])
def test_refit_on_other_family_removes_classifier_interface(family):
    method = APLasso(n_lambdas=5).fit(*simulate_problem("binomial"))
    assert is_classifier(method)
    method.set_params(family=family).fit(*simulate_problem(family))
    assert not any(hasattr(method, name) for name in BINOMIAL_ATTRIBUTES)
    assert not is_classifier(method)
    assert is_regressor(method) == (family != "cox")


@parametrize_methods()
def test_fitted_method_has_ranking(method):
    method = clone(method).fit(*simulate_data_frame(method.families[0]))
    assert method.ranking_ or isinstance(method, Empty)
    assert len(set(method.ranking_)) == len(method.ranking_)
    if hasattr(method, "path_"):
        assert method.ranking_ == rank_by_path_entry(method.path_)


@pytest.mark.parametrize(
    ("method", "family"),
    [(method, family) for method in METHODS for family in method.families],
    ids=lambda value: value if isinstance(value, str) else get_class_name(value),
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")  # HierBayes runs short chains.
def test_fitted_method_round_trips_through_pickle(method, family):
    X, y = simulate_problem(family, n=200, p=4)
    method = clone(method).set_params(family=family).fit(X, y)
    restored_method = pickle.loads(pickle.dumps(method))
    assert restored_method.ranking_ == method.ranking_
    pd.testing.assert_frame_equal(restored_method.terms(), method.terms())
    np.testing.assert_array_equal(restored_method.predict(X), method.predict(X))
    for name in BINOMIAL_ATTRIBUTES:
        assert hasattr(restored_method, name) == (family == "binomial")


@parametrize_methods()
def test_selection_is_invariant_to_large_gene_offset(method):
    rng = np.random.default_rng(0)
    X = np.round(64 * rng.normal(size=(300, 4))) / 64  # These values stay exact when the offset is added.
    y = draw_outcome(X[:, 0] + X[:, 1] + 2 * X[:, 0] * X[:, 1], method.families[0], rng)
    shifted_X = X + np.array([1e12, 0, 0, 0])
    reference_fit = clone(method).fit(X, y)
    shifted_fit = clone(method).fit(shifted_X, y)
    assert any(0 in term for term in reference_fit.selected_) or isinstance(method, Empty)
    assert shifted_fit.selected_ == reference_fit.selected_
    np.testing.assert_allclose(shifted_fit.predict(shifted_X), reference_fit.predict(X), atol=1e-6)

import numpy as np
import pytest
from scipy.optimize import minimize

from gxgbench_methods.logic.importance import (
    HoldoutSplit,
    ImportanceAccumulator,
    compute_gene_gains,
    get_likelihood_measure,
)
from gxgbench_methods.logic.primes import PrimeFinder, find_oriented_primes
from gxgbench_methods.logic.trees import get_model_shape
from gxgbench_methods.solvers.likelihoods import compute_loss, encode_outcome
from tests.methods.logic.helpers import make_binned_data, parse_expression, parse_model


def make_reference_split(data, reference_model, n_trees, measure):
    """Return the split of `data` by the bootstrap sample of `reference_model`, whose indices start at 1."""
    in_bag_indices = np.sort(reference_model["inbag"]) - 1
    out_of_bag_indices = np.setdiff1d(np.arange(len(data.y)), in_bag_indices)
    return HoldoutSplit(data, in_bag_indices, out_of_bag_indices, n_trees, measure)


def parse_cube(expression, binarizer):
    """Return the cube of the conjunction `expression` over the literals of `binarizer`."""
    (cube,) = PrimeFinder(binarizer).find_primes(parse_expression(expression))
    return cube


@pytest.mark.parametrize("measure", ["single", "multiple"])
def test_importances_match_r_package(reference_data, reference_outputs, measure):
    reference = reference_outputs[f"logicfs_{measure}"]
    binarizer, data = make_binned_data(reference_data.X, reference_data.outcomes["binomial"], "binomial")
    cubes = {prime: parse_cube(prime, binarizer) for prime in reference["primes"]}
    accumulator = ImportanceAccumulator(data)
    for model in reference["models"]:
        trees = tuple(frozenset(cubes[prime] for prime in tree["primes"]) for tree in model["trees"])
        split = make_reference_split(data, model, reference["n_trees"], measure)
        accumulator.add_models(split, [trees], np.ones(1))
    importances_by_cube = accumulator.compute_importances()
    importances = [importances_by_cube[cube] for cube in cubes.values()]
    assert [importance.value for importance in importances] == pytest.approx(reference["vim"], abs=1e-12)
    assert [importance.proportion for importance in importances] == pytest.approx(reference["proportion"])


def test_oriented_primes_complement_trees_with_negative_coefficients(reference_data, reference_outputs):
    binarizer, data = make_binned_data(reference_data.X, reference_data.outcomes["binomial"], "binomial")
    for reference_model in reference_outputs["logicfs_multiple"]["models"]:
        trees = reference_model["trees"]
        train = make_reference_split(data, reference_model, 2, "multiple").train
        models = parse_model(tree["expr"] for tree in trees)[None]
        evaluator = train.make_evaluator(binarizer, get_model_shape(models))
        tree_coefficients = train.fit_coefficients(evaluator, models)[:, 1:]
        assert tree_coefficients[0] == pytest.approx([tree["coef"] for tree in trees], rel=2e-3)
        expected = tuple({parse_cube(prime, binarizer) for prime in tree["primes"]} for tree in trees)
        assert find_oriented_primes(binarizer, models, tree_coefficients) == [expected]


@pytest.mark.parametrize("family", ["gaussian", "cox"])
def test_implicant_and_gene_gains_match_independent_refit(reference_data, reference_outputs, family):
    binarizer, data = make_binned_data(reference_data.X, reference_data.outcomes[family], family)
    reference_model = reference_outputs["logicfs_single"]["models"][0]
    split = make_reference_split(data, reference_model, 1, get_likelihood_measure(data))

    def compute_test_loss(predicate):
        x_train = predicate(split.train.bins.astype(bool)).astype(float)
        x_test = predicate(split.test.bins.astype(bool)).astype(float)
        if family == "gaussian":
            predictions = np.polyval(np.polyfit(x_train, split.train.y, 1), x_test)
            return np.log2(np.mean((split.test.y - predictions) ** 2))
        train_outcome = encode_outcome(split.train.y, "cox")
        beta = minimize(lambda beta: compute_loss(train_outcome, beta * x_train), [0.0]).x
        return 2 * compute_loss(encode_outcome(split.test.y, "cox"), beta * x_test)

    model = parse_model(["(X1 & !X3) | X12"])
    full_loss = compute_test_loss(lambda x: (x[0] & ~x[2]) | x[11])

    accumulator = ImportanceAccumulator(data)
    accumulator.add_models(split, find_oriented_primes(binarizer, model[None], np.ones((1, 1))), np.ones(1))
    importance = accumulator.compute_importances()[parse_cube("X1 & !X3", binarizer)]
    assert importance.value == pytest.approx(compute_test_loss(lambda x: x[11]) - full_loss, abs=1e-3)

    evaluator = split.train.make_evaluator(binarizer, get_model_shape(model))
    gene_gains = compute_gene_gains(split, binarizer, evaluator, model)
    assert gene_gains.keys() == {0, 2, 11}
    assert gene_gains[2] == pytest.approx(compute_test_loss(lambda x: x[0] | x[11]) - full_loss, abs=1e-3)

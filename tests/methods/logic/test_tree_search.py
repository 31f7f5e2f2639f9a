import itertools

import numpy as np
import pytest
from scipy.stats import binomtest

from gxgbench_methods import LogicRegression, MCLogic
from gxgbench_methods.logic.model_score import score_models
from gxgbench_methods.logic.tree_search import compute_log_model_counts, find_local_optimum, sample_models
from gxgbench_methods.logic.trees import (
    AND,
    FIRST_NODE,
    NODE_COUNT,
    OR,
    ModelShape,
    count_model_leaves,
    count_nonempty_trees,
    encode_trees,
    evaluate_models,
    get_model_shape,
    get_nodes,
    make_empty_model,
)
from tests.methods.logic.helpers import make_binned_data, parse_model

# The family of each model type of the R package LogicReg.
FAMILIES = {"classification": "binomial", "linear": "gaussian", "logistic": "binomial", "cox": "cox"}
SUCCESS_RATE_MARGIN = 0.2
LOGICREG_MAX_DEPTH = 3


def convert_to_logicreg_score(model_type, score, tree_count, n):
    """Convert the `score` of a model of `tree_count` trees on `n` samples to LogicReg's for `model_type`."""
    if model_type == "linear":
        return np.sqrt(np.exp(score / n) * n / (n - 1 - tree_count))
    return score / 2 if model_type == "cox" else score


def enumerate_trees(leaf_count, literal_count):
    """Return the postfix nodes of every tree with `leaf_count` leaves over `literal_count` literals."""
    if leaf_count == 0:
        return [[]]
    if leaf_count == 1:
        return [[literal] for literal in range(literal_count)]
    return [
        [*left, *right, operator]
        for left_leaf_count in range(1, leaf_count)
        for left in enumerate_trees(left_leaf_count, literal_count)
        for right in enumerate_trees(leaf_count - left_leaf_count, literal_count)
        for operator in (AND, OR)
    ]


def enumerate_models(shape, literal_count):
    """Return every model of `shape` over `literal_count` literals."""
    models = [
        encode_trees(list(node_lists), shape.max_leaves)
        for leaf_counts in itertools.product(range(shape.max_leaves + 1), repeat=shape.n_trees)
        if sum(leaf_counts) <= shape.max_leaves
        for node_lists in itertools.product(*(enumerate_trees(count, literal_count) for count in leaf_counts))
    ]
    return np.array(models)


def compute_total_variation(models, weights, sampled_models, visit_counts):
    """Return the distance between `weights` on `models`, and `visit_counts` on `sampled_models`."""
    indices = {model.tobytes(): index for index, model in enumerate(models)}
    counts = np.bincount([indices[model.tobytes()] for model in sampled_models], visit_counts, len(models))
    return np.abs(counts / visit_counts.sum() - weights / weights.sum()).sum() / 2


def compute_tree_depth(tree):
    """Return the number of operator levels of `tree`."""
    depths = []
    for node in get_nodes(tree):
        depths.append(0 if node >= 0 else 1 + max(depths.pop(), depths.pop()))
    return max(depths, default=0)


def pool_logicreg_frequencies(reference):
    """Return the frequencies of model sizes, of genes and of pairs over all runs of `reference`."""
    runs = reference["runs"]
    iteration_count = np.sum([run["size"] for run in runs])
    return (
        np.sum([run[key] for run in runs], axis=0) / iteration_count for key in ("size", "single", "pair")
    )


@pytest.mark.parametrize("model_type", FAMILIES)
def test_scores_of_logicreg_models_match_logicreg(reference_data, reference_outputs, model_type):
    reference = reference_outputs["annealing"][model_type]
    y = reference_data.outcomes[FAMILIES[model_type]]
    binarizer, data = make_binned_data(reference_data.X, y, FAMILIES[model_type])
    scorer = data.make_scorer(reference["n_trees"], counts_errors=model_type == "classification")
    y_scale = y.std() if model_type == "linear" else 1
    for run in reference["runs"]:
        model = parse_model(tree["expr"] for tree in run["trees"])
        evaluator = data.make_evaluator(binarizer, get_model_shape(model))
        (score,) = score_models(scorer, *evaluate_models(evaluator, model[None]))
        logicreg_score = convert_to_logicreg_score(model_type, score, count_nonempty_trees(model), len(y))
        assert y_scale * logicreg_score == pytest.approx(run["score"], rel=1e-5)


@pytest.mark.parametrize("model_type", FAMILIES)
def test_annealing_success_rate_is_noninferior_to_logicreg(reference_data, reference_outputs, model_type):
    """Run a one-sided equivalence test at the 5% level, with a margin of `SUCCESS_RATE_MARGIN`.

    A run succeeds if it reaches the best score of LogicReg's stored runs. The null hypothesis is that the
    success probability is at least the margin below the success rate of those runs, so too few runs fail the
    test. The stored rate is a fixed reference; its sampling error is not part of the test.
    """
    reference = reference_outputs["annealing"][model_type]
    y = reference_data.outcomes[FAMILIES[model_type]]
    reference_scores = np.array([run["score"] for run in reference["runs"]])
    max_successful_score = reference_scores.min() * (1 + 1e-5)
    run_count = 25 if model_type == "cox" else 100
    method = LogicRegression(
        n_trees=reference["n_trees"], max_leaves=6, n_iter=reference["iterations"], size="max"
    )
    success_count = 0
    for seed in range(run_count):
        method.set_params(random_state=seed).fit(reference_data.X, y)
        score = convert_to_logicreg_score(model_type, method.score_, len(method.trees()), len(y))
        success_count += int(score <= max_successful_score)
    lower_bound = binomtest(success_count, run_count, alternative="greater").proportion_ci(0.95).low
    assert lower_bound > np.mean(reference_scores <= max_successful_score) - SUCCESS_RATE_MARGIN


def test_tree_depth_is_limited_only_by_max_leaves():
    X = np.vstack([np.eye(20), np.zeros((20, 20))])
    method = LogicRegression(max_leaves=20, size="max", search="greedy").fit(X, X.max(axis=1))
    assert method.score_ == 0
    assert count_model_leaves(method.models_[0]) == 20


def test_greedy_search_returns_local_optimum(reference_data):
    binarizer, data = make_binned_data(
        reference_data.X[:, :10], reference_data.outcomes["gaussian"], "gaussian"
    )
    shape = ModelShape(n_trees=1, max_leaves=4)
    scorer = data.make_scorer(shape.n_trees)
    evaluator = data.make_evaluator(binarizer, shape)
    (tree,) = find_local_optimum(scorer, evaluator, make_empty_model(shape))
    nodes = get_nodes(tree)
    neighbors = [
        [*nodes[:index], replacement, *nodes[index + 1 :]]
        for index, node in enumerate(nodes)
        for replacement in (range(evaluator.literal_count) if node >= 0 else (AND, OR))
    ]
    models = encode_trees([nodes, *neighbors], shape.max_leaves)[:, None]
    score, *neighbor_scores = score_models(scorer, *evaluate_models(evaluator, models))
    assert score == pytest.approx(min(neighbor_scores))
    assert len(nodes) > 1


@pytest.mark.parametrize(
    ("n_trees", "max_leaves", "size_penalty"), [(1, 4, 0), (1, 3, 0.7), (2, 3, 0.7), (3, 2, 0)]
)
def test_chain_samples_prior_under_constant_score(reference_data, n_trees, max_leaves, size_penalty):
    binarizer, data = make_binned_data(
        reference_data.X[:, :1], reference_data.outcomes["binomial"], "binomial"
    )
    empty_data = data.take_samples(np.arange(0))  # Every model has an error count of 0.
    shape = ModelShape(n_trees, max_leaves)
    scorer = empty_data.make_scorer(n_trees, counts_errors=True)
    evaluator = empty_data.make_evaluator(binarizer, shape)
    chain = sample_models(scorer, evaluator, shape, size_penalty, 600_000, 600_000, np.random.default_rng(0))
    models = enumerate_models(shape, literal_count=2)
    sizes = count_model_leaves(models)
    assert np.exp(compute_log_model_counts(shape, 2)) == pytest.approx(np.bincount(sizes))
    prior = np.exp(-size_penalty * sizes) / np.bincount(sizes)[sizes]
    assert compute_total_variation(models, prior, *chain) < 0.02


@pytest.mark.parametrize(
    ("family", "shape"),
    [("binomial", ModelShape(1, 3)), ("gaussian", ModelShape(2, 2)), ("cox", ModelShape(2, 2))],
)
def test_chain_samples_enumerated_posterior(reference_data, family, shape):
    n = 60
    min_mass = 3
    size_penalty = 0.3
    binarizer, data = make_binned_data(
        reference_data.X[:n, [0, 6]], reference_data.outcomes[family][:n], family
    )
    scorer = data.make_scorer(shape.n_trees)
    evaluator = data.make_evaluator(binarizer, shape)
    models = enumerate_models(shape, literal_count=4)
    sizes = count_model_leaves(models)
    bitsets, tree_indices = evaluate_models(evaluator, models)
    masses = np.bitwise_count(bitsets[tree_indices]).sum(axis=2)
    has_valid_mass = (models[:, :, NODE_COUNT] == 0) | ((masses >= min_mass) & (masses <= n - min_mass))
    is_admissible = has_valid_mass.all(axis=1)
    if shape.n_trees == 2:
        distances = np.bitwise_count(bitsets[tree_indices[:, 0]] ^ bitsets[tree_indices[:, 1]]).sum(axis=1)
        is_admissible &= (sizes == 0) | ((distances > 0) & (distances < n))
    deviances = score_models(scorer, bitsets, tree_indices)
    posterior = np.exp((deviances.min() - deviances) / 2 - size_penalty * sizes) / np.bincount(sizes)[sizes]
    chain = sample_models(scorer, evaluator, shape, size_penalty, 600_000, 600_000, np.random.default_rng(0))
    assert compute_total_variation(models, np.where(is_admissible, posterior, 0), *chain) < 0.03


def test_chain_frequencies_match_logicreg_on_noise_genes(reference_data, reference_outputs):
    reference = reference_outputs["mc"]["logistic_noise"]
    method = MCLogic(max_leaves=3, n_iter=210_000, n_kept=200_000, holdout=0)
    method.fit(reference_data.X[:, 10:], reference_data.outcomes["binomial"])
    expected_sizes, expected_genes, expected_pairs = pool_logicreg_frequencies(reference)
    assert method.size_frequencies_ == pytest.approx(expected_sizes, abs=0.05)
    assert method.size_frequencies_ == pytest.approx(reference["enumerated_size"], abs=0.015)
    gene_frequencies = method.frequencies(1)
    assert [gene_frequencies[f"x{j}"] for j in range(10)] == pytest.approx(expected_genes, abs=0.05)
    pair_frequencies = method.frequencies(2)
    pair_matrix = np.array([[pair_frequencies.get(f"x{k}*x{j}", 0) for k in range(10)] for j in range(10)])
    assert pair_matrix == pytest.approx(expected_pairs, abs=0.02)


@pytest.mark.parametrize("key", ["logistic_1tree", "logistic_2trees"])
def test_chain_frequencies_match_logicreg_after_reweighting_to_its_depth_limit(
    reference_data, reference_outputs, key
):
    reference = reference_outputs["mc"][key]
    binarizer, data = make_binned_data(reference_data.X, reference_data.outcomes["binomial"], "binomial")
    shape = ModelShape(reference["n_trees"], max_leaves=8)
    scorer = data.make_scorer(shape.n_trees)
    evaluator = data.make_evaluator(binarizer, shape)
    rng = np.random.default_rng(0)
    models, visit_counts = sample_models(scorer, evaluator, shape, np.log(2), 1_100_000, 1_000_000, rng)

    # The importance weights change the prior to one that is uniform on the models within the depth limit.
    shallow_topology_counts = np.array([1, 1, 2, 5, 6, 6, 4, 1])
    shallow_tree_counts = [1, *shallow_topology_counts * 2 ** np.arange(8)]
    shallow_model_counts = np.polynomial.polynomial.polypow(shallow_tree_counts, shape.n_trees)[:9]
    sizes = count_model_leaves(models)
    is_shallow = [max(map(compute_tree_depth, model)) <= LOGICREG_MAX_DEPTH for model in models]
    prior_ratios = np.exp(compute_log_model_counts(shape, 1)) / shallow_model_counts
    weights = np.where(is_shallow, visit_counts * prior_ratios[sizes], 0)
    weights /= weights.sum()

    is_node = np.arange(15) < models[:, :, NODE_COUNT, None]
    node_has_gene = (models[:, :, FIRST_NODE:, None] // 2 == np.arange(20)) & is_node[..., None]
    tree_has_gene = node_has_gene.any(axis=2)
    gene_frequencies = weights @ tree_has_gene.any(axis=1)
    expected_sizes, expected_genes, expected_pairs = pool_logicreg_frequencies(reference)
    if shape.n_trees == 1:  # One LogicReg run differs from its others by 0.4, so only the top genes compare.
        assert set(np.argsort(gene_frequencies)[-5:]) == set(np.argsort(expected_genes)[-5:])
        return
    assert np.bincount(sizes, weights, 9) == pytest.approx(expected_sizes, abs=0.15)
    assert gene_frequencies == pytest.approx(expected_genes, abs=0.15)
    model_has_pair = (tree_has_gene[..., None] & tree_has_gene[:, :, None]).any(axis=1)
    pair_frequencies = np.tril(np.einsum("m,mjk->jk", weights, model_has_pair), -1)
    assert pair_frequencies == pytest.approx(expected_pairs, abs=0.15)

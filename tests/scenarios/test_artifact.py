from itertools import combinations
from typing import get_args

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import gxgbench
from gxgbench.discovery.registry import Registry
from gxgbench.study.config import load_study
from gxgbench.study.plan import plan_study
from gxgbench_scenarios import Artifact, Hierarchy, Wu
from gxgbench_scenarios.artifact import ArtifactKind
from tests.support.scenarios import compute_genetic_values, draw_data, list_causal_columns

KINDS = get_args(ArtifactKind)


def list_pairs(data):
    return [term for term in data.truth.terms if len(set(term)) > 1]


def compute_pair_p_value(X, y, nuisance_columns):
    """Return the p-value of a robust score test of all pairs of `X`, given `nuisance_columns`."""
    design = np.column_stack([np.ones(len(y)), nuisance_columns])
    targets = np.column_stack([y, *(X[:, j] * X[:, k] for j, k in combinations(range(X.shape[1]), 2))])
    residuals = targets - design @ np.linalg.lstsq(design, targets)[0]
    scores = residuals[:, 1:] * residuals[:, :1]
    total_score = scores.sum(axis=0)
    return stats.chi2.sf(total_score @ np.linalg.solve(scores.T @ scores, total_score), len(total_score))


@pytest.mark.parametrize("pairs", [0, 2])
@pytest.mark.parametrize(
    "kind", [kind for kind in KINDS if kind not in ("untyped", "structure", "missingness")]
)
def test_pairs_affect_outcome_on_stated_scale_only_if_requested(kind, pairs):
    parameters = {"outliers": {"outlier_size": 0}, "rare": {"maf": 0.05}, "relatives": {"magnitude": 0}}
    data = draw_data(Artifact(kind=kind, pairs=pairs, n=30_000, n_test=0, p=8, **parameters.get(kind, {})))
    y = {"scale": np.log, "overdispersion": np.log1p}.get(kind, np.asarray)(data.y)
    p_value = compute_pair_p_value(data.X[:, list_causal_columns(data)], y, np.hstack([data.X, data.X**2]))
    assert p_value < 1e-6 if pairs else p_value > 0.001


@pytest.mark.parametrize("kind", ["untyped", "structure", "relatives"])
def test_outcome_is_additive_given_hidden_values(kind):
    panel, y, _ = Artifact(kind=kind, p=8)._draw_cohort(np.random.default_rng(0), 30_000)
    X = panel.X.astype(float)
    assert compute_pair_p_value(X, y, np.column_stack([X, panel.hidden_values])) > 0.001


def test_missingness_outcome_is_logistic_in_complete_genotypes():
    panel, y, truth = Artifact(kind="missingness", p=8)._draw_cohort(np.random.default_rng(0), 30_000)
    log_odds = sum(effect * panel.center_column(column) for (column,), effect in truth.effects.items())
    intercept = min(np.linspace(-1, 1, 401), key=lambda value: abs(expit(log_odds + value).mean() - 0.5))
    X = panel.X.astype(float)
    assert compute_pair_p_value(X, y - expit(log_odds + intercept), X) > 0.001


@pytest.mark.parametrize("kind", KINDS)
def test_kind_combines_with_true_pairs(kind):
    assert list_pairs(draw_data(Artifact(kind=kind))) == []
    scenarios = [
        Artifact(kind=kind, pairs=2),
        Hierarchy(artifact=kind, kind="weak", p=40),
        Wu(artifact=kind, p=40),
    ]
    for scenario, pair_count in zip(scenarios, [2, 3, 10], strict=True):
        data = draw_data(scenario)
        assert len(list_pairs(data)) == pair_count
        assert data.X.shape == (scenario.n, scenario.p)
        assert len(data.positions) == len(data.chromosomes) == len(data.snps)
        assert scenario.artifact_model() == scenarios[0].artifact_model()


@pytest.mark.parametrize("kind", KINDS)
def test_minimal_sample_size_gives_finite_outcomes(kind):
    for seed in range(10):
        assert np.isfinite(draw_data(Artifact(kind=kind, n=3, n_test=0, p=2, mains=1), seed).y).all()


def test_curvature_adds_to_existing_square():
    data = draw_data(Wu(artifact="curvature", squares=2, p=20, snr=1e8))
    assert len(data.truth.terms) == 27
    assert np.std(data.y - compute_genetic_values(data)) == pytest.approx(1, abs=0.2)


def test_true_square_is_not_false_interaction():
    results = gxgbench.run(
        scenarios=["artifact:kind=curvature|dominance,p=10"],
        methods=["oracle"],
        replicates=1,
        jobs=1,
        output="results",
    )
    assert sorted(results["tp_int"]) == [1, 5]
    assert results["any_fp_int"].tolist() == [0, 0]


def test_instance_and_text_draw_same_data():
    table = gxgbench.simulate(Hierarchy(artifact="structure", p=20, maf=(0.1, 0.4)))["train"]
    assert table.equals(
        gxgbench.simulate("hierarchy:artifact=structure,p=20,maf=[0.1,0.4],genes=snp")["train"]
    )


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("artifact:kind=batch", "expected 'heteroscedastic'"),
        ("artifact:kind=[rare]", "expected 'heteroscedastic'"),
        ("artifact:kind=overdispersion,family=gaussian", "needs family=poisson, not gaussian"),
        ("artifact:kind=scale,family=cox", "needs family=gaussian, not cox"),
        ("wu:artifact=dominance,genes=expression", "artifact=dominance needs genes=snp"),
        ("artifact:kind=outliers,genes=snp", "needs genes=expression"),
        ("artifact:kind=relatives,ld=none", "needs a number for ld"),
        ("artifact:kind=untyped,ld=0", "no SNP is correlated with the untyped SNP"),
        ("artifact:kind=untyped,block_size=1", "no SNP is correlated with the untyped SNP"),
        ("artifact:kind=rare,maf=0.3", "needs maf of at most 0.05"),
        ("artifact:kind=rare,noise_df=5", "noise_df=5.0 has no effect"),
        ("artifact:kind=polygenic,magnitude=1", "from 0.001 to 0.99"),
        ("artifact:kind=polygenic,p=5", "none is polygenic"),
        ("artifact:kind=polygenic,mains=0", "needs a true term"),
        ("artifact:mains=0", "needs a true term"),
        ("artifact:mains=2,pairs=2", "pairs=2 exceeds the 1 pairs"),
        ("hierarchy:kind=pure,artifact=curvature", "modifies main effects"),
        ("artifact:fst=0.01", "applies only to kind=structure"),
        ("wu:outlier_size=3", "applies only to artifact=outliers"),
        ("wu:magnitude=0.5", "applies only if artifact is set"),
    ],
)
def test_invalid_combination_is_rejected(spec, message):
    with pytest.raises(gxgbench.InputError, match=message):
        gxgbench.simulate(spec)


def test_calibration_study_has_every_kind_and_method_but_no_pair():
    registry = Registry()
    cells = plan_study(load_study("calibration"), registry)
    scenarios = {cell.cell.scenario: cell.scenario.scenario for cell in cells}.values()
    assert {scenario.kind for scenario in scenarios if isinstance(scenario, Artifact)} == set(KINDS)
    assert not any(list_pairs(draw_data(scenario)) for scenario in scenarios)
    bundled_methods = {
        name
        for name, [entry, *_] in registry.entries["method"].items()
        if "gxgbench_methods" in str(entry.target)
    }
    assert {cell.cell.method for cell in cells} == bundled_methods - {"oracle"}

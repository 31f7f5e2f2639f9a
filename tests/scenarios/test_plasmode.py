from itertools import chain, combinations

import numpy as np
import pandas as pd
import pytest

import gxgbench
from gxgbench_scenarios import Declared, Plasmode
from tests.support.scenarios import compute_genetic_values, draw_data, list_causal_columns


@pytest.fixture(scope="module")
def genotype_file(tmp_path_factory):
    """A rare SNP, and twelve blocks of a SNP, its copy and a weakly correlated tag with missing values."""
    rng = np.random.default_rng(0)
    columns = {"id": [f"sample{row}" for row in range(800)], "rare": rng.binomial(2, 0.01, 800)}
    for block in range(12):
        snp, independent_snp = rng.binomial(2, 0.3, (2, 800))
        tag = np.where(rng.random(800) < 0.99, np.where(rng.random(800) < 0.6, snp, independent_snp), np.nan)
        columns |= {f"snp{block}": snp, f"copy{block}": snp, f"tag{block}": tag}
    path = tmp_path_factory.mktemp("plasmode") / "genotypes.csv"
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


def get_column_names(data, columns):
    return {data.names[column] for column in columns}


def test_plasmode_uses_each_sample_once(genotype_file):
    data = draw_data(Plasmode(file=genotype_file))
    assert (len(data.X), len(data.X_test), len(data.snps)) == (600, 200, 37)
    rows = np.nan_to_num(np.vstack([data.X, data.X_test]), nan=-1).tolist()
    expected_rows = pd.read_csv(genotype_file)[list(data.names)].fillna(-1).to_numpy().tolist()
    assert sorted(rows) == sorted(expected_rows)


@pytest.mark.parametrize("seed", range(4))
def test_causal_snps_are_common_and_uncorrelated_with_copies_as_proxies(genotype_file, seed):
    data = draw_data(Plasmode(file=genotype_file), seed)
    r2_matrix = pd.DataFrame(np.vstack([data.X, data.X_test])).corr().to_numpy() ** 2
    assert all(r2_matrix[pair] < 0.55 for pair in combinations(list_causal_columns(data), 2))
    for column in list_causal_columns(data):
        name = data.names[column]
        assert name != "rare"
        duplicate_name = name.replace("snp", "copy") if "snp" in name else name.replace("copy", "snp")
        expected_names = set() if "tag" in name else {duplicate_name}
        assert get_column_names(data, data.truth.proxies.get(column, ())) == expected_names


def test_effects_are_on_data_scale_and_attain_heritability(expression_file):
    data = draw_data(Plasmode(file=expression_file, drop="y", n_test=0, mains=3, heritability=0.9999))
    genetic_values = compute_genetic_values(data, data.X.mean(axis=0))
    assert genetic_values.var() == pytest.approx(9999)
    assert (data.y - genetic_values).std() == pytest.approx(1, abs=0.25)


def test_hide_removes_causal_snps_and_substitutes_proxies(genotype_file):
    complete_data = draw_data(Plasmode(file=genotype_file))
    causal_names = get_column_names(complete_data, list_causal_columns(complete_data))
    proxy_names = get_column_names(complete_data, chain(*complete_data.truth.proxies.values()))
    assert proxy_names

    data = draw_data(Plasmode(file=genotype_file, hide="causal"))
    np.testing.assert_array_equal(data.y, complete_data.y)
    assert set(data.names) == set(complete_data.names) - causal_names
    assert get_column_names(data, list_causal_columns(data)) == proxy_names

    data = draw_data(Plasmode(file=genotype_file, hide="proxies"))
    assert set(data.names) == set(complete_data.names) - causal_names - proxy_names
    assert data.truth.terms == ()


def test_p_selects_adjacent_columns(genotype_file):
    header = list(pd.read_csv(genotype_file).columns)
    indices = sorted(map(header.index, draw_data(Plasmode(file=genotype_file, p=20)).names))
    assert indices == list(range(indices[0], indices[0] + 20))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n": 90, "n_test": 20}, "110 exceeds the 100 samples"),
        ({"n": 10**9}, "exceeds the 100 samples"),
        ({"n_test": 99}, "too few samples"),
        ({"p": 8}, "p=8 exceeds the 7 genes"),
        ({"p": 10**9}, "exceeds the 7 genes"),
        ({"kind": "anti"}, "need 11 genes"),
        ({"missing": 0.1}, "apply to genotypes"),
    ],
)
def test_check_inputs_rejects_parameters_that_do_not_fit_file(expression_file, parameters, message):
    with pytest.raises(gxgbench.InputError, match=message):
        Plasmode(file=expression_file, **parameters).check_inputs()


@pytest.mark.parametrize(
    ("scenario_class", "parameters"),
    [
        (Plasmode, {"p": 20, "hide": "causal"}),
        (Declared, {"outcome": "rare", "family": "gaussian", "truth": "snp0"}),
    ],
)
def test_file_map_stays_aligned_with_columns(genotype_file, tmp_path, scenario_class, parameters):
    scenario = scenario_class(file=genotype_file, **parameters)
    assert draw_data(scenario).positions == ()
    positions = {
        f"{prefix}{block}": 100 * block + len(prefix) for block in range(12) for prefix in ("snp", "copy")
    }
    chromosomes = {name: str(1 + position // 300) for name, position in positions.items()}
    map_file = tmp_path / "positions.csv"
    pd.DataFrame({"chromosome": chromosomes, "position": positions}).to_csv(map_file, index_label="snp")
    data = draw_data(scenario_class(file=genotype_file, positions=map_file, **parameters))
    assert data.chromosomes == tuple(map(chromosomes.get, data.names))
    assert data.positions == tuple(map(positions.get, data.names))

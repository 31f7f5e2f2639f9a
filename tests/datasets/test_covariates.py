import numpy as np
import pytest

from gxgbench import InputError, read_data


def test_covariates_follow_genes_and_factors_retain_levels(study):
    table = study.assign(site=["b", "a", "b", None, "c"] * 6, batch=[10, 20] * 15)
    data = read_data(table, outcome="y", covariates=["BRCA1", "site"], factors="batch")
    assert data.names == ("TP53", "rs1", "BRCA1", "site", "batch")
    assert data.covariates == (2, 3, 4)
    assert data.levels == {3: ("b", "a", "c"), 4: ("10", "20")}
    np.testing.assert_array_equal(data.X[:5, 3], [0, 1, 0, np.nan, 2])


def test_covariates_accept_wildcards_and_ranges(study):
    table = study.assign(PC1=np.sin(np.arange(30)), PC2=np.cos(np.arange(30)))
    for pattern in ("PC*", "PC1:PC2"):
        data = read_data(table, outcome="y", covariates=pattern)
        assert (data.names[3:], data.covariates) == (("PC1", "PC2"), (3, 4))


def test_wildcard_that_matches_phenotypes_skips_genes(study):
    phenotypes = study[["id"]].assign(PC1=np.sin(np.arange(30)))
    data = read_data(
        study.rename(columns={"TP53": "PCNA"}), outcome="y", phenotypes=phenotypes, covariates="PC*"
    )
    assert (data.names, data.covariates) == (("PCNA", "BRCA1", "rs1", "PC1"), (3,))


@pytest.mark.parametrize("spelling", ["CAFÉ", "café."])
def test_second_spelling_of_level_is_rejected(spelling, study):
    with pytest.raises(InputError, match="is spelled 'café' in other rows"):
        read_data(study.assign(site=[spelling, *["café", "home"] * 14, "home"]), covariates="site")


def test_decomposed_accent_is_same_level(study):
    table = study.assign(site=["café", "cafe\N{COMBINING ACUTE ACCENT}", "home"] * 10)
    assert read_data(table, outcome="y", covariates="site").levels == {3: ("café", "home")}

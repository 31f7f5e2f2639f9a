import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def study():
    """A table with ids that look like numbers, two genes, a SNP and a missing value."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "id": [f"{7 * row + 3:04d}" for row in range(30)],
            "y": rng.normal(size=30).round(2),
            "TP53": rng.normal(size=30).round(4),
            "BRCA1": rng.lognormal(7, 1, size=30).round(2),
            "rs1": rng.binomial(2, 0.35, size=30),
        }
    )
    table.loc[3, "TP53"] = np.nan
    return table


@pytest.fixture
def genotypes():
    """Counts of the minor allele G, with one missing value. In the last SNP, the frequency is one half."""
    counts = np.random.default_rng(0).binomial(2, 0.3, size=(40, 6)).astype(float)
    counts[:, 5] = [0, 1, 2, 1] * 10
    counts[1, 0] = np.nan
    return pd.DataFrame(counts, index=[f"{row:03d}" for row in range(5, 85, 2)]).add_prefix("rs")


@pytest.fixture
def format_calls():
    def format_calls(counts, calls, missing_call):
        """Replace the `counts` 0, 1 and 2 with the three `calls`, and NaN with `missing_call`."""
        texts = np.array([*calls, missing_call], dtype=object)
        return pd.DataFrame(texts[counts.fillna(3).astype(int)], counts.index, counts.columns)

    return format_calls


@pytest.fixture
def write_file(tmp_path):
    def write_file(text, name="data.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return write_file


@pytest.fixture
def write_bed(tmp_path, genotypes):
    def write_bed(counts=genotypes, **properties):
        """Write the fileset `set`. `properties` override the columns of its .fam and .bim files."""
        import bed_reader

        variant_count = counts.shape[1]
        defaults = {
            "iid": list(counts.index),
            "sid": list(counts.columns),
            "allele_1": ["G"] * variant_count,
            "allele_2": ["A"] * variant_count,
        }
        bed_reader.to_bed(tmp_path / "set.bed", counts.to_numpy(), properties=defaults | properties)
        return tmp_path / "set.bed"

    return write_bed


@pytest.fixture
def assert_equals_study(study):
    def assert_equals_study(data):
        assert data.names == ("TP53", "BRCA1", "rs1")
        assert data.ids == tuple(study["id"])
        assert (data.family, data.snps) == ("gaussian", (2,))
        np.testing.assert_allclose(data.X, study[list(data.names)], rtol=1e-14)
        np.testing.assert_allclose(data.y, study["y"], rtol=1e-14)

    return assert_equals_study


@pytest.fixture
def assert_equals_genotypes(genotypes):
    def assert_equals_genotypes(data):
        np.testing.assert_array_equal(data.X, genotypes)
        assert (data.names, data.ids) == (tuple(genotypes.columns), tuple(genotypes.index))
        assert data.snps == tuple(range(6))
        assert data.alleles == dict.fromkeys(genotypes.columns, "G")

    return assert_equals_genotypes


@pytest.fixture
def get_exclusions():
    return lambda data: {exclusion.name: exclusion.reason for exclusion in data.left_out}

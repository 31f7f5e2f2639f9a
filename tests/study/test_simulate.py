from pathlib import Path

import gxgbench


class NamedGenes(gxgbench.Scenario):
    names: tuple[str, str] = ("a", "b")

    def draw(self, rng):
        X = rng.normal(size=(5, 2))
        return gxgbench.Data(X, X.sum(axis=1), names=self.names)


def test_outcome_column_is_renamed_if_gene_has_its_name():
    table = gxgbench.simulate(NamedGenes(names=("x", "y")))["train"]
    assert list(table) == ["outcome_y", "x", "y"]
    assert table["outcome_y"].equals(table["x"] + table["y"])


def test_tables_of_other_simulation_are_archived():
    for _ in range(2):
        gxgbench.simulate("noise:p=5", output="out")
    assert not Path("out/earlier").exists()
    earlier_tables = {path.name: path.read_text() for path in Path("out").glob("*.csv")}
    gxgbench.simulate(NamedGenes(), output="out")
    assert [path.name for path in Path("out").glob("*.csv")] == ["train.csv"]
    assert {path.name: path.read_text() for path in Path("out/earlier").glob("*/*.csv")} == earlier_tables

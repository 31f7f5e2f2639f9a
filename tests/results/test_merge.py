from pathlib import Path

import pytest

import gxgbench
from tests.support.assertions import assert_same_results

BOTH_METHODS = ["random_ranking", "second_ranking"]
SCENARIO_PLUGIN = """
import gxgbench

class Custom(gxgbench.Scenario):
    def draw(self, rng):
        return gxgbench.Data(rng.normal(size=(9, 3)), {scale} * rng.normal(size=9))

@gxgbench.hookimpl
def register_scenarios():
    return {{"custom": Custom}}
"""


def test_merged_shards_equal_whole_run_and_resume(run_toy_study, pop_fit_log):
    expected = run_toy_study(BOTH_METHODS, replicates=5)
    pop_fit_log()
    shards = [
        run_toy_study(BOTH_METHODS, replicates=5, shard=f"{number}/2", output="shards") for number in (1, 2)
    ]
    assert sorted(map(len, shards)) == [4, 6]
    assert len(pop_fit_log()) == 10
    with pytest.raises(gxgbench.InputError, match="merge"):
        gxgbench.load_results("shards")
    assert_same_results(gxgbench.merge(["shards"], "merged"), expected)
    assert_same_results(run_toy_study(BOTH_METHODS, replicates=5, output="merged"), expected)
    assert pop_fit_log() == []


@pytest.mark.parametrize("keywords", [{"seed": 9}, {"method_seed": 9}])
def test_merge_refuses_other_seeds_and_changes_nothing(run_toy_study, keywords):
    expected = run_toy_study("random_ranking")
    run_toy_study("second_ranking", output="compatible")
    run_toy_study("random_ranking", output="reseeded", **keywords)
    with pytest.raises(gxgbench.InputError, match="different seeds"):
        gxgbench.merge(["compatible", "reseeded"], "out")
    assert_same_results(gxgbench.load_results("out"), expected)


def test_merge_pairs_rows_by_data_checksum(run_toy_study, toy_plugin, pop_fit_log):
    def run_scenario(scale, method, output):
        Path("custom.py").write_text(SCENARIO_PLUGIN.format(scale=scale))
        run_toy_study(method, scenarios="custom", plugins=[toy_plugin, "custom.py"], output=output)

    run_scenario("2", "random_ranking", "original")
    run_scenario("3", "second_ranking", "changed")
    run_scenario("(1 + 1)", "second_ranking", "refactored")
    with pytest.raises(gxgbench.InputError, match="different seeds, settings or data"):
        gxgbench.merge(["original", "changed"], "refused")
    merged = gxgbench.merge(["original", "refactored"], "merged")
    assert merged.groupby(["scenario", "method"]).size().to_dict() == {
        ("custom", name): 3 for name in BOTH_METHODS
    }
    pop_fit_log()
    run_scenario("(1 + 1)", BOTH_METHODS, "merged")
    assert pop_fit_log() == []


def test_repeated_merge_takes_forced_recomputation(run_toy_study):
    for force in (False, True):
        shard_rows = run_toy_study("random_ranking", shard="1/1", force=force)
        assert gxgbench.merge(["out"], "out")["seconds"].tolist() == shard_rows["seconds"].tolist()


@pytest.mark.parametrize("outdated_shard", ["1/2", "2/2"])
def test_shards_merge_by_data_after_outdated_one_is_rerun(run_toy_study, toy_plugin, outdated_shard):
    for scale, shard in ((2, outdated_shard), (3, "1/2"), (3, "2/2")):
        Path("custom.py").write_text(SCENARIO_PLUGIN.format(scale=scale))
        run_toy_study(
            "random_ranking", scenarios="custom", plugins=[toy_plugin, "custom.py"], replicates=4, shard=shard
        )
    assert sorted(gxgbench.merge(["out"], "merged")["scenario"].value_counts()) == [2, 4]

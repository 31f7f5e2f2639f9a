"""Write this directory's fixtures. Only release 0.1.0 (commit aecb16a) may run it: its output is frozen."""

import json
import shutil
import subprocess
import tempfile
from contextlib import chdir
from pathlib import Path

import gxgbench

FIXTURE_DIRECTORY = Path(__file__).parent.resolve()
DATA_OPTIONS = "cohort.csv --outcome y --id sample --group family --covariate age --covariate site -m iform"
COMMANDS = (
    "run study.toml -o run",
    "run -s wu:p=30,n=80 -m iform -m empty -r 4 --shard 1/2 -o shards",
    "run -s wu:p=30,n=80 -m iform -m empty -r 4 --shard 2/2 -o shards",
    f"fit {DATA_OPTIONS} -m mainlasso --subsamples 3 --seed 2 -o analysis",
    f"compare {DATA_OPTIONS} -r 4 --screen 6 --seed 2 -o analysis",
    "check gate.toml --baseline baseline.json --update --tolerance mse=7%",
)
SCENARIOS = (
    "wu",
    "wu:case=2,p=100,genes=snp,family=cox",
    "wu:p=50,family=poisson,correlation=band",
    "noise:p=20",
    "additive:p=20,family=binomial",
    "hierarchy:p=30,kind=weak",
    "penetrance",
    "schwender1",
    "schwender2",
    "plasmode:file=genes.csv",
    "declared:file=cohort.csv,outcome=y,id=sample,truth=[rs2*rs3]",
)
SEEDS_AND_REPLICATES = ((0, 0), (1, 3), (2027, 1))


def draw_first_values():
    records = []
    for scenario in SCENARIOS:
        for seed, replicate in SEEDS_AND_REPLICATES:
            tables = gxgbench.simulate(scenario, seed=seed, replicate=replicate)
            records.append(
                {
                    "scenario": scenario,
                    "seed": seed,
                    "replicate": replicate,
                    "train": json.loads(tables["train"].iloc[:3, :4].to_json(orient="values")),
                    "truth": list(tables["truth"]["term"]),
                }
            )
    return records


def main():
    with tempfile.TemporaryDirectory() as working_directory, chdir(working_directory):
        shutil.copytree(FIXTURE_DIRECTORY / "inputs", ".", dirs_exist_ok=True)
        for command in COMMANDS:
            subprocess.run(["gxgbench", *command.split()], check=True)
        for name in ("run", "analysis", "shards"):
            shutil.copytree(name, FIXTURE_DIRECTORY / name)
        shutil.copy("baseline.json", FIXTURE_DIRECTORY)
        expected_directory = FIXTURE_DIRECTORY / "expected"
        expected_directory.mkdir()
        gxgbench.merge(["shards"], "merged").to_csv(expected_directory / "shards-results.csv", index=False)
        for name in ("run", "analysis"):
            summary = gxgbench.report(name, format=())
            summary.to_csv(expected_directory / f"{name}-summary.csv", index=False)
        lines = ",\n".join(map(json.dumps, draw_first_values()))
        (expected_directory / "first-values.json").write_text(f"[\n{lines}\n]\n")


if __name__ == "__main__":
    main()

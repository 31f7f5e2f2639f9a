"""Calls to PLINK 1.9 and scikit-mdr. Run as a script, it rewrites their reference outputs for the tests.

python benchmarks/pairwise_peers.py --mdr-python VENV/bin/python
"""

import timing  # isort: skip

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import to_bed

REFERENCE_DIRECTORY = Path(__file__).parents[1] / "tests" / "reference" / "pairwise"
REFERENCE_SAMPLE_COUNT = 400
REFERENCE_ALLELE_FREQUENCIES = (0.5, 0.4, 0.3, 0.3, 0.2, 0.15, 0.2, 0.3)
SCIKIT_MDR_SCRIPT = """
import json, sys, time
import numpy as np
from mdr import ContinuousMDR, MDRClassifier
from sklearn.metrics import balanced_accuracy_score

X, y, terms = map(np.array, json.load(sys.stdin))
is_binary = len(set(y)) == 2
start_time = time.perf_counter()
fits = []
for term in terms:
    model = MDRClassifier() if is_binary else ContinuousMDR()
    model.fit(X[:, term], y)
    fits.append((model, X[:, term]))
seconds = time.perf_counter() - start_time
options = {"scoring_function": balanced_accuracy_score} if is_binary else {}
print(json.dumps([seconds, [float(model.score(columns, y, **options)) for model, columns in fits]]))
"""


def run_plink(X: np.ndarray, y: np.ndarray, flags: str, repeat_count: int = 1) -> tuple[float, pd.DataFrame]:
    """Return PLINK's median wall time on one thread and its reported pairs. `y` is 0/1 or quantitative."""
    is_binary = np.isin(y, (0, 1)).all()
    sample_count, snp_count = X.shape
    properties = {
        "pheno": y.astype(int) + 1 if is_binary else y,
        "sex": [1] * sample_count,
        "sid": list(range(snp_count)),
        "chromosome": ["1"] * snp_count,
    }
    command = f"plink1.9 --bfile data --keep-allele-order --threads 1 --memory 1000 --silent {flags}"
    with tempfile.TemporaryDirectory() as directory:
        to_bed(Path(directory, "data.bed"), X, properties)
        run_command = partial(subprocess.run, command.split(), cwd=directory, check=True)
        seconds = statistics.median(timing.time_call(run_command) for _ in range(repeat_count))
        table = pd.read_csv(Path(directory, "plink.epi.cc" if is_binary else "plink.epi.qt"), sep=r"\s+")
    return seconds, table.drop(columns=["CHR1", "CHR2"])


def run_scikit_mdr(python: str, X: np.ndarray, y: np.ndarray, terms: list) -> tuple[float, list[float]]:
    """Return the time of the fits without their scoring, and each term's balanced accuracy or t statistic."""
    request = json.dumps([X.astype(int).tolist(), y.tolist(), terms])
    return tuple(
        json.loads(subprocess.check_output([python, "-c", SCIKIT_MDR_SCRIPT], input=request, text=True))
    )


def write_reference_outputs(mdr_python: str) -> None:
    n = REFERENCE_SAMPLE_COUNT
    rng = np.random.default_rng(0)
    X = rng.binomial(2, REFERENCE_ALLELE_FREQUENCIES, (n, len(REFERENCE_ALLELE_FREQUENCIES)))
    X[:, 3] = np.where(rng.random(n) < 0.6, X[:, 2], X[:, 3])  # linkage disequilibrium
    X[:, 6:] = X[:, 6:].clip(max=1)  # no minor homozygotes
    eta = 0.5 * X[:, 2] + 0.8 * (X[:, 0] - 1) * (X[:, 1] - 0.8)
    trait = (eta + rng.normal(size=n)).round(3)
    status = (eta > rng.logistic(0.8, size=n)).astype(int)
    REFERENCE_DIRECTORY.mkdir(exist_ok=True)
    data = pd.DataFrame(X).add_prefix("snp").assign(trait=trait, case=status)
    data.to_csv(REFERENCE_DIRECTORY / "data.csv", index=False)
    plink_runs = {
        "linear": (trait, "--epistasis"),
        "logistic": (status, "--epistasis"),
        "boost": (status, "--fast-epistasis boost"),
    }
    for name, (y, flags) in plink_runs.items():
        _, table = run_plink(X, y, f"{flags} --epi1 1")
        table.to_csv(REFERENCE_DIRECTORY / f"plink_{name}.csv", index=False)
    scores = [
        (name, " ".join(map(str, term)), score)
        for name, y in (("trait", trait), ("case", status))
        for terms in (list(combinations(range(X.shape[1]), order)) for order in (1, 2, 3))
        for term, score in zip(terms, run_scikit_mdr(mdr_python, X, y, terms)[1], strict=True)
    ]
    table = pd.DataFrame(scores, columns=["outcome", "term", "score"])
    table.to_csv(REFERENCE_DIRECTORY / "scikit_mdr.csv", index=False, float_format="%.8g")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mdr-python", default=sys.executable, help="An interpreter that has scikit-mdr.")
    write_reference_outputs(parser.parse_args().mdr_python)

"""Fit glinternet's groups with adelie. hierarchical.py runs this with an interpreter that has adelie.

It reads X, y and lambdas from the .npz file named on the command line, and prints the seconds and the
objective values as JSON.
"""

import json
import sys
import time

import adelie
import numpy as np

COLUMNS_PER_PAIR = 3  # the two genes and their product

problem = np.load(sys.argv[1])
X, y = problem["X"], problem["y"]
n, p = X.shape
lambdas = problem["lambdas"] * np.sqrt(n)  # these columns have unit variance, and glinternet's unit norm

start_time = time.perf_counter()
Z = np.asfortranarray((X - X.mean(axis=0)) / X.std(axis=0))
pair_indices = np.triu_indices(p, 1)
pair_count = len(pair_indices[0])
centers = np.zeros((pair_count, COLUMNS_PER_PAIR))
scales = np.ones((pair_count, COLUMNS_PER_PAIR))
centers[:, -1] = (Z.T @ Z / n)[pair_indices]
scales[:, -1] = np.sqrt((Z.T**2 @ Z**2 / n)[pair_indices] - centers[:, -1] ** 2)
products = adelie.matrix.interaction(Z, dict.fromkeys(range(p)))
products = adelie.matrix.standardize(products, centers.ravel(), scales.ravel())
group_starts = np.concatenate((np.arange(p), p + COLUMNS_PER_PAIR * np.arange(pair_count)))
penalty_weights = np.where(group_starts < p, 1.0, np.sqrt(COLUMNS_PER_PAIR))
matrix = adelie.matrix.concatenate([adelie.matrix.dense(Z), products], axis=1)
fit = adelie.grpnet(
    matrix,
    adelie.glm.gaussian(y),
    groups=group_starts,
    penalty=penalty_weights,
    lmda_path=lambdas,
    early_exit=False,
    progress_bar=False,
)
seconds = time.perf_counter() - start_time

objectives = []
for step, eta in enumerate(adelie.diagnostic.predict(matrix, fit.betas, fit.intercepts)):
    group_norms = np.sqrt(np.add.reduceat(fit.betas[step].toarray().ravel() ** 2, group_starts))
    objectives.append(np.mean((y - eta) ** 2) / 2 + lambdas[step] * penalty_weights @ group_norms)
print(json.dumps({"seconds": seconds, "objective": objectives}))

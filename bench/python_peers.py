"""Times the Python peers on one thread (CatBoost on two), and prints the cases as Google Benchmark's JSON for ratios.py.

Each case does the work of the C++ case of the same name, on the same rows. Needs scikit-learn, pandas, Optuna and
PyTorch. An argument keeps only the cases whose names match that regular expression.
"""

import json
import math
import os
import re
import sys
import tempfile
import time
import warnings

import catboost
import numpy as np
import optuna
import pandas as pd
import torch
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.neural_network import BernoulliRBM, MLPRegressor
from threadpoolctl import threadpool_limits


def uniform(count, seed):
    """The first draws of boule::random_engine(seed).uniform()."""
    z = np.uint64(seed) + np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((z ^ (z >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


def friedman(rows, columns, seed=1):
    """The rows of test::friedman(rows, columns, 1, seed)."""
    draws = uniform(rows * (columns + 2), seed).reshape(rows, -1)
    x = draws[:, :columns]
    noise = np.sqrt(-2 * np.log(1 - draws[:, -2])) * np.cos(2 * np.pi * draws[:, -1])
    return x, 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4] + noise


def timed(work, seconds=2):
    """The shortest of as many runs as start within the given time, and the last run's result."""
    times = []
    while sum(times) <= seconds:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def fit_regressor(model, rows, columns, dtype):
    """The rows are standardised before the clock starts."""
    x, y = friedman(rows, columns)
    unseen, truth = friedman(2000, columns, seed=2)
    inputs, unseen = (((values - x.mean(0)) / x.std(0)).astype(dtype) for values in (x, unseen))
    outputs = ((y - y.mean()) / y.std()).astype(dtype)
    seconds, _ = timed(lambda: model.fit(inputs, outputs))
    return seconds, {"rmse": math.sqrt(np.mean((model.predict(unseen) * y.std() + y.mean() - truth) ** 2))}


def fit_mlp(rows):
    # scikit-learn divides its penalty by the rows of a batch, and boule by all the rows.
    model = MLPRegressor(
        hidden_layer_sizes=(32, 32),
        batch_size=32,
        learning_rate_init=0.01,
        alpha=32 / rows,
        max_iter=200,
        n_iter_no_change=200,
        random_state=0,
    )
    return fit_regressor(model, rows, 15, np.float32)


def fit_rbm(rows):
    inputs = friedman(rows, 8)[0].astype(np.float32)
    model = BernoulliRBM(n_components=20, learning_rate=0.02, batch_size=32, n_iter=30, random_state=0)
    return timed(lambda: model.fit(inputs))[0], {}


def fit_gp():
    kernel = kernels.ConstantKernel() * kernels.Matern(np.full(15, math.sqrt(15)), nu=2.5) + kernels.WhiteKernel(0.1)
    return fit_regressor(GaussianProcessRegressor(kernel), 450, 15, np.float64)


def fit_catboost(rows):
    model = catboost.CatBoostRegressor(thread_count=2, verbose=False, allow_writing_files=False)
    return fit_regressor(model, rows, 10, np.float32)


def hartmann6(x):
    """Hartmann's function of six variables, less its minimum."""
    widths = [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
    centres = [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
    distances = (np.array(widths) * (np.array(x) - 1e-4 * np.array(centres)) ** 2).sum(1)
    return 3.32237 - float(np.dot([1, 1.2, 3, 3.2], np.exp(-distances)))


def minimize_with_optuna(seed):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=seed))
    study.optimize(lambda trial: hartmann6([trial.suggest_float(f"x{j}", 0, 1) for j in range(6)]), n_trials=50)
    return study.best_value


def optimize():
    """Medians over 21 seeds."""
    runs = [timed(lambda seed=seed: minimize_with_optuna(seed), 0) for seed in range(21)]
    seconds, regret = np.median(runs, axis=0)
    return seconds, {"regret": regret}


def read_csv():
    block = "".join(",".join(f"{value:.6g}" for value in row) + "\n" for row in uniform(15_000, 1).reshape(-1, 15))
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "table.csv")
        with open(path, "w", encoding="utf-8") as file:
            file.write(",".join(f"x{j}" for j in range(1, 16)) + "\n" + block * math.ceil(100e6 / len(block)))
        return timed(lambda: pd.read_csv(path, dtype=np.float64))[0], {}


def cases():
    for rows in (108, 342):
        yield f"mlp-fit/{rows}x15,32-32,200-epochs/scikit-learn", lambda rows=rows: fit_mlp(rows)
    for rows in (1000, 10_000):
        yield f"rbm-fit/{rows}x8,20-units,30-epochs/scikit-learn", lambda rows=rows: fit_rbm(rows)
    yield "gp-fit/450x15/scikit-learn", fit_gp
    yield "bayesian-optimisation/hartmann6,50-trials/optuna", optimize
    for rows in (1000, 3000, 10_000, 50_000):
        yield f"auto-fit/{rows}x10,two-threads/catboost", lambda rows=rows: fit_catboost(rows)
    yield "csv-read/100MB/pandas", read_csv


def main():
    warnings.simplefilter("ignore")  # a fixed number of epochs ends with a convergence warning
    wanted = sys.argv[1] if len(sys.argv) > 1 else ""
    results = []
    torch.set_num_threads(1)
    with threadpool_limits(1):
        for name, run in cases():
            if re.search(wanted, name):
                seconds, counters = run()
                results.append({"name": name, "real_time": 1e3 * seconds, "time_unit": "ms", **counters})
    json.dump({"benchmarks": results}, sys.stdout, indent=1)
    print()


if __name__ == "__main__":
    main()

"""Compares runs from `boule suggest` with random runs, on the simulated Si furnace.

Usage: BOULE=path/to/boule suggestions.py [SEEDS = 10] [BATCHES = 3]

Each seed starts from 20 rows of the table and keeps 200 for testing. One arm adds batches of 10 suggested runs, which
are solved here. The other adds other rows of the table, and pays for the cases that gave no result at the rate of the
campaign that made it. Both fit a Gaussian process on physics inputs. The error is the test RMSE over the output's
standard deviation, averaged over the two outputs.
"""

import random
import statistics
import sys
import tempfile
from pathlib import Path

from furnace_tool import DATA, OUTPUTS, boule, read, simulate, write

START, TEST, BATCH = 20, 200, 10
GROWN_SHARE = 342 / 466  # of the cases solved for si.csv; see docs/methods/furnace.md


def fit_and_score(rows, test, folder):
    boule("fit", "--target", write(folder / "rows.csv", rows), "--outputs", ",".join(OUTPUTS), "--model", "gp",
          "--material", "si", "--folds", 0, "--out", folder / "model.json")
    predicted = boule("predict", folder / "model.json", write(folder / "test.csv", test))
    return statistics.mean(
        statistics.mean((float(p[y]) - float(t[y])) ** 2 for p, t in zip(predicted, test)) ** 0.5
        / statistics.pstdev(float(t[y]) for t in test) for y in OUTPUTS)


def suggested_errors(rows, test, ranges, batches, seed, folder):
    failures, errors = [], [fit_and_score(rows, test, folder)]
    for batch in range(batches):
        avoid = ("--failed", write(folder / "failures.csv", failures)) if failures else ()
        boule("suggest", folder / "model.json", "--count", BATCH, "--range", ranges, *avoid, "--seed", 100 * seed + batch,
              "--out", folder / "next.csv")
        grown, failed = simulate("si", folder, "--from", folder / "next.csv")
        rows, failures = rows + grown, failures + failed
        errors.append(fit_and_score(rows, test, folder))
    return errors, len(failures)


def runs_to_reach(error, curve):
    """Interpolates a curve that has a point after each batch. None if it never gets there."""
    for k in range(1, len(curve)):
        if curve[k] <= error:
            return max(0, BATCH * (k - (error - curve[k]) / (curve[k - 1] - curve[k])))
    return None


def main(seeds=10, batches=3):
    table = read(DATA / "si.csv")
    ranges = ",".join(f"{name}={min(float(row[name]) for row in table)}:{max(float(row[name]) for row in table)}"
                      for name in list(table[0])[:13])
    suggested, drawn = [], []
    with tempfile.TemporaryDirectory() as name:
        for seed in range(seeds):
            rows = random.Random(seed).sample(table, len(table))
            test, rest = rows[:TEST], rows[TEST:]
            errors, failures = suggested_errors(rest[:START], test, ranges, batches, seed, Path(name))
            suggested.append(errors)
            drawn.append([fit_and_score(rest[:START + round(GROWN_SHARE * BATCH * k)], test, Path(name)) for k in range(3 * batches + 1)])
            print(f"seed {seed}: suggest {errors[-1]:.3f} ({failures} gave no result), random {drawn[-1][batches]:.3f}", flush=True)
    curve = [statistics.mean(errors) for errors in zip(*drawn)]
    print("simulations  suggest  random  random simulations for the same error")
    for k in range(1, batches + 1):
        error = statistics.mean(errors[k] for errors in suggested)
        needed = runs_to_reach(error, curve)
        print(f"{k * BATCH:11}  {error:7.3f}  {curve[k]:6.3f} ", f"over {3 * batches * BATCH}" if needed is None else f"{needed:.0f}")
    return needed is not None and needed <= batches * BATCH


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

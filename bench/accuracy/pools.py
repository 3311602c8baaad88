"""Campaigns on a pool of measured recipes, by boule or by BoTorch, from the same starting rows.

A pool is a CSV file of numbers whose last column is maximised. A campaign starts from 5 random rows and adds 25, one
at a time. Its score is the share of the pool's best 5 % that it holds at the end. Times are CPU seconds on one thread,
and include fitting.

    pools.py POOL.csv.. --program build/bench/accuracy_pool_campaign --output boule.jsonl
    pools.py POOL.csv.. --output botorch.jsonl

Each campaign is appended to the output as it ends, and those that the output holds are not run again.
"""

import argparse
import csv
import importlib
import json
import math
import random
import statistics
import subprocess
import time
from pathlib import Path

START_COUNT = 5
CHOICE_COUNT = 25


def read_pool(path: Path) -> list[list[float]]:
    with path.open(newline="") as file:
        return [[float(cell) for cell in row] for row in list(csv.reader(file))[1:]]


def run_botorch(pool: list[list[float]], start: list[int], seed: int) -> tuple[list[int], float]:
    """Return the chosen rows and the CPU seconds of BoTorch's default process with log noisy expected improvement."""
    # Imported by name, so that boule's campaigns and type checking need none of these packages.
    torch, gpytorch, botorch = (importlib.import_module(name) for name in ("torch", "gpytorch", "botorch"))
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    table = torch.tensor(pool, dtype=torch.float64)
    low, high = table[:, :-1].min(0).values, table[:, :-1].max(0).values
    inputs, outputs = (table[:, :-1] - low) / (high - low), table[:, -1:]
    chosen = list(start)
    start_time = time.process_time()
    for _ in range(CHOICE_COUNT):
        model = botorch.models.SingleTaskGP(inputs[chosen], outputs[chosen])
        botorch.fit_gpytorch_mll(gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model))
        acquisition = botorch.acquisition.qLogNoisyExpectedImprovement(model, inputs[chosen])
        remaining = [index for index in range(len(pool)) if index not in chosen]
        with torch.no_grad():
            chosen.append(remaining[int(acquisition(inputs[remaining].unsqueeze(1)).argmax())])
    return chosen, time.process_time() - start_time


def run_boule(program: Path, pool_path: Path, start: list[int], seed: int) -> tuple[list[int], float]:
    """Return the chosen rows and the CPU seconds that pool_campaign.cpp prints."""
    arguments = [str(value) for value in (program, pool_path, seed, CHOICE_COUNT, *start)]
    seconds, *chosen = subprocess.run(arguments, check=True, capture_output=True, text=True).stdout.split()
    return [int(index) for index in chosen], float(seconds)


def compute_share(pool: list[list[float]], chosen: list[int]) -> float:
    best = sorted(range(len(pool)), key=lambda index: -pool[index][-1])[: math.ceil(len(pool) / 20)]
    return len(set(best) & set(chosen)) / len(best)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pools", type=Path, nargs="+")
    parser.add_argument("--program", type=Path, help="accuracy_pool_campaign; without it BoTorch chooses")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=40)
    options = parser.parse_args()
    options.output.touch()
    records = {(r["pool"], r["seed"]): r for r in map(json.loads, options.output.read_text().splitlines())}
    for seed in range(options.seeds):
        for path in options.pools:
            if (path.stem, seed) in records:
                continue
            pool = read_pool(path)
            start = random.Random(seed).sample(range(len(pool)), START_COUNT)
            chosen, seconds = (
                run_boule(options.program.resolve(), path, start, seed) if options.program else run_botorch(pool, start, seed)
            )
            share = compute_share(pool, chosen)
            record = {"pool": path.stem, "seed": seed, "share": share, "seconds": seconds, "chosen": chosen}
            records[path.stem, seed] = record
            with options.output.open("a") as file:
                print(json.dumps(record), file=file)
    for path in options.pools:
        shares = [records[path.stem, seed]["share"] for seed in range(options.seeds)]
        error = statistics.pstdev(shares) / math.sqrt(max(len(shares) - 1, 1))
        seconds = statistics.mean(records[path.stem, seed]["seconds"] for seed in range(options.seeds)) / CHOICE_COUNT
        print(f"{path.stem}: share {statistics.mean(shares):.3f} ± {error:.3f}, {1000 * seconds:.1f} ms a choice")


if __name__ == "__main__":
    main()

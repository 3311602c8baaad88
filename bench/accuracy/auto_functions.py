"""Compares two builds of the tool on test functions of 10 inputs, by RMSE and by the score of 95 % intervals.

Usage: auto_functions.py BOULE BASELINE_BOULE. Each figure is the first build's over the baseline's, as a geometric mean
over noise of 0.5 % and 5 % of the output's standard deviation. The functions are those of Surjanovic and Bingham's
Virtual Library of Simulation Experiments; one with fewer inputs gets further ones that do nothing.
"""

import csv
import io
import itertools
import math
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

Point = list[float]
Ranges = list[tuple[float, float]]
INPUT_COUNT = 10
TEST_ROW_COUNT = 1000


def evaluate_wing_weight(x: Point) -> float:
    area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint = x
    cosine = math.cos(math.radians(sweep))
    factors = [(area, 0.758), (fuel, 0.0035), (aspect / cosine**2, 0.6), (pressure, 0.006), (taper, 0.04),
               (100 * thickness / cosine, -0.3), (load * gross, 0.49)]
    return 0.036 * math.prod(math.pow(base, power) for base, power in factors) + area * paint


def evaluate_borehole(x: Point) -> float:
    radius, reach, upper, upper_head, lower, lower_head, length, conductivity = x[:8]
    log_ratio = math.log(reach / radius)
    resistance = 1 + 2 * length * upper / (log_ratio * radius**2 * conductivity) + upper / lower
    return 2 * math.pi * upper * (upper_head - lower_head) / (log_ratio * resistance)


def evaluate_piston(x: Point) -> float:
    mass, area, volume, spring, pressure, ambient, gas = x[:7]
    force = pressure * area + 19.62 * mass - spring * volume / area
    energy = pressure * volume * ambient / gas
    displaced = area / (2 * spring) * (math.sqrt(force**2 + 4 * spring * energy) - force)
    return 2 * math.pi * math.sqrt(mass / (spring + area**2 * energy / displaced**2))


def evaluate_robot_arm(x: Point) -> float:
    links = list(zip(itertools.accumulate(x[:4]), x[4:8], strict=True))
    return math.hypot(sum(size * math.cos(angle) for angle, size in links),
                      sum(size * math.sin(angle) for angle, size in links))


def evaluate_ackley(x: Point) -> float:
    ripple = math.exp(statistics.fmean(math.cos(2 * math.pi * value) for value in x))
    return 20 + math.e - ripple - 20 * math.exp(-0.2 * math.sqrt(statistics.fmean(value**2 for value in x)))


def evaluate_griewank(x: Point) -> float:
    ripple = math.prod(math.cos(value / math.sqrt(i)) for i, value in enumerate(x, 1))
    return 1 + sum(value**2 for value in x) / 4000 - ripple


def evaluate_zakharov(x: Point) -> float:
    index = sum(i * value / 2 for i, value in enumerate(x, 1))
    return sum(value**2 for value in x) + index**2 + index**4


def evaluate_dixon_price(x: Point) -> float:
    return (x[0] - 1) ** 2 + sum(i * (2 * b**2 - a) ** 2 for i, (a, b) in enumerate(itertools.pairwise(x), 2))


def evaluate_rosenbrock(x: Point) -> float:
    return sum(100 * (b - a**2) ** 2 + (a - 1) ** 2 for a, b in itertools.pairwise(x))


def evaluate_rastrigin(x: Point) -> float:
    return sum(10 + value**2 - 10 * math.cos(2 * math.pi * value) for value in x)


def evaluate_levy(x: Point) -> float:
    w = [1 + (value - 1) / 4 for value in x]
    middle = sum((value - 1) ** 2 * (1 + 10 * math.sin(math.pi * value + 1) ** 2) for value in w[:-1])
    return math.sin(math.pi * w[0]) ** 2 + middle + (w[-1] - 1) ** 2 * (1 + math.sin(2 * math.pi * w[-1]) ** 2)


def evaluate_styblinski_tang(x: Point) -> float:
    return sum(value**4 - 16 * value**2 + 5 * value for value in x) / 2


FUNCTIONS: list[tuple[Callable[[Point], float], Ranges]] = [
    (evaluate_wing_weight, [(150, 200), (220, 300), (6, 10), (-10, 10), (16, 45), (0.5, 1), (0.08, 0.18), (2.5, 6),
                            (1700, 2500), (0.025, 0.08)]),
    (evaluate_borehole, [(0.05, 0.15), (100, 5e4), (63070, 115600), (990, 1110), (63.1, 116), (700, 820),
                         (1120, 1680), (9855, 12045)]),
    (evaluate_piston, [(30, 60), (0.005, 0.02), (0.002, 0.01), (1000, 5000), (9e4, 11e4), (290, 296), (340, 360)]),
    (evaluate_robot_arm, [(0, 2 * math.pi)] * 4),
    (evaluate_ackley, [(-5, 10)] * INPUT_COUNT),
    (evaluate_griewank, [(-600, 600)] * INPUT_COUNT),
    (evaluate_zakharov, [(-5, 10)] * INPUT_COUNT),
    (evaluate_dixon_price, [(-10, 10)] * INPUT_COUNT),
    (evaluate_rosenbrock, [(-5, 10)] * INPUT_COUNT),
    (evaluate_rastrigin, [(-5.12, 5.12)] * INPUT_COUNT),
    (evaluate_levy, [(-10, 10)] * INPUT_COUNT),
    (evaluate_styblinski_tang, [(-5, 5)] * INPUT_COUNT),
]


def draw_rows(function: Callable[[Point], float], ranges: Ranges, row_count: int, noise: float) -> list[Point]:
    """The inputs, then the output. An input without a range lies in 0 .. 1."""
    generator = random.Random(f"{function.__name__} {row_count} {noise}")
    ranges = ranges + [(0, 1)] * (INPUT_COUNT - len(ranges))
    points = [[generator.uniform(*bounds) for bounds in ranges] for _ in range(row_count)]
    values = [function(point) for point in points]
    deviation = noise * statistics.pstdev(values)
    return [[*point, generator.gauss(value, deviation)] for point, value in zip(points, values, strict=True)]


def score_tool(tool: str, training_rows: list[Point], test_rows: list[Point]) -> tuple[float, float, float]:
    """The RMSE, the interval score and the coverage."""
    names = [f"x{j}" for j in range(INPUT_COUNT)]
    with tempfile.TemporaryDirectory() as directory:
        tables = [("train.csv", [*names, "y"], training_rows), ("test.csv", names, [row[:-1] for row in test_rows])]
        for name, header, rows in tables:
            with Path(directory, name).open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows([header, *rows])
        for arguments in ("fit --target train.csv --outputs y --out m.json", "predict m.json test.csv --interval 0.95"):
            output = subprocess.run([Path(tool).resolve(), *arguments.split()], cwd=directory, check=True,
                                    capture_output=True, encoding="utf-8").stdout
    squares, scores, hits = [], [], []
    for row, predicted in zip(test_rows, csv.DictReader(io.StringIO(output)), strict=True):
        value, low, high = (float(predicted[name]) for name in ("y", "y_low", "y_high"))
        miss = max(low - row[-1], row[-1] - high, 0)
        squares.append((value - row[-1]) ** 2)
        scores.append(high - low + 40 * miss)
        hits.append(miss == 0)
    return math.sqrt(statistics.fmean(squares)), statistics.fmean(scores), statistics.fmean(hits)


def print_ratios(label: str, ratios: list[tuple[float, float, float]]) -> None:
    errors, scores, coverages = zip(*ratios, strict=True)
    print(f"{label}: RMSE {statistics.geometric_mean(errors):.2f}, interval score "
          f"{statistics.geometric_mean(scores):.2f}, coverage {statistics.fmean(coverages):.3f}", flush=True)


def main() -> None:
    tool, baseline = sys.argv[1:]
    for row_count in (100, 400):
        ratios = []
        for function, ranges in FUNCTIONS:
            for noise in (0.005, 0.05):
                rows = draw_rows(function, ranges, row_count + TEST_ROW_COUNT, noise)
                new, old = (score_tool(path, rows[:row_count], rows[row_count:]) for path in (tool, baseline))
                ratios.append((new[0] / old[0], new[1] / old[1], new[2]))
            print_ratios(f"{function.__name__.removeprefix('evaluate_')}, {row_count} rows", ratios[-2:])
        print_ratios(f"all, {row_count} rows", ratios)


if __name__ == "__main__":
    main()

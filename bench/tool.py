"""Times the tool's commands from start to exit on synthetic tables, and prints Google Benchmark's JSON.

Where a backend can do the same work behind the same command, it is the peer.
Usage: tool.py BOULE REGEX. The expression picks cases by name.
"""

import json
import math
import os
import random
import re
import subprocess
import sys
import tempfile
import time


def write_table(path, rows, seed):
    """Friedman's first function of 15 inputs, with noise."""
    draw = random.Random(seed)
    with open(path, "w", encoding="utf-8") as file:
        print(*(f"x{j}" for j in range(1, 16)), "y", sep=",", file=file)
        for _ in range(rows):
            x = [draw.random() for _ in range(15)]
            y = 10 * math.sin(math.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4] + draw.gauss(0, 1)
            print(*(f"{value:.6g}" for value in (*x, y)), sep=",", file=file)


def timed(name, command):
    """The fastest of the runs that fit in a second."""
    runs = []
    while sum(seconds for seconds, _ in runs) < 1:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            sys.exit("failed: " + " ".join(command))
        runs.append((time.perf_counter() - start, usage.ru_maxrss / 1024))
    return {"name": name, "real_time": min(runs)[0], "time_unit": "s", "peak_mb": min(runs)[1]}


def table_cases(rows):
    """Yields a name, and the commands of which the last is timed."""
    write_table(f"{rows}.csv", rows, rows)
    yield f"tool-inspect/{rows}x15/boule", f"inspect {rows}.csv"
    yield f"tool-shift/{rows}+342x15/boule", f"shift --source {rows}.csv --target 342.csv"
    pairs = [("depthwise", "xgboost"), ("leafwise", "lightgbm")] + ([("svr", "libsvm")] if rows < 1000 else [])
    for own, peer in pairs:
        for who, model in (("boule", own), (peer, peer)):
            fit = f"fit --target {rows}.csv --outputs y --model {model} --strategy none --threads 1 --out model.json"
            yield f"tool-fit-{own}/{rows}x15/{who}", f"{fit} --trials 0"
            yield f"tool-predict-{own}/{rows}x15/{who}", f"{fit} --trials 0", f"predict model.json {rows}.csv"


def crystal_cases():
    auto = "fit --source data/si.csv --target data/ge.csv --outputs deflection,v_over_g --out ge.json"
    yield "tool-fit-auto/342+120x15,2-outputs,2-threads/boule", auto
    yield "tool-optimize/3-recipes,2-threads/boule", auto, "optimize ge.json --target deflection=0"
    yield "tool-suggest/10-runs,2-threads/boule", auto, "suggest ge.json"
    yield "tool-simulate-furnace/10-cases,2-threads/boule", "simulate furnace --material gaas --cases 10 --overwrite --out f.csv"
    lots = "simulate tail --lots 8 --out lots"
    sensor = "sensor fit " + " ".join(f"lots/lot_{lot}.csv" for lot in range(1, 9)) + " --output diameter --out sensor.json"
    yield "tool-sensor-fit/8-lots,2-threads/boule", lots, sensor
    yield "tool-sensor-predict/1-lot/boule", lots, sensor, "sensor predict sensor.json lots/lot_1.csv"
    yield "tool-sensor-replay/1-lot/boule", lots, sensor, "sensor run sensor.json --replay lots/lot_1.csv"


def main():
    tool, wanted = os.path.abspath(sys.argv[1]), sys.argv[2]
    data = os.path.abspath(os.path.join(os.path.dirname(__file__), "../examples/data"))
    results = []
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.symlink(data, "data")
        for name, *lines in (*table_cases(342), *table_cases(100_000), *crystal_cases()):
            if re.search(wanted, name):
                *before, command = ([tool, *line.split()] for line in lines)
                for step in before:
                    subprocess.run(step, check=True, capture_output=True)
                results.append(timed(name, command))
    json.dump({"benchmarks": results}, sys.stdout)


if __name__ == "__main__":
    main()

"""The test error of the exported default Si-to-Ge model against the full model's, on new simulated germanium cases.

Usage: export_loss.py BOULE WORK_DIRECTORY [EXPORT_OPTION..]. The model and the cases are kept there for the next run.
"""

import csv
import ctypes
import json
import math
import subprocess
import sys
from pathlib import Path
from statistics import fmean

DATA = Path(__file__).resolve().parents[2] / "examples" / "data"


def main() -> None:
    tool, directory, options = str(Path(sys.argv[1]).resolve()), Path(sys.argv[2]).resolve(), sys.argv[3:]
    directory.mkdir(parents=True, exist_ok=True)

    def run_command(*arguments: object) -> str:
        return subprocess.run(list(map(str, arguments)), cwd=directory, stdout=subprocess.PIPE, text=True, check=True).stdout

    if not (directory / "ge.json").exists():
        run_command(tool, "fit", "--target", DATA / "ge.csv", "--source", DATA / "si.csv", "--outputs", "deflection", "--out", "ge.json")
    if not (directory / "fresh.csv").exists():
        run_command(tool, "simulate", "furnace", "--material", "ge", "--cases", 400, "--seed", 77, "--out", "fresh.csv")
    summary = json.loads(run_command(tool, "export", "ge.json", "--name", "puller", "--out", "puller", "--json", *options))
    run_command("g++", "-O2", "-fno-exceptions", "-fno-rtti", "-ffreestanding", "-fPIC", "-c", "puller/puller.cpp")
    run_command("gcc", "-shared", "puller.o", "-lm", "-o", "puller.so")
    library = ctypes.CDLL(str(directory / "puller.so"))
    real = ctypes.c_float if summary["precision"] == "single" else ctypes.c_double

    with open(directory / "fresh.csv", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    predictions = json.loads(run_command(tool, "predict", "ge.json", "fresh.csv", "--interval", summary["coverage"], "--json"))
    full = [[row[f"deflection{suffix}"] for suffix in ("", "_low", "_high")] for row in predictions["predictions"]]
    exported = []
    for row in rows:
        results = [real(), real(), real()]
        inputs = (real * len(summary["inputs"]))(*(float(row[name]) for name in summary["inputs"]))
        library.puller_predict(inputs, *map(ctypes.byref, results))
        exported.append([result.value for result in results])

    truths = [float(row["deflection"]) for row in rows]
    print(f"{len(rows)} cases; object file of {run_command('size', 'puller.o').split()[9]} bytes")
    for name, estimates in (("full", full), ("exported", exported)):
        pairs = list(zip(truths, estimates, strict=True))
        rmse = math.sqrt(fmean((truth - value) ** 2 for truth, (value, _, _) in pairs))
        coverage = fmean(low <= truth <= high for truth, (_, low, high) in pairs)
        print(f"{name}: RMSE {rmse:.3f}, coverage {coverage:.3f}, mean width {fmean(high - low for _, low, high in estimates):.2f}")
    loss = math.sqrt(fmean((first[0] - second[0]) ** 2 for first, second in zip(full, exported, strict=True)))
    print(f"loss: {loss:.3f} on these cases, {summary['results'][0]['loss_rmse']:.3f} reported")


if __name__ == "__main__":
    main()

"""Calibrates the built-in furnace to simulated furnaces that differ from it in ways that it is not told.

Usage: BOULE=TOOL hidden_furnaces.py DIRECTORY SEED.. Each seed draws one furnace, and the directory caches its runs.
Errors are on test runs that nothing was fitted to. The paper's best pair is the one with the least test error, which
flatters it.
"""

import json
import math
import os
import random
import subprocess
import sys
from csv import DictReader, DictWriter
from pathlib import Path
from typing import Any

TOOL = os.environ.get("BOULE", "boule")
DATA = Path(__file__).resolve().parents[2] / "examples" / "data"
OUTPUTS = ("deflection", "v_over_g")
TEST_COUNT = 40
PAIR_RUN_COUNT = 108
MODELS = ("leafwise", "depthwise", "mlp")
STRATEGIES = ("none", "warm-start", "merged", "hyperparameters")

Row = dict[str, Any]


def run_tool(*arguments: object) -> Any:
    result = subprocess.run([TOOL, *map(str, arguments), "--json"], capture_output=True, text=True, check=False)
    if result.returncode != 0 and "cannot be built" not in result.stderr:
        raise RuntimeError(result.stderr)
    return json.loads(result.stdout or "{}")


def read_rows(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return list(DictReader(file))


def write_rows(path: Path, rows: list[Row]) -> Path:
    with path.open("w", newline="") as file:
        writer = DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def hide_differences(zone: Row, generator: random.Random) -> list[str]:
    """Changes `zone`, and returns further settings. No parameter of the calibration expresses the rounded crucible, the
    sloping shield, the shaft, the support's wall, the headroom, or the changed trends with temperature."""
    uniform = generator.uniform
    parts = {part["name"]: part for part in zone["parts"]}
    felt = zone["materials"]["felt"]
    felt["conductivity"] = {"radial": felt["conductivity"],
                            "axial": [[kelvin, value * ratio] for ratio in [uniform(1, 3)] for kelvin, value in felt["conductivity"]]}
    zone["growth"].update(crystal_heat_transfer=uniform(0, 12), melt_heat_transfer=uniform(0, 6))
    corner = f"min({uniform(0.15, 0.4)} * bore, 0.9 * rim)"
    parts["crucible"]["polygon"][4:5] = [["bore", corner], {"to": [f"bore - {corner}", 0], "radius": f"-{corner}"}]
    rise = f" + {uniform(0, 0.3)} * (bore - crystal_radius)"
    for index in (0, 5):  # the shield's plate slopes up towards the crystal
        parts["shield"]["polygon"][index][1] += rise
    parameters = zone["parameters"]
    parameters["side_heater_height"] = f"{uniform(0.8, 1.25)} * ({parameters['side_heater_height']})"
    parameters.update(crucible_wall=uniform(4, 8), shield_thickness=uniform(4, 12), support_wall=uniform(8, 12),
                      insulation_thickness=uniform(35, 70), headroom=uniform(80, 300))
    factors = {"solid_conductivity_w_m_k": 0.12, "melt_conductivity_w_m_k": 0.2, "solid_emissivity": 0.15, "melt_emissivity": 0.2,
               "latent_heat_j_kg": 0.05, "buoyant_reynolds": 0.35, "crystal_reynolds": 0.35, "crucible_reynolds": 0.35,
               "felt.conductivity_factor": 0.25, "crucible.conductivity_factor": 0.25, "bottom heater.power_factor": 0.1}
    nominal = {"solid_conductivity_w_m_k": 17, "melt_conductivity_w_m_k": 39, "solid_emissivity": 0.55, "melt_emissivity": 0.2,
               "latent_heat_j_kg": 508.5e3, "buoyant_reynolds": 100, "crystal_reynolds": 400, "crucible_reynolds": 1000}
    values = [f"{name}={nominal.get(name, 1) * generator.lognormvariate(0, deviation)}" for name, deviation in factors.items()]
    zone["growth"]["conductivity_trend"] = [[300, uniform(35, 80)], [800, uniform(17, 25)], [1211.4, 17]]
    zone["materials"]["graphite"]["emissivity"] = [[600, uniform(0.5, 0.9)], [1400, uniform(0.6, 0.9)]]
    top, bottom, radius = "lift - crucible_wall - support_wall", "-bottom_heater_depth_mm", uniform(2, 5)
    zone["parts"].append({"name": "shaft", "material": "graphite", "polygon": [[0, bottom], [radius, bottom], [radius, top], [0, top]]})
    return values


def draw_recipes(generator: random.Random) -> list[Row]:
    """Independent recipes over the ranges of ge.csv, within the proportions that the paper's furnace allows."""
    known = read_rows(DATA / "ge.csv")
    ranges = {name: [extreme(float(row[name]) for row in known) for extreme in (min, max)] for name in list(known[0])[:15]}
    recipes: list[Row] = []
    while len(recipes) < 1.4 * (TEST_COUNT + PAIR_RUN_COUNT):  # about a fifth do not grow
        recipe = {name: float(f"{generator.uniform(*ends):.4g}") for name, ends in ranges.items()}
        charge, fraction, crucible, crystal, _, _, heater_depth, *_ = recipe.values()
        bore, radius = 12.7 * crucible, 12.7 * crystal
        full_depth = 1e9 * charge / (5534 * math.pi * bore**2)
        length = 1e9 * charge * fraction / (5370 * math.pi * radius**2)
        if (radius <= min(0.75 * bore, bore - 15) and full_depth <= 2.5 * bore and max(20, radius / 2) <= length <= 2000
                and max(15, 0.4 * radius) <= full_depth * (1 - fraction) <= heater_depth - 22):
            recipes.append(recipe)
    return recipes


def simulate_runs(directory: Path, seed: int) -> list[Row]:
    """Germanium runs over the paper's ranges, with noise of 0.3 mm, 2 % in v/G and 1.5 % in power."""
    cached = directory / f"runs_{seed}.csv"
    if cached.exists():
        return read_rows(cached)
    generator = random.Random(seed)
    zone_path = directory / f"zone_{seed}.json"
    run_tool("simulate", "furnace", "--material", "ge", "--write-hot-zone", zone_path, "--overwrite")
    zone = json.loads(zone_path.read_text())
    values = hide_differences(zone, generator)
    zone_path.write_text(json.dumps(zone))
    recipes = draw_recipes(generator)
    names = list(recipes[0])
    solved = directory / f"solved_{seed}.csv"
    run_tool("simulate", "furnace", "--hot-zone", zone_path, "--from", write_rows(directory / "recipes.csv", recipes),
             "--set", ",".join(values), "--out", solved, "--overwrite")
    runs = []
    for row in read_rows(solved):
        if row["status"] == "grown":
            meter = generator.gauss(1, 0.015)
            runs.append({name: row[name] for name in names[:13]}
                        | {names[13]: meter * float(row["power_kw.side heater"]), names[14]: meter * float(row["power_kw.bottom heater"]),
                           "deflection": float(row["deflection"]) + generator.gauss(0, 0.3),
                           "v_over_g": float(row["v_over_g"]) * generator.gauss(1, 0.02)})
    return read_rows(write_rows(cached, runs))


def compute_rmse(predictions: list[Row], truth: list[Row], output: str) -> float:
    errors = [float(row[output]) - float(true[output]) for row, true in zip(predictions, truth, strict=True) if row.get(output)]
    return math.sqrt(sum(error * error for error in errors) / len(errors))


def score_pairs(directory: Path, seed: int, runs: list[Row], test_path: Path) -> dict[str, float]:
    cached = directory / f"pairs_{seed}.json"
    if not cached.exists():
        best = dict.fromkeys(OUTPUTS, math.inf)
        target = write_rows(directory / "target.csv", runs[TEST_COUNT:][:PAIR_RUN_COUNT])
        for model in MODELS:
            for strategy in STRATEGIES:
                run_tool("fit", "--target", target, "--source", DATA / "si.csv", "--outputs", ",".join(OUTPUTS), "--model", model,
                         "--strategy", strategy, "--trials", 20, "--folds", 0, "--out", directory / "pair.json")
                predictions = run_tool("predict", directory / "pair.json", test_path)["predictions"]
                best = {output: min(best[output], compute_rmse(predictions, runs[:TEST_COUNT], output)) for output in OUTPUTS}
        cached.write_text(json.dumps(best))
    return dict(json.loads(cached.read_text()))


def score_furnace(directory: Path, seed: int) -> None:
    runs = simulate_runs(directory, seed)
    test = runs[:TEST_COUNT]
    test_path = write_rows(directory / "test.csv", test)
    pairs = score_pairs(directory, seed, runs, test_path)
    nominal_path = directory / f"nominal_{seed}.csv"
    if not nominal_path.exists():
        run_tool("simulate", "furnace", "--material", "ge", "--write-hot-zone", directory / "nominal.json")
        run_tool("simulate", "furnace", "--hot-zone", directory / "nominal.json", "--from", test_path, "--set", "phase_margin_k=1000",
                 "--out", nominal_path)
    for run_count in (8, 30):
        target = write_rows(directory / "target.csv", runs[TEST_COUNT:][:run_count])
        fitted = run_tool("fit", "--target", target, "--outputs", ",".join(OUTPUTS), "--material", "ge", "--simulator", "built-in",
                          "--out", directory / "model.json")
        predictions = run_tool("predict", directory / "model.json", test_path, "--interval", 0.9)["predictions"]
        for output, result in zip(OUTPUTS, fitted["results"], strict=True):
            rmse = compute_rmse(predictions, test, output)
            covered = sum(row[f"{output}_low"] <= float(true[output]) <= row[f"{output}_high"] for row, true in zip(predictions, test, strict=True))
            print(f"seed {seed}, {run_count:2} runs, {output:10}: RMSE {rmse:.3g}, stated {result['test_rmse']:.3g}, "
                  f"{rmse / pairs[output]:.2f} of the best pair, {rmse / compute_rmse(read_rows(nominal_path), test, output):.2f} of the "
                  f"uncalibrated solver, {covered} of {len(test)} covered, fitted in {fitted['fit_seconds']:.0f} s", flush=True)


if __name__ == "__main__":
    for argument in sys.argv[2:]:
        score_furnace(Path(sys.argv[1]), int(argument))

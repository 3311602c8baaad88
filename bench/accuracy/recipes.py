"""Solves recipes from `boule optimize` again with the furnace model.

Usage: BOULE=path/to/boule recipes.py [TRIALS = 40] [SEED = 1]

The materials take turns, each with the model that `boule fit` gives by default, Si being the source of the others. A
trial fixes charge, crucible and crystal to those of a random row, and draws a deflection to hit and a band of 15 % to
either side for v/G from the middle half of the table's values. It succeeds if the recipe grows a crystal, and the
deflection and v/G both come out inside their 90 % intervals. Requests that optimize declines are counted apart.
"""

import random
import statistics
import sys
import tempfile
from pathlib import Path

from furnace_tool import DATA, OUTPUTS, boule, read, simulate, write

MATERIALS = ("si", "ge", "gaas")


def request(rows, draw):
    """The deflection to hit, and the options that ask for it."""
    deflection, ratio = (draw.uniform(*statistics.quantiles([float(row[y]) for row in rows])[::2]) for y in OUTPUTS)
    hardware = [f"{name}={value}" for name, value in list(draw.choice(rows).items())[:4]]
    return deflection, ["--target", f"deflection={deflection}", "--limit", f"v_over_g={0.85 * ratio}:{1.15 * ratio}",
                        "--fix", ",".join(hardware)]


def main(trials=40, seed=1):
    draw = random.Random(seed)
    met = declined = 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for material in MATERIALS:
            source = () if material == "si" else ("--source", DATA / "si.csv")
            boule("fit", "--target", DATA / f"{material}.csv", *source, "--outputs", ",".join(OUTPUTS), "--out", folder / material)
        for trial in range(trials):
            material = MATERIALS[trial % len(MATERIALS)]
            while True:
                target, options = request(read(DATA / f"{material}.csv"), draw)
                recipes = boule("optimize", folder / material, *options, "--count", 1, "--seed", trial, check=False)
                if recipes and float(recipes[0]["deflection_low"]) <= target <= float(recipes[0]["deflection_high"]):
                    break
                declined += 1
                if declined > 5 * trials:
                    sys.exit("optimize declines nearly every request")
            grown, failed = simulate(material, folder, "--from", write(folder / "recipe.csv", recipes))
            spans = [(y, float(recipes[0][y + "_low"]), float(recipes[0][y + "_high"])) for y in OUTPUTS]
            success = bool(grown) and all(low <= float(grown[0][y]) <= high for y, low, high in spans)
            met += success
            result = [f"{y} {float(grown[0][y]):9.3g} in [{low:9.3g}, {high:9.3g}]" for y, low, high in spans if grown]
            print(f"{material:5} target {target:6.2f}", *(result or [failed[0]["reason"]]), "" if success else "MISS", flush=True)
    print(f"{met} of {trials} recipes met their targets within their intervals; {declined} requests were declined")
    return met < 0.75 * trials


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

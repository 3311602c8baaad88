"""What the checks of optimize and suggest share: the tool, named by BOULE, and the simulated tables."""

import csv
import io
import os
import subprocess
from pathlib import Path

TOOL = os.environ.get("BOULE", "boule")
DATA = Path(__file__).resolve().parents[2] / "examples" / "data"
OUTPUTS = ("deflection", "v_over_g")


def boule(*arguments, check=True):
    """The rows that a command prints."""
    done = subprocess.run([TOOL, *map(str, arguments)], capture_output=True, text=True)
    if check and done.returncode != 0:
        raise RuntimeError(done.stderr)
    return list(csv.DictReader(io.StringIO(done.stdout)))


def read(path):
    return list(csv.DictReader(io.StringIO(path.read_text()))) if path.exists() else []


def write(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def simulate(material, folder, *cases):
    """The cases that grew, and those that did not."""
    out, failed = folder / "solved.csv", folder / "solved.failed.csv"
    out.unlink(missing_ok=True)
    failed.unlink(missing_ok=True)
    boule("simulate", "furnace", "--material", material, *cases, "--out", out, check=False)
    return read(out), read(failed)

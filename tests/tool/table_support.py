"""Small generated tables, and a way to run the tool on them."""

import csv
import io
import json
import math
import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path

TOOL = Path(os.environ["BOULE"]).resolve()
DATA = Path(os.environ.get("BOULE_TEST_DATA", "absent")).resolve()
needs_data = unittest.skipUnless(DATA.is_dir(), "the public data is not here")
QUICK = ("--model", "depthwise", "--strategy", "none", "--trials", 0)


def made_rows(count, seed, scale=1.0):
    """Rows whose y is a smooth function of speed and power; gap does not matter."""
    draw = random.Random(seed)
    rows = []
    for i in range(count):
        speed, power, gap = (round(draw.random(), 4) for _ in range(3))
        y = scale * (3 * speed + math.sin(3 * power) + draw.gauss(0, 0.05))
        rows.append({"run": f"r{seed}-{i}", "speed": speed, "power": round(power * scale, 4), "gap": gap, "y": round(y, 4)})
    return rows


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


class ToolCase(unittest.TestCase):
    """Runs in a folder of its own that holds source.csv, target.csv and new.csv."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.write("source.csv", made_rows(80, 1, scale=10))
        self.write("target.csv", made_rows(40, 2))
        self.write("new.csv", made_rows(200, 3))

    def write(self, name, rows):
        with open(self.folder / name, "w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, rows[0].keys())
            writer.writeheader()
            writer.writerows(rows)

    def call(self, *arguments, status=0, **options):
        done = subprocess.run([TOOL, *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=900,
                              cwd=self.folder, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def result(self, *arguments):
        return json.loads(self.call(*arguments, "--json").stdout)

    def fit(self, *arguments, target="target.csv", outputs="y"):
        return self.result("fit", "--target", target, "--outputs", outputs, "--out", "model.json", *arguments)

    def predict(self, *arguments, table="new.csv"):
        return rows_of(self.call("predict", "model.json", table, *arguments).stdout)

    def assert_refused(self, status, words, *arguments):
        """The last line on standard error holds all the words."""
        line = self.call(*arguments, status=status).stderr.splitlines()[-1]
        for word in words:
            self.assertIn(word, line)

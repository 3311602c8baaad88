"""sensor fit with --source and --update."""

import json
import tempfile
import unittest
from pathlib import Path

from test_sensor import output, rmse, rows_of, run, write


class SensorTransfer(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.directory = Path(scratch.name)
        output("simulate", "tail", "--lots", 8, "--period", 20, "--seed", 5, "--out", cls.directory / "lots")
        cls.lots = sorted((cls.directory / "lots").iterdir())
        cls.source = cls.directory / "source"
        for path in cls.lots[1:5]:
            write(cls.source / path.name, [convert_row(row) for row in rows_of(path.read_text())])
        cls.first, cls.first_result = cls.fit("first", cls.lots[0], "--output", "diameter", "--keep-lots")
        cls.first_error = cls.measure_error(cls.first)

    @classmethod
    def fit(cls, name, *arguments):
        path = cls.directory / f"{name}.json"
        return path, json.loads(output("sensor", "fit", *arguments, "--set", "rows=400", "--out", path, "--json"))

    @classmethod
    def measure_error(cls, sensor):
        errors = [
            rmse(rows_of(path.read_text()), rows_of(output("sensor", "predict", sensor, path))) for path in cls.lots[5:]
        ]
        return sum(errors) / len(errors)

    def assert_refused(self, message, *arguments):
        result = run("sensor", "fit", *arguments, "--out", self.directory / "refused.json")
        self.assertNotEqual(result.returncode, 0)
        self.assertIn(message, result.stderr)

    def test_directory_with_other_names_and_units_lowers_the_error(self):
        arguments = (self.lots[0], "--output", "diameter", "--source", self.source)
        self.assert_refused("--source-output", *arguments)
        sensor, result = self.fit("directory", *arguments, "--source-output", "dia")
        self.assertEqual(result["pooled_source_lots"] + result["transferred_source_lots"], 4)
        self.assertLess(self.measure_error(sensor), 0.8 * self.first_error)

    def test_each_strategy_gives_a_sensor_that_loads(self):
        sources = [item for path in self.lots[1:4] for item in ("--source", path)]
        for strategy in ("merged", "residual", "source-input"):
            sensor, result = self.fit(strategy, self.lots[0], "--output", "diameter", "--strategy", strategy, *sources)
            self.assertEqual(result["pooled_source_lots"], 0)
            self.assertLess(self.measure_error(sensor), 2 * self.first_error, strategy)

    def test_update_needs_no_earlier_lots_and_lowers_the_error(self):
        second, _ = self.fit("second", self.lots[1], "--update", self.first, "--keep-lots")
        updated, result = self.fit("updated", *self.lots[1:4], "--update", second, "--keep-lots")
        self.assertEqual(result["lots"], 4)
        self.assertIn("Skipped 1 lot", " ".join(result["notes"]))
        refitted, _ = self.fit("refitted", *self.lots[:4], "--output", "diameter")
        self.assertAlmostEqual(self.measure_error(updated) / self.measure_error(refitted), 1, delta=0.05)
        self.assertLess(self.measure_error(updated), 0.7 * self.first_error)

        sensor, _ = self.fit("from_sensor", self.lots[4], "--output", "diameter", "--source", updated)
        self.assertLess(self.measure_error(sensor), 0.8 * self.first_error)

    def test_file_holds_lots_only_on_request(self):
        self.assertIn("training_set", json.loads(self.first.read_text())["contents"])
        bare, _ = self.fit("bare", self.lots[1], "--update", self.first)
        self.assertNotIn("training_set", json.loads(bare.read_text())["contents"])
        bare, _ = self.fit("bare", self.lots[0], "--output", "diameter")
        self.assertNotIn("training_set", json.loads(bare.read_text())["contents"])
        remedies = "Name all the lots again in place of this file, or fit it again with --keep-lots"
        self.assert_refused(remedies, self.lots[1], "--update", bare)
        self.assert_refused(remedies, self.lots[1], "--output", "diameter", "--source", bare)

    def test_update_in_place_keeps_the_lots(self):
        sensor, _ = self.fit("in_place", self.lots[0], "--output", "diameter", "--keep-lots")
        self.fit("in_place", self.lots[1], "--update", sensor)
        self.assertEqual(self.fit("in_place", self.lots[2], "--update", sensor)[1]["lots"], 3)

    def test_misuse_is_refused(self):
        self.assert_refused("no added lot is new", self.lots[0], "--update", self.first)
        self.assert_refused("--period cannot be used", self.lots[1], "--update", self.first, "--period", 5)
        self.assert_refused("--output is required", self.lots[1])
        self.assert_refused("needs --source", self.lots[1], "--output", "diameter", "--strategy", "merged")
        self.assert_refused("must be auto", self.lots[1], "--update", self.first, "--source", self.lots[2],
                            "--model", "mass")


def convert_row(row):
    """A row of another furnace's log: Fahrenheit, kilograms and other column names."""
    return {
        "time": row["time"],
        "heater": 1.8 * float(row["temperature"]) + 32,
        "pull_speed": row["pull_speed"],
        "length": row["length"],
        "weight_increment": float(row["mass_increment"]) / 1000,
        "dia": row["diameter"],
    }

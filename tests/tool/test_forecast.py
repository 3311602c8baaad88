"""sensor predict --ahead and --plan."""

import math
import tempfile
import unittest
from pathlib import Path

from test_sensor import output, rows_of, run, write

PERIOD = 20
AHEAD_ROWS = 30
VERSION_1_SENSOR = Path(__file__).resolve().parents[1] / "io/version_1/sensors/svr.json"


class Forecast(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.directory = Path(scratch.name)
        output("simulate", "tail", "--lots", 5, "--period", PERIOD, "--out", cls.directory / "lots")
        *training_lots, cls.lot = sorted((cls.directory / "lots").iterdir())
        cls.model = cls.directory / "sensor.json"
        output("sensor", "fit", *training_lots, "--output", "diameter", "--out", cls.model)
        cls.truth = rows_of(cls.lot.read_text())
        cls.forecasts = cls.predict(cls.lot)

    @classmethod
    def predict(cls, lot, *options):
        return rows_of(output("sensor", "predict", cls.model, lot, "--ahead", PERIOD * AHEAD_ROWS, *options))

    def write_rows(self, name, rows):
        return write(self.directory / name, rows)

    def score(self, forecasts):
        """Returns the RMSE and the intervals' coverage."""
        pairs = [(row, float(later["diameter"])) for row, later in zip(forecasts, self.truth[AHEAD_ROWS:], strict=False)
                 if row["diameter_ahead"]]
        self.assertGreater(len(pairs), 0.85 * len(self.truth))
        square_sum = sum((float(row["diameter_ahead"]) - expected) ** 2 for row, expected in pairs)
        hit_count = sum(float(row["diameter_ahead_low"]) <= expected <= float(row["diameter_ahead_high"])
                        for row, expected in pairs)
        return math.sqrt(square_sum / len(pairs)), hit_count / len(pairs)

    def assert_refused(self, message, *arguments):
        result = run("sensor", "predict", *arguments)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn(message, result.stderr)

    def test_forecast_is_accurate_and_covers(self):
        self.assertEqual(list(self.forecasts[0])[:5],
                         ["time", "diameter", "diameter_ahead", "diameter_ahead_low", "diameter_ahead_high"])
        rmse, coverage = self.score(self.forecasts)
        self.assertLess(rmse, 1.4)  # the diameter falls by about 10 mm in that time
        self.assertGreater(coverage, 0.85)
        narrow_forecasts = self.predict(self.lot, "--interval", 0.3)
        self.assertLess(self.score(narrow_forecasts)[1], coverage - 0.2)
        widths = [sum(float(row["diameter_ahead_high"]) - float(row["diameter_ahead_low"])
                      for row in rows if row["diameter_ahead"]) for rows in (narrow_forecasts, self.forecasts)]
        self.assertLess(widths[0], 0.4 * widths[1])

    def test_no_later_row_and_no_true_value_is_read(self):
        rows = [{name: value for name, value in row.items() if name != "diameter"} for row in self.truth[:401]]
        self.assertEqual(self.predict(self.write_rows("truncated.csv", rows)), self.forecasts[:401])

    def test_plan_improves_the_forecast_despite_an_offset_and_other_units(self):
        plan = [{"time (min)": float(row["time"]) / 60, "temperature": float(row["temperature"]) + 7,
                 "pull_speed": row["pull_speed"], "comment": "x"} for row in self.truth]
        planned = self.predict(self.lot, "--plan", self.write_rows("plan.csv", plan))
        self.assertLess(self.score(planned)[0], self.score(self.forecasts)[0])

    def test_each_lot_has_its_own_plan(self):
        rows = [{"lot": name} | row for name in "ab" for row in self.truth[:400]]
        last = self.truth[399]
        plan = [{"lot": name, "time": float(last["time"]) + PERIOD, "pull_speed": float(last["pull_speed"]) + change}
                for name, change in (("b", 0.05), ("a", -0.05))]
        forecasts = self.predict(self.write_rows("two.csv", rows), "--plan", self.write_rows("two_plans.csv", plan))
        self.assertGreater(float(forecasts[399]["diameter_ahead"]), float(forecasts[799]["diameter_ahead"]) + 1)

    def test_bad_requests_are_refused(self):
        self.assert_refused("it must be 0 to", self.model, self.lot, "--ahead", 1e6)
        self.assert_refused("--ahead is -1", self.model, self.lot, "--ahead", -1)
        self.assert_refused("--plan needs --ahead", self.model, self.lot, "--plan", self.lot)
        self.assert_refused("fit it again", VERSION_1_SENSOR, self.lot, "--ahead", 60)
        for message, rows in (("needs a column for one of", [{"time": 0, "valve": 1}]),
                              ("has no clock", [{"pull_speed": 0.6}]),
                              ("goes back", [{"time": 9, "pull_speed": 0.6}, {"time": 5, "pull_speed": 0.7}]),
                              ("on the log's clock", [{"time": 1.8e9, "pull_speed": 0.6}])):
            self.assert_refused(message, self.model, self.lot, "--ahead", 60, "--plan", self.write_rows("bad.csv", rows))

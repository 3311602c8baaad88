"""Tares, false readings and rates in a weighing signal, on a cylinder of known diameter."""

import math
import random

from table_support import ToolCase, rows_of

GRAMS_A_MM = 2330e-6 * math.pi * 50**2  # silicon, 100 mm across


def cylinder():
    draw = random.Random(1)
    return [{"time": 60 * i, "length": i, "weight": 5000 + GRAMS_A_MM * i + draw.gauss(0, 0.2)} for i in range(300)]


class WeightFaults(ToolCase):
    def assert_cylinder(self, rows):
        self.write("lot.csv", rows)
        for row in rows_of(self.call("diameter", "lot.csv", "--material", "si").stdout)[20:-20]:
            self.assertAlmostEqual(float(row["diameter"]), 100, delta=2)

    def test_a_false_reading(self):
        rows = cylinder()
        rows[150]["weight"] = 0
        self.assert_cylinder(rows)

    def test_a_tare(self):
        self.assert_cylinder([{**row, "weight": row["weight"] - (7000 if row["length"] > 150 else 0)} for row in cylinder()])

    def test_a_rate_needs_its_unit(self):
        self.assert_cylinder([{"time": 30 * i, "length": i, "weight_rate (g/min)": 2 * GRAMS_A_MM} for i in range(300)])
        self.write("bare.csv", [{"time": i, "length": i, "weight_rate": 5} for i in range(30)])
        self.assert_refused(1, ["unit"], "diameter", "bare.csv", "--material", "si")

    def test_a_sensor_bridges_a_false_total(self):
        lots = []
        for seed in range(3):
            weight, rows = 5000, []
            for i in range(600):
                diameter = 100 + 30 * math.sin(i / 50 + 2 * seed)
                weight += GRAMS_A_MM * (diameter / 100) ** 2
                rows.append({"time": 60 * i, "length": i / 2, "weight": weight, "diameter": diameter})
            lots.append(rows)
        self.write("clean.csv", lots[2])
        lots[2][300]["weight"] = 0
        for k, rows in enumerate(lots):
            self.write(f"lot{k}.csv", rows)
        self.call("sensor", "fit", "lot0.csv", "lot1.csv", "--output", "diameter", "--out", "sensor.json")
        estimates = rows_of(self.call("sensor", "predict", "sensor.json", "lot2.csv").stdout)
        self.assertEqual(estimates[300]["status"], "held")
        self.assertAlmostEqual(float(estimates[400]["diameter"]), lots[2][400]["diameter"], delta=5)

        self.call("sensor", "fit", "lot0.csv", "lot1.csv", "--output", "diameter", "--inputs", "weight", "--out", "level.json")
        estimates = rows_of(self.call("sensor", "predict", "level.json", "lot2.csv").stdout)
        self.assertEqual(estimates[299]["status"], "good")
        self.assertNotEqual(estimates[300]["status"], "good")
        # The false reading never enters the history, so the later estimates are those of the clean lot.
        clean = rows_of(self.call("sensor", "predict", "level.json", "clean.csv").stdout)
        for row, expected in zip(estimates[301:310], clean[301:310]):
            self.assertAlmostEqual(float(row["diameter"]), float(expected["diameter"]), delta=0.1)

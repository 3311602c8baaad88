"""The soft-sensor commands, run as a user runs them."""

import csv
import io
import json
import math
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

DATA = Path(os.environ.get("BOULE_TEST_DATA", "absent"))
needs_data = unittest.skipUnless(DATA.is_dir(), "the public data is not here")


def run(*arguments):
    return subprocess.run([os.environ["BOULE"], *map(str, arguments)], capture_output=True, text=True, timeout=300)


def output(*arguments):
    done = run(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def write(path, rows):
    path.parent.mkdir(exist_ok=True)
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0].keys())
        writer.writeheader()
        writer.writerows(rows)
    return path


def rmse(truth, estimates, name="diameter"):
    errors = [float(a[name]) - float(b[name]) for a, b in zip(truth, estimates) if b[name]]
    assert len(truth) == len(estimates) and len(errors) > 0.8 * len(truth)
    return math.sqrt(sum(error * error for error in errors) / len(errors))


class SimulatedLots(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        output("simulate", "tail", "--lots", 4, "--period", 20, "--set", "lift_share=1", "--out", cls.folder / "lots")
        cls.lots = sorted((cls.folder / "lots").iterdir())
        cls.tables = [rows_of(path.read_text()) for path in cls.lots]
        cls.model = cls.folder / "sensor.json"
        cls.fit = cls.train(*cls.lots[:3], out=cls.model)
        cls.estimates = rows_of(output("sensor", "predict", cls.model, cls.lots[3]))

    @staticmethod
    def train(*arguments, out):
        return json.loads(output("sensor", "fit", *arguments, "--output", "diameter", "--set", "rows=300", "--json",
                                 "--out", out))

    def predict(self, rows):
        return run("sensor", "predict", self.model, write(self.folder / "changed.csv", rows))

    def test_a_new_lot_is_estimated_after_the_warm_up(self):
        self.assertEqual(list(self.tables[0][0]),
                         ["time", "temperature", "pull_speed", "length", "mass_increment", "diameter"])
        self.assertGreater(self.fit["fit_seconds"], 0)
        self.assertEqual(sum(not row["diameter"] for row in self.estimates), self.fit["warm_up"])
        self.assertLess(rmse(self.tables[3], self.estimates), 2.5)

    def test_estimates_use_neither_the_output_nor_later_rows(self):
        early = [{**row, "diameter": "unknown"} for row in self.tables[3][:400]]
        self.assertEqual(rows_of(self.predict(early).stdout), self.estimates[:400])

    def test_a_long_gap_is_reported_and_left_empty(self):
        done = self.predict(self.tables[3][:300] + self.tables[3][340:])
        self.assertIn("long gap", done.stderr)
        self.assertEqual(rows_of(done.stdout)[300]["diameter"], "")
        self.assertLess(rmse(self.tables[3][400:], rows_of(done.stdout)[360:]), 5)

    def test_a_simulated_pop_out_raises_an_alarm_that_names_its_channel(self):
        simulated = json.loads(output("simulate", "tail", "--lots", 1, "--period", 20, "--set", "lift_share=1",
                                      "--fault", "pop-out", "--out", self.folder / "pop", "--json"))
        done = run("sensor", "predict", self.model, simulated["files"][0])
        row = rows_of(done.stdout)[simulated["faults"][0]["row"] + 3]
        self.assertEqual((row["status"], row["channel"], row["cause"]), ("alarm", "mass_increment", "crystal_detached"))
        self.assertIn("crystal_detached (mass_increment)", done.stderr)

    def test_the_next_lot_of_a_live_run_gets_its_own_log(self):
        start = float(self.tables[2][-1]["time"]) + 20
        rows = self.tables[2] + [{**row, "time": float(row["time"]) + start} for row in self.tables[3]]
        for _ in range(2):  # the second run finds every row in the logs
            output("sensor", "run", self.model, "--replay", write(self.folder / "two.csv", rows),
                   "--log", self.folder / "log.csv")
            row_counts = [len(rows_of(path.read_text())) for path in sorted(self.folder.glob("log*.csv"))]
            self.assertEqual(row_counts, [len(self.tables[2]), len(self.tables[3])])
        estimates = rows_of(output("sensor", "predict", self.model, self.folder / "log.lot2.csv"))
        self.assertEqual([row["status"] for row in estimates], [row["status"] for row in self.estimates])

    def test_a_fault_code_in_a_training_lot_is_named_by_its_line(self):
        rows = [dict(row) for row in self.tables[2]]
        rows[150]["temperature"] = "9.9e37"
        fit = self.train(*self.lots[:2], write(self.folder / "coded.csv", rows), out=self.folder / "coded.json")
        self.assertIn("Lot coded, line 152: temperature", fit["notes"][0])
        self.assertLess(fit["held_out_rmse"], 1.2 * self.fit["held_out_rmse"])

    def test_a_log_that_starts_again_is_flagged_as_in_live_use(self):
        rows = self.tables[3][:50] * 2
        estimates = list(csv.DictReader(self.predict(rows).stdout.splitlines()))
        self.assertEqual(len(estimates), 100)
        self.assertNotEqual(estimates[50]["status"], "good")
        for estimate, row in zip(estimates, rows):
            if estimate["status"] == "good":
                self.assertAlmostEqual(float(estimate["diameter"]), float(row["diameter"]), delta=10)

    def test_bad_input_is_refused(self):
        fit = ["sensor", "fit", "--output", "diameter", "--out", self.folder / "none.json"]
        self.assertEqual(run(*fit, self.lots[0], "--model", "forest").returncode, 2)
        self.assertEqual(run(*fit, self.lots[0], "--inputs", "diameter").returncode, 2)
        self.assertIn("same columns", run(*fit, self.folder / "lots").stderr)
        self.assertFalse((self.folder / "none.json").exists())

    def test_a_plant_log_with_melt_weight_phases_and_a_truth_table(self):
        log, truth = [], []
        for number, table in enumerate(self.tables):
            melt = 90.0
            for i, row in enumerate(table):
                melt -= float(row["mass_increment"]) / 1000
                log.append({"Batch": f"B{number}", "Time (min)": float(row["time"]) / 60, "Heater": row["temperature"],
                            "Position (cm)": float(row["length"]) / 10 + 100, "Melt weight (kg)": melt,
                            "phase": "tail" if i >= 60 else "body"})
                if i % 8 == 0:
                    truth.append({"lot": f"B{number}", "length (mm)": float(row["length"]) - 0.01,
                                  "diameter": row["diameter"]})
        last = len(self.tables[3])
        model = self.folder / "plant.json"
        self.train(write(self.folder / "plant.csv", log[:-last]), "--where", "phase=tail", "--offset", 100,
                   "--truth", write(self.folder / "truth.csv", truth), out=model)
        estimates = rows_of(output("sensor", "predict", model, write(self.folder / "new.csv", log[-last:])))
        self.assertLess(rmse(self.tables[3], estimates), 4)

    def test_a_folder_of_devices_gives_the_estimates_of_one_file(self):
        for device, names in ("pyrometer", ["temperature"]), ("puller", ["pull_speed", "length", "mass_increment"]):
            write(self.folder / "run" / f"{device}.csv", [{key: row[key] for key in ["time", *names]}
                                                          for row in self.tables[3]])
        joined = rows_of(output("sensor", "predict", self.model, self.folder / "run"))
        self.assertEqual([row["diameter"] for row in joined], [row["diameter"] for row in self.estimates])

    def test_compare_scores_every_method_on_every_lot(self):
        report = self.folder / "report.html"
        results = json.loads(output("sensor", "compare", *self.lots[:3], "--output", "diameter", "--set", "rows=200",
                                    "--set", "iterations=1", "--report", report, "--json"))["results"]
        errors = {(row["lot"], row["model"]): row["rmse"] for row in results}
        for lot in "lot_1", "lot_2", "lot_3":
            for model in "dbn-aco-svr", "dbn", "svr", "bp", "mass":
                self.assertLess(errors[lot, model], errors[lot, "mean"])
            self.assertLess(errors[lot, "auto"], errors[lot, "mass"] / 2)
        for title in "Grey relational grades", "Impact of pull_speed", "RBM pre-training", "Ant colony", "lot_3: error":
            self.assertIn(title, report.read_text())

    def test_diameter_needs_no_truth(self):
        self.assertLess(rmse(self.tables[0], rows_of(output("diameter", self.lots[0], "--material", "si"))), 3)


@needs_data
class PublicData(unittest.TestCase):
    def test_the_gas_furnace_delay(self):
        found = json.loads(output("sensor", "delays", DATA / "process/gas_furnace/gas-furnace.csv", "--output", "CO2",
                                  "--inputs", "InputGasRate", "--max-lag", 20, "--json"))["delays"]
        self.assertIn(found[0]["delay"], (3, 4, 5))

    def test_the_debutanizer_beats_ridge_on_lags(self):
        folder = DATA / "process/debutanizer"
        with tempfile.TemporaryDirectory() as scratch:
            output("sensor", "fit", folder / "train.csv", "--output", "y", "--out", f"{scratch}/sensor.json")
            estimates = rows_of(output("sensor", "predict", f"{scratch}/sensor.json", folder / "all.csv"))
        self.assertLess(rmse(rows_of((folder / "all.csv").read_text())[-894:], estimates[-894:], "y"), 0.122)

    def test_germanium_runs_have_the_diameter_that_their_weight_implies(self):
        rows = rows_of(output("diameter", DATA / "files/germanium_runs/rawdata_all_sheets.csv", "--material", "ge"))
        self.assertEqual(len(rows), 641)
        # From 115 to 130 mm the first run gains 514 g.
        cylinder = 2 * math.sqrt(514 / 15 / (math.pi * 5.37e-3))
        self.assertAlmostEqual(float(rows[18]["diameter"]), cylinder, delta=6)


if __name__ == "__main__":
    unittest.main()

"""`boule export`: the sources are compiled into C programs, whose predictions are compared with `boule predict`."""

import csv
import math
import os
import random
import shutil
import statistics
import unittest
from pathlib import Path

from export_support import BLANK, INVALID, NEW_LEVEL, OUTSIDE, run_command, run_export
from table_support import ToolCase

FIXTURES = Path(__file__).resolve().parents[1] / "io"
LEVEL_EFFECTS = {"Mo": 0, "graphite": 2, "quartz */": -1}
FAST_FIT = ("--strategy", "none", "--trials", "0", "--folds", "3")
HAS_CORTEX_M = "BOULE_REQUIRE_CORTEX_M" in os.environ or all(map(shutil.which, ("arm-none-eabi-g++", "qemu-system-arm")))


def make_runs(row_count, seed):
    generator = random.Random(seed)
    rows = []
    for _ in range(row_count):
        speed, power = generator.uniform(0.2, 2), generator.uniform(1e4, 5e4)
        shield = generator.choice(sorted(LEVEL_EFFECTS))
        y = 3 * math.sin(2 * speed) + speed * power / 2e4 + LEVEL_EFFECTS[shield] + generator.gauss(0, 0.3)
        rows.append({"speed": speed, "power": power, "shield": shield, "y": y,
                     "strain": 1e-9 * math.exp(speed + generator.gauss(0, 0.1)), "cracked": "yes" if y > 3 else "no"})
    return rows


def make_queries():
    rows = make_runs(12, 9)
    changes = ({"speed": ""}, {"speed": "", "power": ""}, {"shield": ""}, {"shield": "tungsten"}, {"power": 9e4})
    return rows + [rows[0] | change for change in changes]


def read_rows(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


class ExportCase(ToolCase):
    def fit_runs(self, model, *options, outputs="y", inputs="speed,power,shield"):
        self.write("runs.csv", make_runs(90, 1))
        self.call("fit", "--target", "runs.csv", "--inputs", inputs, "--outputs", outputs, "--model", model, *FAST_FIT,
                  *options, "--overwrite", "--out", "model.json")

    def export(self, *options, model="model.json"):
        return self.result("export", model, "--name", "puller", "--out", "out", *options)

    def predict_both(self, summary, rows, model="model.json", is_cortex_m=False):
        """Pairs of the export's prediction and the library's."""
        self.write("queries.csv", rows)
        has_intervals = any(result["has_intervals"] for result in summary["results"])
        expected = self.result("predict", model, "queries.csv", *(("--interval", summary["coverage"]) * has_intervals))
        actual = run_export(self.folder / "out", summary, rows, is_cortex_m)
        return list(zip(actual, expected["predictions"], strict=True))

    def assert_same_predictions(self, summary, rows, tolerance=1e-5, **options):
        """The tolerance is relative to an output's greatest value; the library sums some kernels in floats."""
        self.assertEqual({result["method"] for result in summary["results"]}, {"exact"})
        pairs = self.predict_both(summary, rows, **options)
        for actual, expected in pairs:
            for result in summary["results"]:
                name = result["output"]
                size = max(abs(pair[0].values[name]) for pair in pairs)
                self.assertAlmostEqual(actual.values[name], expected.get(f"{name}_probability", expected[name]),
                                       delta=tolerance * size)
                for bound in (f"{name}_low", f"{name}_high"):
                    if result["has_intervals"]:
                        self.assertAlmostEqual(actual.values[bound], expected[bound], delta=10 * tolerance * size)
                    else:
                        self.assertTrue(math.isnan(actual.values[bound]))
            suffixes = {OUTSIDE: "", BLANK: " (blank)", NEW_LEVEL: " (new level)"}
            flagged = {name + suffixes[flags] for name, flags in actual.input_flags.items() if flags}
            self.assertEqual(flagged, set((expected["outside_range"] or "").split(" | ")) - {""})
            self.assertEqual(bool(actual.flags), bool(flagged))


class ExactExport(ExportCase):
    def test_each_family_predicts_as_the_library(self):
        for model in ("ridge", "depthwise", "extra-trees", "mlp", "svr", "dbn", "polynomial", "single-index", "gp"):
            with self.subTest(model=model):
                self.fit_runs(model, inputs="speed,power" if model == "gp" else "speed,power,shield")
                self.assert_same_predictions(self.export("--max-kib", 2000), make_queries())

    def test_files_of_version_1(self):
        rows = read_rows(FIXTURES / "version_1/rows.csv")
        for name in ("mean", "svr_linear", "svr_polynomial", "svr_matern32", "gp_rbf"):
            with self.subTest(name=name):
                model = FIXTURES / f"version_1/{name}.json"
                self.assert_same_predictions(self.export(model=model), rows, model=model)

    def test_several_outputs_in_single_precision(self):
        self.fit_runs("depthwise", outputs="y,strain,cracked")
        summary = self.export("--precision", "single", "--interval", 0.8, "--max-kib", 500, "--outputs", "cracked,strain")
        self.assertEqual((summary["inputs"], summary["outputs"]), (["speed", "power", "shield"], ["cracked", "strain"]))
        pairs = self.predict_both(summary, make_queries())
        for actual, expected in pairs:
            self.assertAlmostEqual(actual.values["cracked"], expected["cracked_probability"], delta=1e-5)
            self.assertTrue(math.isnan(actual.values["cracked_low"]))
            for name in ("strain", "strain_low", "strain_high"):
                self.assertAlmostEqual(actual.values[name] / expected[name], 1, delta=1e-3)

    def test_imported_trees(self):
        self.call("import", FIXTURES / "imports/xgboost.json", "--from", "xgboost", "--inputs", "a,b", "--out", "model.json")
        summary = self.export()
        self.assertIsNone(summary["results"][0]["loss_rmse"])
        generator = random.Random(3)
        rows = [{name: generator.uniform(-2, 2) for name in summary["inputs"]} for _ in range(20)]
        self.assert_same_predictions(summary, [*rows, rows[0] | {summary["inputs"][0]: ""}], tolerance=1e-12)
        self.write("inputs.csv", rows)
        self.assertLess(self.export("--runs", "inputs.csv")["results"][0]["loss_rmse"], 1e-12)

    def test_invalid_input_gives_nan_and_a_flag(self):
        self.fit_runs("ridge")
        changes = ({"speed": math.inf}, {"shield": -1}, {"shield": 0.5}, {"shield": 1e30})
        predictions = run_export(self.folder / "out", self.export(), [make_queries()[0] | change for change in changes])
        for change, actual in zip(changes, predictions, strict=True):
            self.assertEqual({name: flags for name, flags in actual.input_flags.items() if flags}, dict.fromkeys(change, INVALID))
            self.assertTrue(all(map(math.isnan, actual.values.values())))

    def test_cpp_program_holds_two_models_as_constexpr_data(self):
        self.fit_runs("ridge")
        self.export()
        self.call("export", "model.json", "--name", "other", "--precision", "single", "--out", "other")
        (self.folder / "main.cpp").write_text("""
            #include "other/other_model.hpp"
            #include "out/puller_model.hpp"
            constexpr boule::inference::program<double> model = puller_model::outputs[0];
            static_assert(model.input_count == 3 && model.indices[0] == other_model::outputs[0].indices[0]);
            int main() {
                const double inputs[] = {1, 3e4, 0};
                double workspace[puller_model::workspace_size];
                const auto result = boule::inference::predict(model, inputs, workspace);
                return result.low < result.value && result.value < result.high && result.flags == 0 ? 0 : 1;
            }""")
        run_command(os.environ.get("CXX", "g++"), "main.cpp", "-o", "main", directory=self.folder)
        run_command("./main", directory=self.folder)


class Distillation(ExportCase):
    def test_loss_is_as_reported_and_intervals_allow_for_it(self):
        self.fit_runs("extra-trees")
        summary = self.export("--max-kib", 30, "--samples", 3000)
        result = summary["results"][0]
        self.assertEqual(result["method"], "distilled")
        self.assertLessEqual(summary["bytes"], 30 * 1024)
        self.assertLess(result["expected_rmse"], 1.1 * result["test_rmse"])
        pairs = self.predict_both(summary, make_runs(300, 5))
        loss = math.sqrt(statistics.fmean((actual.values["y"] - expected["y"]) ** 2 for actual, expected in pairs))
        self.assertAlmostEqual(loss / result["loss_rmse"], 1, delta=0.35)
        width_ratio = statistics.fmean((actual.values["y_high"] - actual.values["y_low"]) / (expected["y_high"] - expected["y_low"])
                                       for actual, expected in pairs)
        self.assertGreater(width_ratio, 1 + (result["loss_rmse"] / result["test_rmse"]) ** 2 / 4)
        for actual, expected in self.predict_both(summary, make_queries()[-5:-1]):
            self.assertAlmostEqual(actual.values["y"], expected["y"], delta=4 * result["blank_loss_rmse"])

    def test_without_the_training_table(self):
        self.fit_runs("gp")
        (self.folder / "runs.csv").unlink()
        summary = self.export("--max-kib", 30, "--samples", 3000)
        self.assertIn("--runs", " ".join(summary["notes"]))
        self.assertEqual(summary["results"][0]["method"], "distilled")
        self.assertLess(summary["results"][0]["expected_rmse"], 1.05 * summary["results"][0]["test_rmse"])
        self.write("inputs.csv", [{name: row[name] for name in summary["inputs"]} for row in make_runs(30, 4)])
        self.assertEqual(self.export("--max-kib", 30, "--samples", 500, "--runs", "inputs.csv")["results"][0]["method"], "distilled")


class Refusals(ExportCase):
    def test_bad_arguments_write_nothing(self):
        self.fit_runs("extra-trees")
        command = ("export", "model.json", "--out", "out")
        self.assert_refused(2, ["--name", "C identifier"], *command, "--name", "../puller")
        self.assert_refused(2, ["--precision", "half"], *command, "--precision", "half")
        self.assert_refused(2, ["no output called z"], *command, "--outputs", "z")
        self.assert_refused(2, ["twice"], *command, "--outputs", "y,Y")
        self.assert_refused(2, ["raise --max-kib"], *command, "--max-kib", 21, "--samples", 500)
        self.assert_refused(1, ["soft sensor"], "export", FIXTURES / "version_2/sensor.json", "--out", "out")
        self.assertFalse((self.folder / "out").exists())


@unittest.skipUnless(HAS_CORTEX_M, "gcc-arm-none-eabi or qemu-system-arm is not installed")
class CortexM(ExportCase):
    def test_exact_model_predicts_as_the_library(self):
        self.fit_runs("svr", outputs="y,strain")
        for precision, tolerance in (("double", 1e-5), ("single", 1e-4)):
            with self.subTest(precision=precision):
                self.assert_same_predictions(self.export("--precision", precision), make_queries(), tolerance, is_cortex_m=True)

    def test_distilled_blend_fits_in_the_budget_and_predicts_as_on_the_host(self):
        model = FIXTURES / "version_1/furnace/auto.json"
        rows = read_rows(FIXTURES / "version_1/furnace/rows.csv")[:5]
        summary = self.export("--samples", 2000, model=model)
        self.assertEqual(summary["results"][0]["method"], "distilled")
        host = run_export(self.folder / "out", summary, rows)
        for actual, expected in zip(run_export(self.folder / "out", summary, rows, is_cortex_m=True), host, strict=True):
            self.assertEqual(actual.input_flags, expected.input_flags)
            for name, value in expected.values.items():
                self.assertAlmostEqual(actual.values[name] / value, 1, delta=1e-9)

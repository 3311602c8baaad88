"""shift, study, fit, predict and import, run as a user runs them."""

import math
import os
import random
import statistics
import subprocess
import unittest
from pathlib import Path

from table_support import DATA, QUICK, TOOL, ToolCase, made_rows, needs_data

PAIR = ("--source", "source.csv", "--target", "target.csv", "--outputs", "y")
LOADER = Path(os.environ.get("BOULE_EXAMPLES", TOOL.parent)).resolve() / "example_load_model"


def rmse(truth, predicted):
    return math.sqrt(statistics.fmean((float(a["y"]) - float(b["y"])) ** 2 for a, b in zip(truth, predicted, strict=True)))


class Shift(ToolCase):
    def test_the_scaled_input_stands_out(self):
        shift = self.result("shift", *PAIR)
        features = {feature["name"]: feature for feature in shift["features"]}
        self.assertEqual(set(features), {"speed", "power", "gap"})
        self.assertGreater(features["power"]["mmd"], 0.3)
        self.assertLess(features["speed"]["mmd"], 0.05)
        self.assertGreater(shift["total"], 0.05)
        power = [row["power"] for row in made_rows(40, 2)]
        self.assertAlmostEqual(features["power"]["target_variance"], statistics.pvariance(power))

    def test_several_targets(self):
        shifts = self.result("shift", *PAIR, "--target", "new.csv")["shifts"]
        self.assertEqual([shift["target"] for shift in shifts], ["target.csv", "new.csv"])


class Study(ToolCase):
    def test_the_papers_twelve_pairs(self):
        study = self.result("study", *PAIR, "--trials", 2, "--folds", 2)
        self.assertEqual([(entry["model"], entry["strategy"]) for entry in study["results"]],
                         [(model, strategy) for model in ("depthwise", "leafwise", "mlp")
                          for strategy in ("none", "warm-start", "merged", "hyperparameters")])
        for entry in study["results"]:
            self.assertAlmostEqual(entry["skill"], 1 - entry["test_rmse"] / study["baselines"][0]["test_rmse"])
            self.assertAlmostEqual(entry["test_rmse"] ** 2, statistics.fmean(x * x for x in entry["fold_rmse"]))
            self.assertGreater(entry["skill"], 0.3)
        self.assertEqual(len(study["source"]), 3)

    def test_pairs_that_cannot_work_are_listed(self):
        study = self.result("study", *PAIR, "--trials", 0, "--folds", 2, "--models", "svr,gp",
                            "--strategies", "none,warm-start,joint-gp")
        self.assertEqual({(pair["model"], pair["strategy"]) for pair in study["skipped"]},
                         {("svr", "warm-start"), ("gp", "warm-start"), ("svr", "joint-gp")})
        self.assertEqual(len(study["results"]), 3)

    def test_rows_in_both_tables_do_not_leak(self):
        rows = made_rows(90, 4)
        for i, row in enumerate(rows):
            row.update(y=random.Random(i).gauss(0, 1), kind="ab"[i % 2])
        self.write("all.csv", rows)
        study = self.result("study", "--source", "all.csv", "--target", "all.csv", "--target-where", "kind=a",
                            "--outputs", "y", "--models", "depthwise", "--strategies", "merged", "--trials", 0)
        self.assertLess(study["results"][0]["skill"], 0.1)


class FitAndPredict(ToolCase):
    def test_every_model_and_strategy_learns_and_loads(self):
        choices = [(model, "none") for model in ("depthwise", "leafwise", "mlp", "svr", "dbn", "gp", "ridge")]
        choices += [("mlp", strategy) for strategy in ("warm-start", "merged", "hyperparameters", "residual",
                                                       "source-input", "aligned")]
        self.write("other.csv", [{**row, "own": i % 7, "gap": ""} for i, row in enumerate(made_rows(30, 5, scale=3))])
        for model, strategy in choices + [("gp", "joint-gp"), ("ridge", "auto"), ("auto", "merged"), ("auto", "auto")]:
            with self.subTest(model=model, strategy=strategy):
                self.fit("--source", "source.csv", "--source", "other.csv", "--model", model, "--strategy", strategy,
                         "--trials", 0, "--folds", 2)
                self.assertLess(rmse(made_rows(200, 3), self.predict()), 0.5)

    def test_the_reported_error_and_intervals_hold_on_new_rows(self):
        self.write("target.csv", made_rows(150, 2))
        reported = self.fit(*QUICK)["results"][0]
        truth, predicted = made_rows(200, 3), self.predict("--interval", 0.9)
        self.assertAlmostEqual(reported["test_rmse"] / rmse(truth, predicted), 1, delta=0.3)
        inside = [float(found["y_low"]) <= row["y"] <= float(found["y_high"]) for row, found in zip(truth, predicted)]
        self.assertAlmostEqual(statistics.fmean(inside), 0.9, delta=0.08)

    def test_noise_is_said_not_to_beat_the_mean(self):
        self.write("target.csv", [{**row, "y": random.Random(i).random()} for i, row in enumerate(made_rows(60, 2))])
        self.assertFalse(self.fit(*QUICK)["results"][0]["beats_mean"])
        self.assertIn("did not beat the mean", self.call("predict", "model.json", "new.csv").stderr)

    def test_predict_matches_names_passes_labels_and_flags_ranges(self):
        self.fit("--model", "ridge")
        (self.folder / "a.csv").write_text("speed,power,gap\n0.5,0.4,0.3\n7,0.4,0.3\n0.5,,0.3\n")
        (self.folder / "b.csv").write_text("GAP;id;Power;speed\n0,3;007;0,4;0,5\n0,3;=1+1;0,4;7\n0,3;c;NA;0,5\n")
        first, second = self.predict(table="a.csv"), self.predict(table="b.csv")
        self.assertEqual([row["y"] for row in first], [row["y"] for row in second])
        self.assertEqual([(row["id"], row["outside_range"]) for row in second], [("007", ""), ("'=1+1", "speed"), ("c", "power (blank)")])
        self.assertEqual(self.result("predict", "model.json", "a.csv")["predictions"][0]["y"], float(first[0]["y"]))
        (self.folder / "a.csv").write_text("speed,power\n0.5,0.4\n")
        self.assert_refused(1, ["a.csv", "gap"], "predict", "model.json", "a.csv")

    def test_several_outputs_with_gaps(self):
        self.write("target.csv", [{**row, "z": "" if i < 5 else -row["y"]} for i, row in enumerate(made_rows(40, 2))])
        self.assertEqual([entry["rows"] for entry in self.fit(*QUICK, outputs="y,z")["results"]], [40, 35])
        self.assertLess(max(abs(float(row["y"]) + float(row["z"])) for row in self.predict()), 1)

    def test_a_seed_gives_one_file_for_any_threads_and_order_of_columns(self):
        options = ("--source", "source.csv", "--model", "leafwise", "--strategy", "merged", "--trials", 3, "--folds", 3,
                   "--set", "trees=20,source_weight=0.2")
        self.fit(*options, "--threads", 1)
        first = (self.folder / "model.json").read_bytes()
        self.write("target.csv", [dict(reversed(row.items())) for row in made_rows(40, 2)])
        self.fit(*options, "--threads", 3)
        self.assertEqual((self.folder / "model.json").read_bytes(), first)

    def test_repeating_runs_are_scored_by_run(self):
        self.write("target.csv", [{**row, "y": random.Random(i).random(), "gap": j} for i, row in enumerate(made_rows(12, 2))
                                  for j in (0.1, 0.2, 0.3, 0.4, 0.5)])
        by_run, by_row = self.fit(*QUICK), self.fit(*QUICK, "--group", "none")
        self.assertEqual(by_run["group"], "run")
        self.assertGreater(by_run["results"][0]["test_rmse"], 3 * by_row["results"][0]["test_rmse"])

    def test_furnace_tables_get_physics_inputs_and_predict_from_their_own_columns(self):
        tables = Path(__file__).resolve().parents[2] / "examples" / "data"
        options = ("--source", tables / "ge.csv", "--model", "ridge", "--strategy", "residual", "--trials", 0)
        told = self.fit(*options, "--material", "gaas", target=tables / "gaas.csv", outputs="v_over_g")
        self.assertEqual((told["physics_inputs"], len(told["inputs"])), (True, 15))
        pairs = [(float(row["v_over_g"]), float(row["v_over_g_given"]))
                 for row in self.predict("--keep", "v_over_g", table=tables / "gaas.csv")]
        self.assertAlmostEqual(math.sqrt(statistics.fmean((a - b) ** 2 for a, b in pairs)), told["results"][0]["train_rmse"], 12)
        self.assertFalse(self.fit(*options, target=tables / "gaas.csv", outputs="v_over_g")["physics_inputs"])

    def test_auto_learns_the_deflection_per_radius_and_predicts_it_in_millimetres(self):
        table = Path(__file__).resolve().parents[2] / "examples" / "data" / "gaas.csv"
        result = self.fit("--folds", 3, target=table, outputs="deflection")["results"][0]
        self.assertIn('"sized"', (self.folder / "model.json").read_text(encoding="utf-8"))
        errors = [float(row["deflection"]) - float(row["deflection_given"]) for row in self.predict("--keep", "deflection", table=table)]
        self.assertLess(math.sqrt(statistics.fmean(error**2 for error in errors)), result["test_rmse"])
        self.assertLess(result["test_rmse"], 0.6 * result["mean_rmse"])

    @needs_data
    def test_the_germanium_runs_are_scored_by_run_under_default_options(self):
        fit = self.fit(target=DATA / "files/germanium_runs/rawdata_all_sheets.csv", outputs="Detector grade portion (%)")
        self.assertEqual(fit["group"], "sheet")
        self.assertGreater(fit["results"][0]["test_rmse"], 5)  # by row it is below 0.1

    @unittest.skipUnless(LOADER.exists(), "the examples are not built")
    def test_a_separate_program_predicts_the_same(self):
        self.fit("--source", "source.csv")
        printed = subprocess.run([LOADER, "model.json", "new.csv"], cwd=self.folder, capture_output=True, check=True)
        for line, row in zip(printed.stdout.split(), self.predict(), strict=True):
            self.assertAlmostEqual(float(line), float(row["y"]), delta=1e-6)


class Import(ToolCase):
    def test_both_libraries_trees_predict_by_name(self):
        files = Path(__file__).resolve().parents[1] / "io" / "imports"
        (self.folder / "a.csv").write_text("power,speed\n0.9,0.1\n0.1,0.9\n0.9,0.9\n0.9,\n")
        xgboost = ("import", files / "xgboost.json", "--from", "xgboost", "--out", "model.json")
        self.assert_refused(2, ["--inputs"], *xgboost)
        for command in ((*xgboost, "--inputs", "speed,power"),
                        ("import", files / "lightgbm.txt", "--from", "lightgbm", "--out", "model.json")):
            self.call(*command)
            self.assertEqual([row["y"] for row in self.predict(table="a.csv")], ["1.5", "2.5", "3.5", "1.5"])
        self.assert_refused(1, ["intervals"], "predict", "model.json", "a.csv", "--interval", 0.9)

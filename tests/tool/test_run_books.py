"""fit, predict and advice on run books with text settings, typos, repeats, drift and failed runs."""

import datetime
import json
import math
import random
import shutil
import statistics
from pathlib import Path

from table_support import QUICK, ToolCase, rows_of

LINERS = {"quartz": 0.0, "boron nitride": 3.0, "none": -2.0}
EXAMPLE_DATA = Path(__file__).resolve().parents[2] / "examples" / "data"


def make_book(count, seed, first_run=0, drift=0.0):
    """Runs whose bow, with noise 0.2, depends on two numbers and on a liner."""
    generator = random.Random(seed)
    rows = []
    for run in range(first_run, first_run + count):
        pull, spin = round(generator.uniform(20, 50), 2), round(generator.uniform(4, 20), 2)
        liner = generator.choice(list(LINERS))
        bow = 0.15 * pull - 0.2 * spin + LINERS[liner] + drift * run + generator.gauss(0, 0.2)
        date = datetime.date(2024, 1, 1) + datetime.timedelta(days=5 * run)
        rows.append({"run": f"K-{run + 1}", "date": date.isoformat(), "pull": pull, "spin": spin, "liner": liner,
                     "remark": f"seed {run} dipped", "bow": round(bow, 3)})
    return rows


def compute_rmse(predictions, rows, output="bow"):
    pairs = zip(predictions, rows, strict=True)
    return math.sqrt(statistics.fmean((float(predicted[output]) - row[output]) ** 2 for predicted, row in pairs))


class RunBookCase(ToolCase):
    def fit_book(self, rows, *arguments, outputs="bow"):
        self.write("book.csv", rows)
        return self.fit(*arguments, target="book.csv", outputs=outputs)

    def predict_rows(self, rows, *arguments):
        self.write("plans.csv", rows)
        return self.predict(*arguments, table="plans.csv")


class Categories(RunBookCase):
    def test_a_text_setting_is_an_input_and_remarks_stay_labels(self):
        result = self.fit_book(sorted(make_book(45, 1), key=lambda row: row["liner"]))
        self.assertEqual(result["categorical"], {"liner": ["boron nitride", "none", "quartz"]})
        self.assertIsNone(result["group"])
        fresh = make_book(100, 2)
        predictions = self.predict_rows([row | {"liner": row["liner"].upper()} for row in fresh])
        self.assertLess(compute_rmse(predictions, fresh), 0.3)
        self.assertEqual(predictions[0]["remark"], fresh[0]["remark"])

        known, unseen = self.predict_rows([fresh[0], fresh[0] | {"liner": "glassy carbon"}], "--interval", 0.9)
        self.assertEqual((known["outside_range"], unseen["outside_range"]), ("", "liner (new level)"))
        self.assertGreater(float(unseen["bow_high"]) - float(unseen["bow_low"]), 5)

        best = self.result("optimize", "model.json", "--maximize", "bow")["recipes"][0]
        self.assertEqual(best["liner"], "boron nitride")
        runs = self.result("suggest", "model.json", "--count", 3, "--fix", "liner=Quartz")["runs"]
        self.assertEqual({run["liner"] for run in runs}, {"quartz"})
        self.assert_refused(2, ["liner", "quartz"], "suggest", "model.json", "--fix", "liner=steel")

    def test_levels_that_resemble_run_labels_or_failures_stay_settings(self):
        for names in [("SiO2", "Al2O3", "ZrO2"), ("c1ccc(Cl)cc1", "c1ccc(Br)cc1", "c1ccc(I)cc1"),
                      ("virgin poly", "scrap", "granular")]:
            rows = [row | {"liner": names[list(LINERS).index(row["liner"])], "log": f"pressure dropped {i} times"}
                    for i, row in enumerate(make_book(30, 23))]
            result = self.fit_book(sorted(rows, key=lambda row: row["liner"]), *QUICK)
            self.assertEqual((list(result["categorical"]), result["group"], len(result["results"])), (["liner"], None, 1))

    def test_a_misspelt_level_is_merged_or_reported(self):
        rows = make_book(40, 26)
        rows[3]["liner"], rows[8]["liner"] = "Quartz.", "quarz"
        result = self.fit_book(rows, *QUICK)
        self.assertEqual(len(result["categorical"]["liner"]), 4)
        self.assertIn('only one row has the level "quarz"', " ".join(result["notes"]))

    def test_numbers_may_be_declared_as_levels(self):
        codes = {"quartz": 20, "boron nitride": 10, "none": 35}
        rows = [row | {"liner": codes[row["liner"]]} for row in make_book(45, 3)]
        fresh = [row | {"liner": f"{codes[row['liner']]}.0"} for row in make_book(60, 4)]
        for model in ["ridge", "depthwise"]:
            result = self.fit_book(rows, "--categorical", "liner", "--model", model, "--trials", 0)
            self.assertEqual(result["categorical"], {"liner": ["10", "20", "35"]})
            self.assertLess(compute_rmse(self.predict_rows(fresh), fresh), 0.3 if model == "ridge" else 1)

    def test_a_source_with_other_spellings_and_levels_lowers_the_error(self):
        self.write("other.csv", [row | {"liner": row["liner"].title()} for row in make_book(60, 5)])
        target, fresh = ([row for row in book if row["liner"] != "boron nitride"]
                         for book in [make_book(10, 6), make_book(90, 7)])
        errors = []
        for arguments in [(), ("--source", "other.csv")]:
            self.fit_book(target, "--folds", 3, *arguments)
            errors.append(compute_rmse(self.predict_rows(fresh), fresh))
        self.assertLess(errors[1], 0.8 * errors[0])


class Outcomes(RunBookCase):
    def test_a_yes_no_output_gets_a_probability(self):
        for yes, no in [("yes", "no"), ("TRUE", "FALSE"), ("1", "0"), ("single", "poly")]:
            rows = [row | {"bow": yes if row["bow"] > 3 else no} for row in make_book(40, 8)]
            rows[3]["bow"] = "n/a"
            self.fit_book(rows, *([] if yes == "yes" else QUICK))
            plans = [rows[0] | {"pull": 48, "spin": 5, "liner": "boron nitride"},
                     rows[0] | {"pull": 22, "spin": 19, "liner": "none"}]
            high, low = self.predict_rows(plans, "--interval", 0.9)
            self.assertEqual((high["bow"], low["bow"]), (yes, no))
            self.assertTrue(0 <= float(low["bow_probability"]) < 0.25)
            self.assertTrue(0.75 < float(high["bow_probability"]) <= 1)

    def test_a_column_that_is_named_for_a_failure_gives_its_probability(self):
        for passed in ["ok", "no"]:
            rows = [{"pull": row["pull"], "cracked": "cracked" if row["pull"] > 38 else passed} for row in make_book(40, 24)]
            self.fit_book(rows, *QUICK, outputs="cracked")
            (fast,) = self.predict_rows([{"pull": 49}])
            self.assertEqual(fast["cracked"], "cracked")
            self.assertGreater(float(fast["cracked_probability"]), 0.75)

    def test_an_unknown_word_is_blamed_and_not_a_known_one(self):
        rows = make_book(30, 25)
        rows[2]["bow"], rows[9]["bow"] = "cracked", "melt froze"
        self.write("book.csv", rows)
        command = ("fit", "--target", "book.csv", "--outputs", "bow", "--out", "model.json", *QUICK)
        self.assert_refused(1, ["line 11", "melt froze", "--missing"], *command)
        self.call(*command, "--missing", "melt froze")

    def test_failed_runs_teach_a_model_of_success(self):
        rows = make_book(50, 9)
        in_output = [row | {"bow": "cracked" if row["pull"] > 42 else row["bow"]} for row in rows]
        in_status = [row | {"result": "ok"} if row["pull"] <= 42 else row | {"bow": 0, "result": "Failed in the neck"}
                     for row in rows]
        for book in [in_output, in_status]:
            result = self.fit_book(book)
            self.assertEqual([record["output"] for record in result["results"]], ["bow", "success"])
            self.assertEqual(result["inputs"], ["liner", "pull", "spin"])
            self.assertLess(result["results"][0]["test_rmse"], 0.3)
            slow, fast = self.predict_rows([rows[0] | {"pull": 25}, rows[0] | {"pull": 49}])
            self.assertGreater(float(slow["success_probability"]), 0.8)
            self.assertLess(float(fast["success_probability"]), 0.4)
            self.assertIn("success_probability", self.result("optimize", "model.json", "--minimize", "bow")["recipes"][0])

    def test_positive_and_percentage_outputs_stay_possible(self):
        rows = [{"pull": row["pull"], "spin": row["spin"], "liner": row["liner"], "EPD": round(math.exp(row["bow"]), 3),
                 "yield (%)": round(min(100, 80 + 4 * row["bow"]), 1)} for row in make_book(40, 10)]
        for model in ["auto", "ridge"]:
            self.fit_book(rows, "--model", model, "--trials", 0, outputs="EPD,yield")
            for predicted in self.predict_rows(make_book(100, 11), "--interval", 0.9):
                self.assertTrue(0 <= float(predicted["EPD_low"]) <= float(predicted["EPD"]))
                self.assertTrue(float(predicted["yield"]) <= float(predicted["yield_high"]) <= 100)


class TrueErrors(RunBookCase):
    def test_a_suspect_is_named_by_its_row_in_the_file(self):
        rows = make_book(50, 12)
        rows[20]["pull"] = value = round(rows[20]["pull"] * 10, 1)
        rows[0]["spin"] = 99
        result = self.fit_book(rows, "--where", "spin<50")
        self.assertEqual([(cell["row"], cell["column"], cell["value"]) for cell in result["suspects"]],
                         [(21, "pull", value)])
        self.assertLess(result["results"][0]["test_rmse"], 0.3)
        self.assertLess(self.result("optimize", "model.json", "--maximize", "bow")["recipes"][0]["pull"], 51)
        self.assertEqual(self.fit_book(rows, "--keep-all-cells", *QUICK)["suspects"], [])

    def test_repeats_of_noise_have_no_skill_for_any_model(self):
        generator = random.Random(13)
        recipes = [row | {"bow": round(generator.gauss(0, 1), 3)} for row in make_book(30, 14)]
        for arguments in [(), QUICK]:
            record = self.fit_book(recipes * 2, *arguments)["results"][0]
            self.assertEqual(record["duplicates"], 30)
            self.assertLess(record["skill"], 0.1)
        rows = [row | {"run": f"K-{i}", "bow": round(row["bow"] + generator.gauss(0, 0.1), 3)}
                for i, row in enumerate(recipes * 3)]
        record = self.fit_book(rows, *QUICK)["results"][0]
        self.assertEqual(record["recipes"], 30)
        self.assertAlmostEqual(record["noise_floor"], 0.1, delta=0.03)
        self.assertLess(record["skill"], 0.1)

    def test_drift_follows_the_date_or_the_run_number(self):
        for dropped in ["remark", "date"]:
            rows, fresh = ([{name: value for name, value in row.items() if name != dropped} for row in book]
                           for book in [make_book(45, 15, drift=0.06), make_book(12, 16, first_run=45, drift=0.06)])
            if dropped == "remark":
                rows[7]["date"] = rows[7]["date"].replace("2024", "2042")
            else:
                random.Random(17).shuffle(rows)
            record = self.fit_book(rows)["results"][0]
            self.assertTrue(record["drift"])
            self.assertTrue(record["test_rmse_low"] < record["test_rmse"] < record["test_rmse_high"])
            self.assertLess(compute_rmse(self.predict_rows(fresh), fresh), 0.35)
            renumbered = [row | {"run": i + 1, "date": ""} for i, row in enumerate(fresh)]
            self.assertLess(compute_rmse(self.predict_rows(renumbered), fresh), 0.45)

    def test_a_furnace_model_does_not_need_the_total_power(self):
        rows = rows_of((EXAMPLE_DATA / "ge.csv").read_text(encoding="utf-8"))[:25]
        halved = [row | {name: float(row[name]) / 2 for name in row if name.startswith(("x14", "x15"))} for row in rows]
        for arguments in [("--folds", 2), QUICK]:
            self.fit_book(rows, *arguments, outputs="v_over_g")
            for first, second in zip(self.predict_rows(rows), self.predict_rows(halved), strict=True):
                self.assertAlmostEqual(float(first["v_over_g"]), float(second["v_over_g"]), delta=1e-9)
                self.assertEqual(second["outside_range"], "")


def collect_numbers(node):
    if isinstance(node, dict | list):
        return [number for item in (node.values() if isinstance(node, dict) else node) for number in collect_numbers(item)]
    return [node] if isinstance(node, float) else []


class SharedModels(RunBookCase):
    def test_a_default_model_file_holds_no_run(self):
        source, target = make_book(60, 18), make_book(30, 19)
        self.write("other.csv", source)
        self.fit_book(target, "--source", "other.csv")
        text = (self.folder / "model.json").read_text(encoding="utf-8")
        self.assertEqual(json.loads(text)["version"], 2)
        self.assertNotIn(str(self.folder), text)
        numbers = set(collect_numbers(json.loads(text)))
        self.assertLessEqual(sum({row["pull"], row["spin"]} <= numbers for row in source + target), 4)
        notes = self.fit_book(target, "--model", "svr", "--trials", 0)["notes"]
        self.assertTrue(any("holds training rows" in note for note in notes))

    def test_advice_reads_the_runs_from_the_training_table(self):
        rows = make_book(30, 20)
        (self.folder / "project" / "models").mkdir(parents=True)
        self.write("project/book.csv", rows)
        self.call("fit", "--target", "project/book.csv", "--outputs", "bow", "--where", "spin>5", *QUICK,
                  "--out", "project/models/model.json")
        shutil.move(self.folder / "project", self.folder / "moved")
        command = ("suggest", "moved/models/model.json", "--count", 2)
        expected = self.call(*command).stdout

        self.write("moved/book.csv", [*rows, rows[0] | {"run": "K-31", "spin": 9, "bow": ""}])
        self.assertEqual(self.result(*command)["pending"], 1)
        self.write("moved/book.csv", rows)
        self.assertEqual(self.call(*command).stdout, expected)
        self.write("moved/book.csv", make_book(30, 21))
        self.assert_refused(1, ["has changed", "--runs"], *command)
        self.assertIn("fit again", self.call(*command, "--runs", "moved/book.csv").stderr)
        (self.folder / "moved" / "book.csv").unlink()
        self.assert_refused(1, ["book.csv", "--runs"], *command)
        self.write("copy.csv", rows)
        self.assertEqual(self.call(*command, "--runs", "copy.csv").stdout, expected)


class FitReport(RunBookCase):
    def test_the_report_shows_the_runs_and_no_directory(self):
        rows = make_book(40, 22)
        rows[4]["bow"] = -999
        rows[30]["bow"] += 1.2
        (self.folder / "private").mkdir()
        self.write("private/book.csv", rows)
        self.fit("--report", "page.html", "--model", "ridge", "--trials", 0, "--where", "pull>0",
                 target=self.folder / "private" / "book.csv", outputs="bow")
        page = (self.folder / "page.html").read_text(encoding="utf-8")
        self.assertNotIn("private", page)
        self.assertIn("Model of book.csv", page)
        self.assertEqual(page.count(">K-31<"), 2)  # on the parity plot, and first among the worst runs
        parts = ["has an RMSE", "<h2>Suspects", "-999", "Parity of bow", "Days since 2024-01-01", "predicted worst",
                 "Effect of liner", ">boron nitride<", "Effect of pull", "How the models are made"]
        positions = [page.index(part) for part in parts]
        self.assertEqual(positions, sorted(positions))

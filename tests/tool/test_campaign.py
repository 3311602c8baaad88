"""suggest and optimize from no runs on, under the structure of a table and stated constraints."""

import random
import unittest
from decimal import Decimal

from table_support import ToolCase, rows_of

SHARES = ("virgin (%)", "recycled (%)", "scrap (%)")
SHIELDS = ("shield_a", "shield_b", "shield_c")
RIDGE = ("--model", "ridge", "--trials", 0)


def make_mixtures(count):
    """Rounded shares, a one-hot shield and an integer pull. The lifetime and the cost rise with the virgin share."""
    generator = random.Random(5)
    rows = []
    for index in range(count):
        masses = [generator.uniform(1, 5) for _ in SHARES]
        row = {name: round(100 * mass / sum(masses), 1) for name, mass in zip(SHARES, masses)}
        row |= {name: int(name == SHIELDS[index % 3]) for name in SHIELDS} | {"pull": generator.randint(20, 40)}
        rows.append(row | {"lifetime": round(5 * row[SHARES[0]] - 4 * row["pull"] + 300 + generator.gauss(0, 2), 1),
                           "cost": round(10 * row[SHARES[0]] + generator.gauss(0, 3), 1)})
    return rows


def make_runs(count):
    """The columns are not in the order of their names."""
    pulls = (9.437, 6.007, 13.966, 11.991, 7.949, 12.924, 6.683, 10.435)
    return [{"pull": pull, "gap": 10 + index * 17 % 40, "shield": ("graphite", "CFC")[index % 2],
             "deflection": round(pull / 4 - 1.5 + index % 3 / 10, 2)} for index, pull in enumerate(pulls[:count])]


class Campaign(ToolCase):
    def advise(self, *arguments):
        return rows_of(self.call(*arguments).stdout)

    def assert_feasible(self, rows):
        self.assertTrue(rows)
        for row in rows:
            self.assertEqual(sum(Decimal(row[name]) for name in SHARES), 100)
            self.assertEqual(sorted(row[name] for name in SHIELDS), ["0", "0", "1"])
            self.assertTrue(row["pull"].isdigit())

    def test_first_design_keeps_steps_levels_and_constraints(self):
        result = self.result("suggest", "--range", "pull rate=6:14", "--range", "gap=11:51", "--step", "gap=5",
                             "--levels", "shield=CFC,graphite", "--constraint", "2*pull rate + gap <= 60", "--count", 8)
        self.assertTrue(result["exploring"])
        self.assertEqual(sorted(run["shield"] for run in result["runs"]), ["CFC"] * 4 + ["graphite"] * 4)
        for run in result["runs"]:
            self.assertEqual(run["gap"] % 5, 1)
            self.assertLessEqual(2 * run["pull rate"] + run["gap"], 60 + 1e-9)
        self.assert_refused(2, ["a >= 3", "a from 0 to 2"], "suggest", "--range", "a=0:2", "--constraint", "a >= 3")
        self.assert_refused(2, ["--range"], "suggest")

    def test_campaign_from_no_runs_finds_a_peak(self):
        bounds = ("--range", "pull=6:14", "--range", "gap=10:50", "--maximize", "y", "--count", 4)
        book = []
        for _ in range(5):
            runs = self.result("suggest", *bounds, *(("--runs", "book.csv") if book else ()))["runs"]
            book += [run | {"y": -((run["pull"] - 11) / 8) ** 2 - ((run["gap"] - 22) / 40) ** 2} for run in runs]
            self.write("book.csv", book)
        self.assertGreater(max(run["y"] for run in book), -0.003)

    def test_two_runs_are_enough_with_or_without_a_model(self):
        self.write("book.csv", [{"pull": 7, "gap": 12, "y": 1.2}, {"pull": 9, "gap": 40, "y": 2.5}])
        self.fit(target="book.csv")
        for start in (["model.json"], ["--runs", "book.csv"]):
            result = self.result("suggest", *start, "--maximize", "y", "--range", "pull=6:14", "--count", 3)
            self.assertTrue(result["exploring"])
            self.assertEqual(len({run["pull"] for run in result["runs"]}), 3)

    def test_result_columns_and_unplanned_rows_are_no_inputs(self):
        rows = [{"run": f"r{index}", "pull": 6.5 + index, "y": index % 3, "mass": 2.5 * index} for index in range(4)]
        command = ("suggest", "--runs", "book.csv", "--maximize", "y", "--count", 1)
        self.write("book.csv", [*rows, {"run": "r4", "pull": 7.2}])
        self.assertEqual(list(self.result(*command)["runs"][0]), ["pull"])
        self.write("book.csv", [*rows, {"run": "r4"}])
        self.assertEqual(self.result(*command, "--exclude", "mass")["pending"], 0)
        self.write("pool.csv", rows)
        self.assertIn("Inputs: mass, pull.", self.call("suggest", "--candidates", "pool.csv", "--maximize", "Y").stderr)

    def test_structure_is_kept_and_reported(self):
        self.write("book.csv", make_mixtures(30))
        self.fit(*RIDGE, target="book.csv", outputs="lifetime,cost")
        self.assert_feasible(self.advise("suggest", "model.json", "--count", 4))
        self.assert_feasible(self.advise("suggest", "--runs", "book.csv", "--maximize", "lifetime", "--limit", "cost=:400"))
        recipes = self.advise("optimize", "model.json", "--maximize", "lifetime", "--constraint", "virgin <= scrap")
        self.assert_feasible(recipes)
        self.assertLessEqual(float(recipes[0]["virgin (%)"]), float(recipes[0]["scrap (%)"]))
        self.assertEqual(sorted(self.result("suggest", "model.json", "--count", 1)["constraints"]),
                         ["recycled + scrap + virgin = 100", "shield_a + shield_b + shield_c = 1"])
        self.assertEqual(self.result("suggest", "model.json", "--count", 1, "--ignore-sums")["constraints"], [])

        best = self.advise("optimize", "model.json", "--maximize", "pull", "--limit", "lifetime=300:",
                           "--limit", "virgin=:30", "--reach", 5)[0]
        self.assertIn(best["pull"], ("36", "37"))  # 5 * 30 - 4 * pull >= 0

        front = self.advise("optimize", "model.json", "--minimize", "cost", "--maximize", "lifetime", "--report", "r.html")
        self.assert_feasible(front)
        self.assertEqual(len(front), 10)
        for name in ("cost", "lifetime"):
            self.assertEqual(front, sorted(front, key=lambda row, name=name: float(row[name])))
        for title in ("Best cost by run", "Front of cost and lifetime", "lifetime along pull"):
            self.assertIn(title, (self.folder / "r.html").read_text(encoding="utf-8"))

    def test_candidates_come_back_as_listed_and_pending_ones_are_taken(self):
        pool = [{"code": f"{index:03}", "x": index / 20, "note": f"lot {index}, new"} for index in range(21)]
        self.write("pool.csv", pool)
        book = [{"x": row["x"], "y": -abs(row["x"] - 0.55)} for row in pool[::4]]
        self.write("book.csv", book)
        self.fit("--model", "gp", "--folds", 6, target="book.csv")
        for start in (["model.json"], ["--runs", "book.csv"]):
            self.write("book.csv", book)
            command = ("suggest", *start, "--maximize", "y", "--candidates", "pool.csv", "--count")
            first = self.advise(*command, 1)[0]
            self.assertIn((first["code"], first["note"]), [(row["code"], row["note"]) for row in pool[9:15]])
            self.write("book.csv", [*book, {"x": first["x"], "y": ""}])
            remaining = [row["code"] for row in self.advise(*command, 50)]
            self.assertEqual(len(remaining), 14)
            self.assertNotIn(first["code"], remaining)

    def test_recipes_keep_away_from_failures(self):
        rows = [{"pull": index / 4, "y": index / 4 + index % 3 / 10, "single": "yes" if index < 24 else "no"}
                for index in range(40)]
        self.write("book.csv", rows)
        self.fit(*RIDGE, target="book.csv", outputs="y,single")
        best = self.result("optimize", "model.json", "--maximize", "y")["recipes"][0]
        self.assertTrue(4 < best["pull"] < 6)
        self.assertGreater(best["success_probability"], 0.7)

    def test_columns_keep_the_order_of_the_book_and_failed_runs_widen_no_range(self):
        self.write("book.csv", [*make_runs(8), {"pull": 25, "gap": 30, "shield": "CFC", "deflection": "failed"}])
        self.fit(*RIDGE, target="book.csv", outputs="deflection")
        for start in (["model.json"], ["--runs", "book.csv", "--minimize", "deflection"]):
            rows = self.advise("suggest", *start, "--count", 4)
            self.assertEqual(list(rows[0]), ["pull", "gap", "shield"])
            self.assertLessEqual(max(float(row["pull"]) for row in rows), 14)

    def test_sums_survive_blank_cells_and_a_typing_error(self):
        rows = make_mixtures(20)
        self.write("book.csv", [row | {SHARES[0]: ""} if index % 4 == 1 else row for index, row in enumerate(rows)])
        self.fit(*RIDGE, target="book.csv", outputs="lifetime,cost")
        self.assert_feasible(self.advise("suggest", "model.json", "--count", 2))
        self.write("book.csv", [rows[0] | {SHARES[0]: round(rows[0][SHARES[0]] + 10, 1)}, *rows[1:9]])
        self.assert_feasible(self.advise("suggest", "--runs", "book.csv", "--outputs", "lifetime,cost", "--count", 2))

    def test_pending_runs_show_structure(self):
        rows = make_mixtures(12)
        for count in (1, 2):
            self.write("book.csv", rows[:count] + [row | {"lifetime": "", "cost": ""} for row in rows[count:]])
            self.assert_feasible(self.advise("suggest", "--runs", "book.csv", "--maximize", "lifetime",
                                             "--limit", "cost=:400", "--count", 2))

    def test_goal_column_is_a_setting_on_evidence(self):
        rows = make_runs(8)
        self.write("book.csv", rows)
        self.write("pool.csv", [{"pull": 7.5 + index, "gap": 20, "shield": "CFC"} for index in range(3)])
        goal = ("--maximize", "pull", "--limit", "deflection=:1", "--count", 1)
        command = ("suggest", "--runs", "book.csv", *goal)
        self.assert_refused(2, ["pull could be a setting or a result", "--range", "--outputs"], *command)
        for evidence in (("--range", "pull=6:14"), ("--constraint", "pull + gap <= 50"), ("--candidates", "pool.csv")):
            self.assertIn("Outputs: deflection.", self.call(*command, *evidence).stderr)
        self.assertIn("Outputs: deflection.", self.call("suggest", "--candidates", "pool.csv", *goal).stderr)
        self.write("pool.csv", rows)
        self.write("book.csv", rows[:4])
        self.assertIn("Outputs: deflection.", self.call("suggest", "--runs", "book.csv", "--candidates", "pool.csv",
                                                        "--minimize", "deflection", "--count", 1).stderr)
        self.write("book.csv", [*rows[:7], rows[7] | {"deflection": ""}])
        self.assertIn("pull", self.advise(*command)[0])

    def test_text_is_an_input_of_a_short_book(self):
        command = ("suggest", "--runs", "book.csv", "--minimize", "deflection", "--count", 1)
        self.write("book.csv", make_runs(3))
        self.assertIn(self.advise(*command)[0]["shield"], ("graphite", "CFC"))
        self.write("book.csv", make_runs(3)[::2])
        self.assertEqual(self.advise(*command, "--levels", "shield=CFC")[0]["shield"], "CFC")

    def test_source_guides_the_first_run_unless_it_is_noise(self):
        generator = random.Random(3)
        points = [(generator.random(), generator.random()) for _ in range(40)]
        self.write("bowl.csv", [{"a": a, "b": b, "y": (a - 0.8) ** 2 + (b - 0.3) ** 2} for a, b in points])
        self.write("noise.csv", [{"a": a, "b": b, "y": generator.random()} for a, b in points])
        bounds = ("suggest", "--range", "a=0:1", "--range", "b=0:1", "--count", 2)
        first = self.result(*bounds, "--minimize", "y", "--source", "bowl.csv")["runs"][0]
        self.assertLess((first["a"] - 0.8) ** 2 + (first["b"] - 0.3) ** 2, 0.04)
        done = self.call(*bounds, "--minimize", "y", "--source", "noise.csv")
        self.assertIn("source is not used", done.stderr)
        self.assertEqual(done.stdout, self.call(*bounds, "--minimize", "y").stdout)
        self.assertIn("it needs a goal", self.call(*bounds, "--outputs", "y", "--source", "bowl.csv").stderr)

    def test_book_with_only_a_header_gives_the_column_order_and_units(self):
        (self.folder / "book.csv").write_text("date,pull (mm/h),gap,deflection\n")
        done = self.call("suggest", "--runs", "book.csv", "--range", "gap=10:50", "--range", "pull=6:14",
                         "--minimize", "deflection", "--count", 3)
        self.assertEqual([list(row) for row in rows_of(done.stdout)], [["pull (mm/h)", "gap"]] * 3)
        self.assertIn("Skipped: date", done.stderr)
        self.assert_refused(2, ["--range"], "suggest", "--runs", "book.csv", "--minimize", "deflection")

    def test_range_that_misses_every_run_is_reported(self):
        self.write("book.csv", make_runs(4))
        done = self.call("suggest", "--runs", "book.csv", "--range", "pull=0.1:0.25", "--minimize", "deflection")
        self.assertIn("pull from 6.007 to 13.966, all outside its range", done.stderr)

    def test_source_of_a_model_is_found_again(self):
        self.fit(*RIDGE, "--source", "source.csv")
        self.assertIn("learns from the model's source", self.call("suggest", "model.json", "--count", 1).stderr)
        (self.folder / "source.csv").unlink()
        self.assertIn("--source", self.call("suggest", "model.json", "--count", 1).stderr)


if __name__ == "__main__":
    unittest.main()

"""simulate furnace, optimize and suggest."""

import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

from table_support import TOOL, ToolCase, made_rows, rows_of

TABLES = Path(__file__).resolve().parents[2] / "examples" / "data"
SIMULATE = ("simulate", "furnace", "--material", "gaas")
CASE = dict(zip((f"x{k}" for k in range(1, 16)), (7, 0.25, 7, 3, 30, 150, 150, 25, 0.7, 25, 0.1, 12, -7, 10, 20)))


class FurnaceCase(ToolCase):
    def text(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def rows(self, name):
        return rows_of(self.text(name))


class Simulate(FurnaceCase):
    def test_shards_and_an_interrupted_run_give_the_same_table(self):
        for part in (0, 1):
            self.call(*SIMULATE, "--cases", 4, "--shard", f"{part}/2", "--out", f"part{part}.csv")
        parts = sorted(self.rows("part0.csv") + self.rows("part1.csv"), key=lambda row: int(row["case"]))

        arguments = (*SIMULATE, "--cases", "4", "--threads", "1", "--out", "whole.csv")
        with subprocess.Popen([TOOL, *arguments], cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as running:
            while running.poll() is None and not (self.folder / "whole.csv").exists():
                time.sleep(0.01)
            running.send_signal(signal.SIGINT)
        self.assertGreaterEqual(self.result(*arguments)["resumed"], 1)
        self.assertEqual(self.rows("whole.csv"), parts)
        self.assertEqual([row["case"] for row in parts], ["1", "2", "3", "4"])

        before = self.text("whole.csv")
        for change in (("--seed", 5), ("--set", "melt_emissivity=0.3")):
            self.assert_refused(1, ["cannot resume", "--overwrite"], *arguments, *change)
        self.assertEqual(self.text("whole.csv"), before)

    def test_a_row_of_the_shipped_tables_is_what_the_model_gives(self):
        for material in ("si", "ge", "gaas"):
            row = rows_of((TABLES / f"{material}.csv").read_text())[0]
            self.write("row.csv", [row])
            self.call("simulate", "furnace", "--material", material, "--from", "row.csv", "--out", f"{material}.csv")
            for name in ("deflection", "v_over_g", "x14_side_power_kw"):
                self.assertAlmostEqual(float(self.rows(f"{material}.csv")[0][name]) / float(row[name]), 1, delta=2e-3)

    def test_rows_that_fail_are_named_and_never_results(self):
        self.write("cases.csv", [{"run": "good", **CASE}, {"run": "wide", **CASE, "x4": 6.5}])
        done = self.call(*SIMULATE, "--from", "cases.csv", "--out", "out.csv", status=1)
        self.assertRegex(done.stderr, "Row 2.*x3_crucible_diameter_in = 7, x4_crystal_diameter_in = 6.5")
        self.assertEqual([row["run"] for row in self.rows("out.csv")], ["good"])
        self.assertEqual([(row["run"], row["status"]) for row in self.rows("out.failed.csv")], [("wide", "impossible")])

        self.write("cases.csv", [CASE])
        self.assert_refused(1, ["no case grew"], *SIMULATE, "--from", "cases.csv", "--set", "iterations=2", "--out", "short.csv")
        self.assertEqual(self.rows("short.csv"), [])

    def test_fields_and_report(self):
        self.write("cases.csv", [CASE])
        self.call(*SIMULATE, "--from", "cases.csv", "--out", "out.csv", "--fields", "fields", "--report", "page.html")
        deflection = float(self.rows("out.csv")[0]["deflection"])
        self.assertAlmostEqual(float(self.rows("fields/case_1_interface.csv")[0]["height_mm"]), -deflection, places=3)
        lines = self.text("fields/case_1.vtk").splitlines()
        point_count = int(lines[4].split()[1])
        cell_count = int(lines[5 + point_count].split()[1])
        cells = [[*map(int, line.split())] for line in lines[6 + point_count:][:cell_count]]
        self.assertEqual({index for cell in cells for index in cell[1:]}, set(range(point_count)))
        self.assertEqual(lines[7 + point_count + 2 * cell_count], f"POINT_DATA {point_count}")
        self.assertEqual(len(lines), 20 + 6 * point_count + 3 * cell_count)
        for words in ("convex" if deflection > 0 else "concave", "Turning anticlockwise", "Temperature (K)", "simulations"):
            self.assertIn(words, self.text("page.html"))

    def test_bad_input_is_refused_before_any_work(self):
        out = ("--out", "out.csv")
        self.assert_refused(2, ["--cases", "--from"], *SIMULATE, *out)
        self.assert_refused(2, ["i/n"], *SIMULATE, "--cases", 2, "--shard", "3/2", *out)
        self.assert_refused(2, ["x4_crystal_diameter_in"], *SIMULATE, "--cases", 2, "--range", "x4=9:10", *out)
        self.assert_refused(2, ["refinement", "melt_emissivity"], *SIMULATE, "--cases", 2, "--set", "colour=3", *out)
        self.assert_refused(1, ["x1_charge_kg"], *SIMULATE, "--from", "target.csv", *out)
        self.assert_refused(1, ["cannot resume"], *SIMULATE, "--cases", 2, "--out", "target.csv")
        self.write("cases.csv", [{**CASE, "x7": ""}])
        self.assert_refused(1, ["line 2", "x7", "missing"], *SIMULATE, "--from", "cases.csv", *out)
        self.write("cases.csv", [{name.replace("x11", "x11 (kg)"): value for name, value in CASE.items()}])
        self.assert_refused(1, ["kg", "mm/min"], *SIMULATE, "--from", "cases.csv", *out)
        self.assertFalse((self.folder / "out.csv").exists())


class Advice(FurnaceCase):
    def test_recipes_for_an_ordinary_table(self):
        self.fit("--model", "gp")
        recipes = self.result("optimize", "model.json", "--target", "y=2", "--levels", "gap=0.25,0.75")["recipes"]
        self.assertEqual(len(recipes), 3)
        for recipe in recipes:
            self.assertIn(recipe["gap"], (0.25, 0.75))
            self.assertAlmostEqual(recipe["y"], 2, delta=0.02)
            self.assertLess(recipe["y_low"], 2)
        for optimizer in ("ant-colony", "bayesian", "random"):
            best = self.result("optimize", "model.json", "--maximize", "y", "--fix", "speed=0.5", "--optimizer", optimizer,
                               "--trials", 60, "--count", 1)["recipes"][0]
            self.assertEqual(best["speed"], 0.5)
            self.assertAlmostEqual(best["power"], 0.524, delta=0.12)
        self.assert_refused(2, ["colour", "speed"], "optimize", "model.json", "--maximize", "y", "--fix", "colour=1")
        self.assert_refused(2, ["--minimize"], "optimize", "model.json")
        self.assert_refused(1, ["no feasible recipe"], "optimize", "model.json", "--maximize", "y", "--fix", "speed=30")

    def test_first_runs_can_be_built_and_follow_a_source_of_another_material(self):
        runs = rows_of((TABLES / "ge.csv").read_text())
        names = list(runs[0])[:15]
        too_wide = runs[0] | {"x4_crystal_diameter_in": runs[0]["x3_crucible_diameter_in"]}
        self.write("list.csv", [{name: row[name] for name in names} for row in (too_wide, *runs[1:3])])
        command = ("suggest", "--candidates", "list.csv", "--material", "ge", "--maximize", "v_over_g", "--count", 3)
        self.assertEqual(len(self.result(*command)["runs"]), 2)

        self.write("list.csv", [{name: row[name] for name in names} for row in runs])
        self.write("si.csv", rows_of((TABLES / "si.csv").read_text())[:40])
        first = rows_of(self.call(*command, "--source", "si.csv").stdout)[0]
        ranked = sorted(runs, key=lambda row: -float(row["v_over_g"]))
        self.assertIn(float(first[names[0]]), [float(row[names[0]]) for row in ranked[:12]])

    def test_no_advice_from_a_model_that_does_not_beat_the_mean(self):
        self.write("noise.csv", [{**row, "y": other["y"]} for row, other in zip(made_rows(40, 2), made_rows(40, 9))])
        self.fit("--model", "depthwise", "--trials", 0, target="noise.csv")
        self.assert_refused(1, ["does not beat the mean"], "optimize", "model.json", "--minimize", "y")
        self.assertTrue(self.result("suggest", "model.json", "--minimize", "y", "--count", 2)["exploring"])
        self.assertEqual(len(self.result("suggest", "model.json", "--count", 4)["runs"]), 4)

    def test_furnace_advice_predicts_the_total_power_and_can_be_simulated(self):
        shutil.copy(TABLES / "gaas.csv", self.folder)
        self.fit("--model", "gp", "--material", "gaas", "--folds", 3, target="gaas.csv", outputs="deflection,v_over_g")
        self.assert_refused(2, ["side_power_share"], "optimize", "model.json", "--target", "deflection=0", "--fix", "x14=3")
        self.call("optimize", "model.json", "--target", "deflection=0", "--fix", "x4=3,side_power_share=0.4", "--count", 1, "--out", "recipe.csv")
        self.call(*SIMULATE, "--from", "recipe.csv", "--out", "solved.csv")
        recipe, solved = self.rows("recipe.csv")[0], self.rows("solved.csv")[0]
        self.assertAlmostEqual(float(recipe["x14_side_power_kw"]) / float(recipe["total_power_kw"]), 0.4, places=3)
        self.assertAlmostEqual(float(recipe["total_power_kw"]) / float(solved["total_power_kw"]), 1, delta=0.05)

        self.call("suggest", "model.json", "--count", 2, "--out", "next.csv")
        done = self.result(*SIMULATE, "--from", "next.csv", "--out", "more.csv")
        self.assertEqual(done["cases"] + len(done["failures"]), 2)


if __name__ == "__main__":
    unittest.main()

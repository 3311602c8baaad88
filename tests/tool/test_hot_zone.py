"""simulate furnace with a hot zone, and fit with a simulator."""

import copy
import json
import math
import random
from pathlib import Path

from table_support import ToolCase, rows_of

PULLER = Path(__file__).resolve().parents[2] / "examples" / "data" / "puller_200mm.json"
SIMULATE = ("simulate", "furnace", "--hot-zone", "zone.json")
OVEN = {
    "materials": {"felt": {"conductivity": {"radial": 0.9, "axial": 0.2}, "emissivity": 0.7},
                  "graphite": {"conductivity": 65, "emissivity": 0.7}},
    "parts": [{"name": "case", "material": "felt", "polygon": [[0, 0], [90, 0], [90, 200], [0, 200]]},
              {"name": "cavity", "material": "vacuum", "polygon": [[0, 20], [70, 20], [70, 180], [0, 180]]},
              {"name": "heater", "material": "graphite", "polygon": [[0, 20], [40, 20], [40, 60], [0, 60]], "power_share": 1}],
    "outside": {"temperature": 300},
    "control": {"probe": [10, 50], "temperature": 1400},
}


def make_parametric_oven():
    zone = copy.deepcopy(OVEN)
    zone |= {"parameters": {"wall": 20, "set_point": 1400}, "probes": {"roof": [0, 180]}, "priors": {"wall": 1}}
    zone["parts"][0]["polygon"] = [[0, 0], ["70 + wall", 0], ["70 + wall", 200], [0, 200]]
    zone["control"]["temperature"] = "set_point"
    return zone


class HotZoneCase(ToolCase):
    def write_zone(self, zone):
        (self.folder / "zone.json").write_text(json.dumps(zone))

    def read_text(self, name):
        return (self.folder / name).read_text(encoding="utf-8")


class SimulateHotZone(HotZoneCase):
    def test_a_file_without_a_melt_is_complete(self):
        self.write_zone(OVEN)
        result = self.result(*SIMULATE, "--fields", "fields", "--report", "page.html")
        # The wall's inner face is a little below 1400 K, and passes all but the share of roof and floor.
        wall_kw = 2 * math.pi * 0.9 * 0.16 * 1100 / math.log(90 / 70) / 1000
        self.assertTrue(0.3 * wall_kw < result["total_power_kw"] < wall_kw)
        refined = self.result(*SIMULATE, "--set", "refinement=2")
        self.assertAlmostEqual(result["total_power_kw"] / refined["total_power_kw"], 1, delta=0.002)
        self.assertEqual([path.name for path in (self.folder / "fields").iterdir()], ["case_1.vtk"])
        self.assertNotIn("nan", self.read_text("fields/case_1.vtk"))
        self.assertIn("Temperature (K)", self.read_text("page.html"))

    def test_a_table_varies_parameters_in_its_own_units_and_keeps_failed_rows(self):
        self.write_zone(make_parametric_oven())
        self.write("cases.csv", [{"run": name, "wall (cm)": wall, "set_point (°C)": 1126.85, "roof": 5} for name, wall in (("007", 2), ("b", -8))])
        done = self.call(*SIMULATE, "--from", "cases.csv", "--out", "out.csv", status=1)
        self.assertIn("Case 2 gave no result: part case, vertex 2: r is -10", done.stderr)
        solved, failed = rows_of(self.read_text("out.csv"))
        self.assertAlmostEqual(float(solved["total_power_kw"]), self.result(*SIMULATE)["total_power_kw"], places=4)
        self.assertEqual((solved["run"], solved["roof_given"], failed["status"], failed["roof"]), ("007", "5", "impossible", ""))

    def test_faults_are_named(self):
        def assert_zone_refused(change, words):
            zone = copy.deepcopy(OVEN)
            change(zone)
            self.write_zone(zone)
            self.assert_refused(1, ["zone.json", *words], *SIMULATE)

        assert_zone_refused(lambda zone: zone["parts"][2]["polygon"].insert(1, [5]), ["part heater, vertex 2", "[r, z]"])
        assert_zone_refused(lambda zone: zone["parts"][2]["polygon"].append([40, 30]), ["part heater", "vertex 5"])
        assert_zone_refused(lambda zone: zone["parts"][2].update(powershare=1), ["part heater", "powershare", "power_share"])
        assert_zone_refused(lambda zone: zone["parts"][0].update(material="Felt"), ["part case", "felt, graphite, vacuum"])
        assert_zone_refused(lambda zone: zone["materials"]["felt"].update(emissivity=70), ["felt", "at most 1"])
        assert_zone_refused(lambda zone: zone["control"].update(temperature=20), ["above its temperature"])
        assert_zone_refused(lambda zone: zone.pop("control"), ["needs a control"])
        self.assert_refused(2, ["growth"], *SIMULATE, "--series", 3)

    def test_the_written_furnace_is_the_built_in_one(self):
        self.call("simulate", "furnace", "--material", "gaas", "--write-hot-zone", "zone.json")
        self.write("cases.csv", [dict(zip((f"x{k}" for k in range(1, 16)), (7, 0.25, 7, 3, 30, 150, 150, 25, 0.7, 25, 0.1, 12, -7, 10, 20), strict=True))])
        self.call("simulate", "furnace", "--material", "gaas", "--from", "cases.csv", "--out", "built_in.csv")
        (expected,), (actual,) = rows_of(self.read_text("built_in.csv")), rows_of(self.call(*SIMULATE, "--from", "cases.csv").stdout)
        for name in ("deflection", "v_over_g", "total_power_kw"):
            self.assertEqual(actual[name], expected[name])

    def test_a_series_follows_the_melt_down(self):
        result = self.result("simulate", "furnace", "--hot-zone", PULLER, "--series", 2, "--report", "run.html")
        first, last = result["results"]
        self.assertGreater(first["melt_depth_mm"], last["melt_depth_mm"] + 50)
        for words in ("Crystal length (mm)", "Von Mises stress (MPa)"):
            self.assertIn(words, self.read_text("run.html"))


class Calibrate(HotZoneCase):
    def measure_oven(self, name, count, seed):
        """The true felt conducts 1.4 times as well, and the heater delivers 90 % of its meter's reading."""
        generator = random.Random(seed)
        recipes = [{"wall": round(generator.uniform(12, 40), 1), "set_point": generator.randrange(900, 1600)} for _ in range(count)]
        self.write("recipes.csv", recipes)
        solved = self.result(*SIMULATE, "--from", "recipes.csv", "--set", "felt.conductivity_factor=1.4,heater.power_factor=0.9")
        runs = [recipe | {"roof (°C)": round(row["roof"] - 273.15 + generator.gauss(0, 1), 1),
                          "total_power (W)": round(1000 * row["total_power_kw"] * generator.gauss(1, 0.005))}
                for recipe, row in zip(recipes, solved["results"], strict=True)]
        self.write(name, runs)
        return runs

    def test_a_calibrated_hot_zone_predicts_and_advises(self):
        self.write_zone(make_parametric_oven())
        runs = self.measure_oven("runs.csv", 9, 1)
        runs[3]["roof (°C)"] /= 10
        self.write("runs.csv", runs)
        fitted = self.fit("--simulator", "zone.json", "--report", "fit.html", target="runs.csv", outputs="roof")
        self.assertEqual((fitted["inputs"], fitted["evidence"]), (["set_point", "wall"], ["total_power_kw", "roof"]))
        self.assertEqual([(cell["row"], cell["column"]) for cell in fitted["suspects"]], [(4, "roof")])
        parameters = {entry["name"]: entry for entry in fitted["parameters"]}
        felt = parameters["felt.conductivity_factor"]
        self.assertTrue(felt["determined"] and felt["low"] < 1.4 < felt["high"], felt)
        self.assertFalse(all(entry["determined"] for entry in parameters.values()))
        self.assertIn("The runs cannot determine", self.read_text("fit.html"))

        later = self.measure_oven("later.csv", 12, 2)
        pairs = list(zip(self.predict("--interval", 0.9, table="later.csv"), (run["roof (°C)"] for run in later), strict=True))
        self.assertLess(max(abs(float(row["roof"]) - truth) for row, truth in pairs), fitted["comparisons"][0]["uncalibrated_rmse"] / 5)
        self.assertGreaterEqual(sum(float(row["roof_low"]) < truth < float(row["roof_high"]) for row, truth in pairs), 9)
        self.write("odd.csv", [{"wall": -80, "set_point": 1200}, {"wall": "", "set_point": 1200}, {"wall": 20, "set_point": 3000}])
        flags = [row["outside_range"] for row in self.predict(table="odd.csv")]
        self.assertTrue(flags[0].startswith("simulator (part case") and "wall is blank" in flags[1] and flags[2] == "set_point", flags)

        (recipe,) = self.result("optimize", "model.json", "--minimize", "set_point", "--limit", "roof=400:", "--count", 1)["recipes"]
        self.assertTrue(400 <= recipe["roof"] < 410, recipe)
        self.write("recipe.csv", [{name: recipe[name] for name in ("wall", "set_point")}])
        self.assertAlmostEqual(float(self.predict(table="recipe.csv")[0]["roof"]), recipe["roof"], places=6)
        self.assertEqual(len(self.result("suggest", "model.json", "--target", "roof=400", "--count", 3)["runs"]), 3)

    def test_advised_heater_powers_are_those_that_the_recipe_needs(self):
        zone = make_parametric_oven()
        zone["parameters"] |= {"low_kw": 1, "high_kw": 1}
        zone["parts"][2]["power_share"] = "low_kw"
        zone["parts"].append({"name": "top", "material": "graphite", "polygon": [[0, 150], [40, 150], [40, 160], [0, 160]], "power_share": "high_kw"})
        self.write_zone(zone)
        self.write("recipes.csv", [{"set_point": 900 + 100 * index, "low_kw": 1 + index % 3, "high_kw": 1} for index in range(7)])
        solved = self.result(*SIMULATE, "--from", "recipes.csv")["results"]
        self.write("runs.csv", [{"set_point": row["set_point"], "low (W)": 1000 * row["power_kw.heater"], "high_kw": row["power_kw.top"], "roof": row["roof"]}
                                for row in solved])
        self.fit("--simulator", "zone.json", target="runs.csv", outputs="roof")
        self.assert_refused(2, ["high_kw", "total power follows"], "optimize", "model.json", "--minimize", "high_kw")
        self.call("optimize", "model.json", "--target", "roof=1100", "--count", 1, "--out", "advice.csv")
        (recipe,) = self.result(*SIMULATE, "--from", "advice.csv")["results"]
        self.assertAlmostEqual(recipe["high_kw"] / recipe["power_kw.top"], 1, delta=0.01)

    def test_a_furnace_table_in_other_units_gives_the_same_model(self):
        runs = [dict(list(row.items())[:16]) for row in rows_of((PULLER.parent / "ge.csv").read_text())[:20]]
        factors = {"x4_crystal_diameter_in": ("x4 (mm)", 25.4), "x14_side_power_kw": ("x14 (W)", 1000)}
        converted = [{factors.get(name, (name, 1))[0]: factors.get(name, (name, 1))[1] * float(value) for name, value in run.items()} for run in runs]
        errors = []
        for rows in (runs, converted):
            self.write("runs.csv", rows)
            errors.append(self.fit("--material", "ge", "--model", "ridge", "--trials", 0, target="runs.csv", outputs="deflection")["results"][0]["test_rmse"])
        self.assertAlmostEqual(errors[0] / errors[1], 1, places=4)
        self.assertEqual(len(self.result("suggest", "model.json", "--count", 2)["runs"]), 2)

    def test_the_built_in_furnace_takes_its_logged_power_as_evidence_alone(self):
        runs = [dict(list(row.items())[:17]) for row in rows_of((PULLER.parent / "ge.csv").read_text())[2:6]]
        self.write("runs.csv", runs[:3])
        arguments = ("fit", "--target", "runs.csv", "--outputs", "deflection", "--out", "model.json")
        self.assertIn("--simulator built-in", self.call(*arguments).stderr)
        self.assert_refused(2, ["--material"], *arguments, "--simulator", "built-in")
        fitted = self.result(*arguments, "--simulator", "built-in", "--material", "ge")
        self.assertEqual(fitted["evidence"], ["deflection", "v_over_g", "total_power_kw"])
        powers = ("x14_side_power_kw", "x15_bottom_power_kw")
        self.write("new.csv", [runs[3], runs[3] | {name: 10 * float(runs[3][name]) for name in powers}])
        for row in self.predict():
            self.assertAlmostEqual(float(row["deflection"]), float(runs[3]["deflection"]), delta=0.3)
        self.assertAlmostEqual(*(float(row["deflection"]) for row in self.predict()), places=4)
        unsteady = (13.5, 0.1389, 5.808, 2.187, 44.4, 167.3, 174.4, 49.58, 0.5179, 44.61, 1.035, 6.377, -3.008, 1.867, 0.3062)
        self.write("new.csv", [dict(zip(list(runs[0])[:15], unsteady, strict=True))])
        self.assertLess(float(self.predict()[0]["deflection"]), -10)  # with a damped melt; the runs' mean is above -5
        self.write("runs.csv", [{name: value for name, value in run.items() if not name.startswith("x9")} for run in runs])
        self.assert_refused(1, ["x9_shield_emissivity", "--set x9=VALUE"], *arguments, "--simulator", "built-in", "--material", "ge")

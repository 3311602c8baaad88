"""`boule import` against the predictions that XGBoost and LightGBM recorded in tests/io/imports."""

import pathlib

from table_support import ToolCase, rows_of

FIXTURES = pathlib.Path(__file__).resolve().parents[1] / "io" / "imports"
EXPECTED = rows_of((FIXTURES / "expected.csv").read_text(encoding="utf-8"))
INPUTS = ("pull speed", "shield", "coil", "grade")
XGBOOST = ("import", FIXTURES / "xgboost_early_stopped.json", "--from", "xgboost", "--out", "model.json")
LIGHTGBM = ("import", FIXTURES / "lightgbm_categories.txt", "--from", "lightgbm", "--out", "model.json")


class Import(ToolCase):
    def assert_predictions(self, expected_column, headings=INPUTS, output_column="y"):
        self.write("rows.csv", [{heading: row[name] for heading, name in zip(headings, INPUTS)} for row in EXPECTED])
        predictions = self.predict(table="rows.csv")
        self.assertEqual(len(predictions), len(EXPECTED))
        for predicted, expected in zip(predictions, EXPECTED):
            self.assertAlmostEqual(float(predicted[output_column]), float(expected[expected_column]), delta=1e-5)

    def test_best_iteration_is_honoured_and_reported(self):
        self.assertIn("--all-trees", self.call(*XGBOOST).stderr)
        self.assertEqual(self.result(*XGBOOST)["dropped_trees"], 2)
        self.assert_predictions("xgboost_best")
        self.assertEqual(self.result(*XGBOOST, "--all-trees")["dropped_trees"], 0)
        self.assert_predictions("xgboost_all")

    def test_classifier_in_ubjson_gives_probabilities(self):
        self.call("import", FIXTURES / "xgboost_classifier.ubj", "--from", "xgboost", "--out", "model.json")
        self.assert_predictions("xgboost_classifier", output_column="y_probability")

    def test_pandas_categories_are_applied(self):
        self.call(*LIGHTGBM)
        self.assert_predictions("lightgbm")

    def test_stored_names_match_in_any_order(self):
        self.call(*LIGHTGBM, "--inputs", "grade,Coil,pull speed,shield")
        self.assert_predictions("lightgbm")

    def test_new_names_must_be_in_the_order_of_the_model(self):
        self.assert_refused(2, ["--inputs", "pull speed, shield, coil, grade"], *XGBOOST, "--inputs", "coil,v,shield,grade")
        self.call(*XGBOOST, "--inputs", "v,shield,coil,grade")
        self.assert_predictions("xgboost_best", headings=("v", *INPUTS[1:]))

    def test_repeated_names_are_refused_with_a_working_remedy(self):
        self.assert_refused(2, ["two inputs", "--inputs"], *XGBOOST, "--inputs", "a,a,b,y")
        self.assert_refused(2, ["--outputs"], *XGBOOST, "--inputs", "a,c,b,y")
        self.call(*XGBOOST, "--inputs", "a,c,b,y", "--outputs", "z")
        self.assert_predictions("xgboost_best", headings="acby", output_column="z")

    def test_ambiguous_category_columns_are_refused_with_a_working_remedy(self):
        text = (FIXTURES / "lightgbm_categories.txt").read_text(encoding="utf-8")
        text = text.replace("max_feature_idx=3", "max_feature_idx=4").replace("coil grade", "coil grade count")
        (self.folder / "ambiguous.txt").write_text(text.replace("[0:2]", "[0:2] [0:2]"), encoding="utf-8")
        command = ("import", "ambiguous.txt", *LIGHTGBM[2:])
        self.assert_refused(2, ["--category-columns", "3 inputs"], *command)
        self.assert_refused(2, ["pull_speed"], *command, "--category-columns", "pull_speed,coil,grade")
        self.call(*command, "--category-columns", "grade,shield,coil")
        self.write("rows.csv", [{name: row[name] for name in INPUTS} | {"count": 1} for row in EXPECTED])
        self.assertAlmostEqual(float(self.predict(table="rows.csv")[0]["y"]), float(EXPECTED[0]["lightgbm"]), delta=1e-5)
        self.assert_refused(2, ["omit"], *XGBOOST, "--category-columns", "shield")

    def test_levels_that_differ_only_in_case_are_refused(self):
        text = (FIXTURES / "lightgbm_categories.txt").read_text(encoding="utf-8")
        (self.folder / "case.txt").write_text(text.replace('"quartz"', '"MO"'), encoding="utf-8")
        self.assert_refused(1, ["shield", '"MO" and "Mo"'], "import", "case.txt", *LIGHTGBM[2:])

"""The model auto through the tool: its time limit, related outputs, and its candidates by name."""

import math
import random

from table_support import ToolCase, made_rows


def make_two_output_rows(row_count, seed, noise):
    """Rows whose `cheap` is precise, and whose `costly` is a line through it, with noise."""
    generator = random.Random(seed)
    rows = []
    for _ in range(row_count):
        a, b, c = (round(generator.random(), 4) for _ in range(3))
        value = math.sin(6 * a) + 2 * math.cos(5 * b) * c
        rows.append({"a": a, "b": b, "c": c, "cheap": round(value + generator.gauss(0, 0.02), 4),
                     "costly": round(5 - 3 * value + generator.gauss(0, noise), 4)})
    return rows


class Auto(ToolCase):
    def get_error(self, rows, output):
        self.write("new.csv", [{name: value for name, value in row.items() if name not in ("y", "cheap", "costly")}
                               for row in rows])
        pairs = zip(rows, self.predict(), strict=True)
        return math.sqrt(sum((row[output] - float(predicted[output])) ** 2 for row, predicted in pairs) / len(rows))

    def check_related_output_helps(self, rows):
        self.write("runs.csv", rows)
        fresh_rows = make_two_output_rows(300, 2, 0)
        self.fit("--inputs", "a,b,c", target="runs.csv", outputs="costly")
        error_alone = self.get_error(fresh_rows, "costly")
        result = self.fit(target="runs.csv", outputs="cheap,costly")
        self.assertIn("costly also learns from", " ".join(result["notes"]))
        self.assertLess(self.get_error(fresh_rows, "costly"), 0.6 * error_alone)

    def test_rarely_measured_output_learns_from_another(self):
        rows = make_two_output_rows(90, 1, 0.1)
        self.check_related_output_helps([row if index % 6 == 0 else row | {"costly": ""}
                                         for index, row in enumerate(rows)])

    def test_noisy_output_learns_from_a_precise_one(self):
        self.check_related_output_helps(make_two_output_rows(50, 1, 1.5))

    def test_output_does_not_learn_from_its_own_held_out_lots(self):
        generator = random.Random(3)
        rows = []
        for index, row in enumerate(make_two_output_rows(20, 1, 0)):
            effect = generator.gauss(0, 2)
            rows += [{"lot": f"L{index}", "a": round(row["a"] + generator.gauss(0, 0.05), 4), "b": row["b"],
                      "cheap": round(effect + generator.gauss(0, 0.05), 4), "costly": "" if run else round(effect, 4)}
                     for run in range(6)]
        self.write("runs.csv", rows)
        result = self.fit("--group", "lot", target="runs.csv", outputs="costly,cheap")
        self.assertNotIn("also learns from", " ".join(result["notes"]))
        self.assertGreater(result["results"][0]["test_rmse"], 1.2)

    def test_time_limit_leaves_out_candidates_and_says_so(self):
        summary = self.fit("--source", "source.csv", "--time-limit", "1e-6")["results"][0]["summary"]
        self.assertIn("The time limit left out", " ".join(summary["notes"]))
        self.assertLess(self.get_error(made_rows(200, 3), "y"), 0.4)

    def test_time_limit_that_is_not_reached_changes_nothing(self):
        self.fit()
        expected = self.predict()
        self.fit("--time-limit", 1000)
        self.assertEqual(self.predict(), expected)

    def test_time_limit_is_refused_where_it_cannot_hold(self):
        command = ("fit", "--target", "target.csv", "--outputs", "y", "--out", "model.json", "--time-limit")
        self.assert_refused(2, ["--time-limit", "above 0"], *command, 0)
        self.assert_refused(2, ["--time-limit applies to the model auto", "--trials"], *command, 5, "--model", "svr")

    def test_candidates_are_models_by_name(self):
        for name in ("extra-trees", "polynomial", "single-index"):
            self.fit("--model", name, "--trials", 0)
            self.assertLess(self.get_error(made_rows(200, 3), "y"), 0.35, name)

"""Ways in which a run could reach both sides of a fold, and results that could overwrite or mislead."""

import random

from table_support import QUICK, ToolCase


def noise_by_run():
    """Each run's y is drawn once, so no model has skill on a new run."""
    draw = random.Random(1)
    runs = [(draw.random(), draw.gauss(0, 1)) for _ in range(16)]
    return [{"sample": f"S{k}-{i // 2}", "run": f"R{k}", "phase": "early" if i < 4 else "late", "a": a,
             "b": draw.random(), "y": y} for k, (a, y) in enumerate(runs) for i in range(8)]


class HeldOutRuns(ToolCase):
    def skill(self, rows, *arguments):
        self.write("runs.csv", rows)
        return self.fit(*QUICK, *arguments, target="runs.csv")["results"][0]["skill"]

    def test_the_run_outranks_samples_numbered_within_it(self):
        self.assertLess(self.skill(noise_by_run()), 0.4)

    def test_a_label_on_the_first_row_alone_survives_selection(self):
        rows = [{**row, "run": row["run"] if i % 8 == 0 else ""} for i, row in enumerate(noise_by_run())]
        for row in rows:
            del row["sample"]
        self.assertLess(self.skill(rows, "--where", "phase=late"), 0.4)

    def test_runs_cut_into_source_and_target_are_refused(self):
        self.write("runs.csv", noise_by_run())
        self.assert_refused(1, ["every run of the source"], "study", "--target", "runs.csv", "--source", "runs.csv",
                            "--source-where", "phase=early", "--target-where", "phase=late", "--outputs", "y")

    def test_a_report_cannot_overwrite_the_model(self):
        self.assert_refused(2, ["two results"], "fit", "--target", "target.csv", "--outputs", "y", *QUICK,
                            "--out", "n.json", "--report", "./n.json")

    def test_a_switch_with_a_gap_keeps_its_two_levels(self):
        rows = [{"a": (i * 7 % 30) / 30, "magnet": i % 2 if i != 5 else "", "y": (i * 7 % 30) / 30 + 2 * (i % 2)} for i in range(30)]
        self.write("switch.csv", rows)
        self.fit("--model", "ridge", "--trials", 0, target="switch.csv")
        recipes = self.result("optimize", "model.json", "--target", "y=1.5")["recipes"]
        self.assertLessEqual({recipe["magnet"] for recipe in recipes}, {0, 1})

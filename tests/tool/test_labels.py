"""Labels pass through as typed, but never as a formula or as a command to a terminal."""

import json
from xml.etree import ElementTree

from command_support import FURNACE_HEADER, FURNACE_ROW, CommandCase, build_arguments
from table_support import rows_of

CONTROLS = "\x1b\x07\x7f\x9b\u202e\u2066\uffff"


class Labels(CommandCase):
    def predict_labels(self, name, labels, *flags):
        self.write_file("rows.csv", f"{name},speed,power,gap\n" + "".join(f'"{label}",0.5,0.5,0.5\n' for label in labels))
        return self.run_tool("predict", "model.json", "rows.csv", *flags).stdout

    def assert_no_controls(self, text):
        self.assertEqual(set(text) & set(CONTROLS), set())

    def test_ids_are_written_as_typed(self):
        for labels in (["0042", "30260314000000001", "30260314000000002", "200000"],
                       ["0042", "98765432109876543210", "2E3", "-2E3", "2.50", "2.5"]):
            self.assertEqual([row["run_id"] for row in rows_of(self.predict_labels("run_id", labels))], labels)
            records = json.loads(self.predict_labels("run_id", labels, "--json"))["predictions"]
            self.assertEqual([record["run_id"] for record in records], labels)

    def test_no_label_is_a_formula(self):
        formulas = ["=1+1", "\t=1+1", " +A1", "\u200b@SUM(A1)", "-1E5+A1", "\uff1d1+1", "\u3000\uff0d2+3"]
        for row in rows_of(self.predict_labels("note", formulas)):
            self.assertTrue(row["note"].startswith("'"), row)

    def test_controls_are_escaped_on_standard_output_and_kept_in_data(self):
        label = f"a{CONTROLS}z"
        for flags in ((), ("--out", "/dev/stdout")):
            self.assertEqual(rows_of(self.predict_labels("note", [label], *flags))[0]["note"], json.dumps(label)[1:-1]
                             .replace("\x7f", "\\u007f"))
        output = self.predict_labels("note", [label], "--json")
        self.assert_no_controls(output)
        self.assertEqual(json.loads(output)["predictions"][0]["note"], label)
        self.predict_labels("note", [label], "--out", "out.csv")
        self.assertIn(label, (self.directory / "out.csv").read_text(encoding="utf-8"))

    def test_controls_in_a_column_name_reach_no_terminal_or_report(self):
        name = "y\u202e\uffffz"
        text = (self.directory / "target.csv").read_text()
        self.write_file("target.csv", text.replace("gap,y\n", f"g{CONTROLS}p,{name}\n"))
        arguments = build_arguments("fit", {"--outputs": name, "--report": "page.html", "--plots": "plots"})
        for result in (self.run_tool(*arguments), self.run_tool("inspect", "target.csv"),
                       self.run_tool("inspect", CONTROLS, "--json", status=1), self.run_tool(CONTROLS, status=2),
                       self.run_tool(*build_arguments("fit"), status=1)):
            self.assert_no_controls(result.stdout + result.stderr)
        self.assert_no_controls((self.directory / "page.html").read_text(encoding="utf-8"))
        plots = [ElementTree.parse(path).getroot() for path in (self.directory / "plots").iterdir()]
        self.assertIn("\\uffff", "".join(text for plot in plots for text in plot.itertext()))

    def test_bytes_that_are_not_utf8_are_escaped(self):
        self.assertIn("a\\x9b\\xe2.csv", self.run_tool("inspect", "a\udc9b\udce2.csv", status=1).stderr)

    def test_the_furnace_copies_further_columns(self):
        self.write_file("cases.csv", f"run_id,field_mt,status,{FURNACE_HEADER}\n0042,12.5,planned,{FURNACE_ROW}\n")
        for _ in range(2):
            self.assertIn("not simulated: field_mt.", self.run_tool(*build_arguments("simulate furnace")).stderr)
            row = rows_of((self.directory / "solved.csv").read_text())[0]
            self.assertEqual((row["run_id"], row["field_mt"], row["status"]), ("0042", "12.5", "planned"))

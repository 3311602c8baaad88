"""The tool writes the options in the library's errors and notes as its own flags."""

import pathlib
import re

from table_support import QUICK, ToolCase, made_rows

INCLUDE_DIRECTORY = pathlib.Path(__file__).resolve().parents[2] / "include"
COMMANDS = ("fit", "sensor fit", "sensor predict", "sensor run", "diameter", "import", "export", "optimize")
RENAMED = {"ranges": "range", "targets": "target",
           "target_materials": "material", "sources": "source", "replay::lot": "lot-name", "simulator_choice::values": "set"}


class OptionNames(ToolCase):
    def test_error_names_flags_with_values(self):
        (self.folder / "a.csv").write_text("a;b\n1,234;5\n")
        self.assert_refused(1, ["give --decimal comma or --decimal point"], "inspect", "a.csv")
        (self.folder / "a.csv").write_text("A,1,2\nB,3,4\n")
        self.assert_refused(1, ["--header-line 1 if", "--header-line 0 if"], "inspect", "a.csv")
        self.assert_refused(2, ["--source-where needs --source"], "fit", "--target", "target.csv", "--outputs", "y",
                            "--source-where", "gap>0", "--out", "model.json")

    def test_cell_that_spells_an_option_is_unchanged(self):
        (self.folder / "a.csv").write_text("a,b\n1,2\n3,read_options::missing\n5,6\n7,8\n")
        self.assert_refused(1, ['"read_options::missing" is not a number', "give --missing with"], "inspect", "a.csv")

    def test_note_names_flags_in_json_and_report(self):
        self.write("runs.csv", [row | {"run": f"r{index // 4}"} for index, row in enumerate(made_rows(40, 2))])
        result = self.fit(*QUICK, "--report", "report.html", target="runs.csv")
        self.assertIn("--group none holds out", " ".join(result["notes"]))
        self.assertIn("--group none holds out", (self.folder / "report.html").read_text(encoding="utf-8"))

    def test_reading_of_a_followed_file_names_flags(self):
        (self.folder / "log.csv").write_text("A,1,2\nB,3,4\n")
        (self.folder / "devices.json").write_text('{"devices": [{"type": "follow", "path": "log.csv"}]}')
        model = INCLUDE_DIRECTORY.parent / "tests/io/version_1/sensors/svr.json"
        result = self.call("sensor", "run", model, "--config", "devices.json", "--check", "--json", status=1)
        self.assertIn("--header-line 1", result.stdout)

    def test_every_library_option_has_a_flag(self):
        help_text = "".join(self.call(*command.split(), "--help").stdout for command in COMMANDS)
        flags = set(re.findall(r"--([a-z-]+)", help_text))
        headers = "".join(path.read_text(encoding="utf-8") for path in INCLUDE_DIRECTORY.rglob("*.hpp"))
        options = set(re.findall(r'option_ref(?: \w+)?\{\s*"([\w:]+)"', headers))
        self.assertGreater(len(options), 15)
        for option in options:
            field = option.split("::")[-1]
            self.assertIn(RENAMED.get(option, RENAMED.get(field, field)).replace("_", "-"), flags, option)

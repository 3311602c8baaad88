"""What all commands share: help, exit statuses, reading options, progress and interruption."""

import json
import os
import pty
import re
import signal
import subprocess

from table_support import QUICK, TOOL, ToolCase

FIT = ("fit", "--target", "target.csv", "--outputs", "y")


class Frame(ToolCase):
    def test_version_and_an_example_in_each_help(self):
        self.assertRegex(self.call("--version").stdout, r"^boule \S+\n$")
        for command in ("inspect", "shift", "study", "fit", "predict", "import"):
            self.assertIn(f"Example:\n  boule {command} ", self.call(command, "--help").stdout)

    def test_bad_usage_gives_2(self):
        self.call(status=2)
        self.assert_refused(2, ["frobnicate"], "frobnicate")
        self.assert_refused(2, ["--out"], *FIT)
        for option, value, word in (("--model", "forest", "depthwise"), ("--trials", "-1", "--trials"),
                                    ("--seed", "x", "--seed"), ("--decimal", "dot", "comma"),
                                    ("--encoding", "klingon", "--encoding"), ("--strategy", "merged", "no source")):
            self.assert_refused(2, [word], *FIT, "--out", "m", option, value)
        self.assert_refused(2, ["tres", "trees"], *FIT, "--out", "m", *QUICK, "--set", "tres=3")

    def test_bad_data_gives_1_and_leaves_files_whole(self):
        (self.folder / "old.json").write_text("old")
        lines = (self.folder / "target.csv").read_text().splitlines()
        lines[7] = lines[7].rsplit(",", 2)[0] + ",wide,1"
        (self.folder / "target.csv").write_text("\n".join(lines))
        self.assert_refused(1, ["target.csv", "line 8", "gap", "wide"], *FIT, "--out", "old.json")
        self.assertEqual((self.folder / "old.json").read_text(), "old")
        self.assertIn("wide", json.loads(self.call("inspect", "target.csv", "--json", status=1).stdout)["error"])
        self.assertEqual(self.result("inspect", "target.csv", "--missing", "wide")["columns"][3]["missing"], 1)
        self.assert_refused(1, ["absent.csv"], "inspect", "absent.csv")
        self.assert_refused(1, ["nowhere/m"], *FIT, "--out", "nowhere/m")

    def test_an_input_is_never_overwritten(self):
        before = (self.folder / "target.csv").read_bytes()
        self.assert_refused(2, ["is an input"], *FIT, "--out", "./target.csv")
        self.assertEqual((self.folder / "target.csv").read_bytes(), before)
        self.assert_refused(2, ["two results"], *FIT, "--out", "m", "--report", "m")

    def test_inspect_reads_standard_input_in_any_locale(self):
        done = self.call("inspect", "-", "--json", input="直径 (mm);who\n1,5;a\nNA;b\n2,5;c\n",
                         env={**os.environ, "LC_ALL": "de_DE.UTF-8"})
        read = json.loads(done.stdout)
        self.assertEqual(read["rows"], 3)
        self.assertEqual(read["columns"][0], {"name": "直径", "unit": "mm", "kind": "number", "missing": 1,
                                              "mean": 2, "min": 1.5, "max": 2.5})
        self.assertIsNone(read["columns"][1]["mean"])

    def test_a_terminal_shows_time_left_and_an_interrupt_writes_nothing(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        command = [TOOL, *FIT, "--out", "m.json", "--model", "depthwise", "--trials", "100000", "--threads", "1"]
        with subprocess.Popen(command, stderr=theirs, cwd=self.folder) as process:
            os.close(theirs)
            shown = b""
            while not re.search(rb"\[[#.]+\] \d+/\d+, \d+ (s|min) left", shown):
                shown += os.read(ours, 4096)
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.wait(timeout=60), 130)
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["new.csv", "source.csv", "target.csv"])

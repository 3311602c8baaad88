"""A quick, valid command line for every command, and the files that those read."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from functools import cache
from pathlib import Path

from table_support import TOOL, made_rows

FIXTURES = Path(__file__).resolve().parents[1] / "io"
TABLES = "--target target.csv --outputs y"
LOTS = "lot_a.csv lot_b.csv --output diameter --inputs pull_speed,length,mass_increment --max-lag 4"
COMMAND_LINES = {
    "diameter": "lot_a.csv --material si",
    "export": "model.json --name puller --out exported",
    "fit": f"{TABLES} --model ridge --strategy none --trials 0 --folds 2 --out fitted.json",
    "import": "booster.txt --from lightgbm --out imported.json",
    "inspect": "target.csv",
    "optimize": "model.json --maximize y --count 1 --trials 30",
    "predict": "model.json new.csv",
    "sensor compare": f"{LOTS} --models mass",
    "sensor delays": LOTS,
    "sensor fit": f"{LOTS} --model mass --out fitted.json",
    "sensor predict": "sensor.json lot_a.csv",
    "sensor run": "sensor.json --replay lot_a.csv",
    "shift": f"{TABLES} --source new.csv --permutations 3",
    "simulate furnace": "--material gaas --from cases.csv --set tolerance=0.01 --out solved.csv",
    "simulate tail": "--lots 2 --period 60 --out lots",
    "study": f"{TABLES} --models ridge --trials 0 --folds 2",
    "suggest": "model.json --count 2",
}
FURNACE_HEADER = ",".join(f"x{index}" for index in range(1, 16))
FURNACE_ROW = "7,0.25,7,3,30,150,150,25,0.7,25,0.1,12,-7,10,20"
IMPOSSIBLE_ROW = FURNACE_ROW.replace("7,3,", "7,6.5,")


def build_arguments(command, overrides=None):
    """The command's line from COMMAND_LINES, with the options in `overrides` replaced or added."""
    arguments = f"{command} {COMMAND_LINES[command]}".split()
    if "--write-hot-zone" in (overrides or {}):  # it solves nothing
        arguments = arguments[:arguments.index("--from")]
    if "--series" in (overrides or {}):
        arguments = [*command.split(), "--hot-zone", str(FIXTURES.parents[1] / "examples/data/puller_200mm.json")]
    for option, value in (overrides or {}).items():
        if option in arguments:
            arguments[arguments.index(option) + 1] = str(value)
        else:
            arguments += [option, str(value)]
    return arguments


@cache
def get_help(*command):
    return subprocess.run([TOOL, *command, "--help"], capture_output=True, text=True, check=True).stdout


def list_commands(*parent):
    """Every command that the tool's help lists, such as "fit" and "sensor fit"."""
    section = get_help(*parent).partition("ubcommands:")[2] or get_help(*parent).partition("SUBCOMMANDS:")[2]
    names = re.findall(r"^  ([a-z][a-z-]*) ", section, re.MULTILINE)
    return [command for name in names for command in list_commands(*parent, name)] or [" ".join(parent)]


def list_options(command):
    """Each option of the command, with the name of its value; that of a flag is empty."""
    return dict(re.findall(r"^ {1,12}(--[a-z-]+) ?([A-Z][\w=:,/]*)?", get_help(*command.split()), re.MULTILINE))


class CommandCase(unittest.TestCase):
    """Runs in a copy of the input files, with a home and a temporary directory of its own."""

    @classmethod
    def setUpClass(cls):
        cls.root = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.environment = {**os.environ, "HOME": str(cls.root / "home"), "TMPDIR": str(cls.root), "XDG_STATE_HOME": ""}
        cls.inputs = cls.root / "inputs"
        cls.inputs.mkdir()
        for name, seed in (("target.csv", 2), ("new.csv", 3)):
            rows = made_rows(24, seed)
            (cls.inputs / name).write_text("".join(",".join(map(str, row)) + "\n" for row in [rows[0], *map(dict.values, rows)]))
        (cls.inputs / "cases.csv").write_text(f"{FURNACE_HEADER}\n{FURNACE_ROW}\n")
        shutil.copy(FIXTURES / "imports/lightgbm.txt", cls.inputs / "booster.txt")

        def run_setup(arguments):
            subprocess.run([TOOL, *arguments], cwd=cls.inputs, env=cls.environment, capture_output=True, check=True)

        run_setup(build_arguments("simulate tail", {"--out": "."}))
        (cls.inputs / "lot_1.csv").rename(cls.inputs / "lot_a.csv")
        (cls.inputs / "lot_2.csv").rename(cls.inputs / "lot_b.csv")
        run_setup(build_arguments("fit", {"--out": "model.json"}))
        run_setup(build_arguments("sensor fit", {"--out": "sensor.json"}))

    def setUp(self):
        self.reset_directory()

    def reset_directory(self):
        self.directory = Path(tempfile.mkdtemp(dir=self.root))
        shutil.copytree(self.inputs, self.directory, dirs_exist_ok=True)

    def start_tool(self, *arguments, **options):
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
                    "env": self.environment, "encoding": "utf-8", "cwd": self.directory}
        process = self.enterContext(subprocess.Popen([TOOL, *map(str, arguments)], **defaults | options))
        self.addCleanup(process.kill)
        return process

    def run_tool(self, *arguments, status=0, timeout=300, **options):
        """`status` is the expected exit status; None accepts any."""
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": self.environment, "encoding": "utf-8"}
        result = subprocess.run([TOOL, *map(str, arguments)], cwd=self.directory, timeout=timeout, check=False,
                                **defaults | options)
        if status is not None:
            self.assertEqual(result.returncode, status, f"{arguments}: {result.stderr}")
        return result

    def write_file(self, name, text):
        path = self.directory / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

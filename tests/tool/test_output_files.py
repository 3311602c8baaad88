"""No command loses a byte of the user's: not to an existing file, a concurrent writer, a signal or a full disk."""

import os
import resource
import shutil
import signal
import time

from command_support import (
    COMMAND_LINES,
    FURNACE_HEADER,
    FURNACE_ROW,
    IMPOSSIBLE_ROW,
    CommandCase,
    build_arguments,
    list_commands,
    list_options,
)
from table_support import rows_of

USER_TEXT = "run,result\n1,typed by hand\n"
PLOT = "01-*.svg"
# Each option that names an output. For a directory, a pattern of one file that is written in it.
OUTPUT_OPTIONS = {
    "diameter": {"--out": ""},
    "export": {"--out": "puller.h"},
    "fit": {"--out": "", "--report": "", "--plots": PLOT},
    "import": {"--out": ""},
    "optimize": {"--out": "", "--report": "", "--plots": PLOT},
    "predict": {"--out": ""},
    "sensor compare": {"--report": "", "--plots": PLOT},
    "sensor fit": {"--out": ""},
    "sensor predict": {"--out": ""},
    "sensor run": {"--log": ""},
    "shift": {"--report": "", "--plots": PLOT},
    "simulate furnace": {"--out": "", "--report": "", "--plots": PLOT, "--fields": "case_1.vtk",
                         "--write-hot-zone": ""},
    "simulate tail": {"--out": "lot_2.csv"},
    "study": {"--report": "", "--plots": PLOT},
    "suggest": {"--out": "", "--report": "", "--plots": PLOT},
}
INPUT_OPTIONS = {"--candidates", "--runs", "--target", "--source", "--from", "--failed", "--truth", "--config", "--replay", "--test",
                 "--plan", "--update", "--hot-zone", "--simulator"}
PATH_VALUES = {"F", "FILE", "DIR", "FOLDER", "DIRECTORY", "MODEL", "LOT", "PATH"}
OUTPUTS = [(command, option, name) for command, options in OUTPUT_OPTIONS.items() for option, name in options.items()]
FURNACE = ("simulate", "furnace", "--material", "gaas", "--from", "cases.csv", "--out", "solved.csv")
PREDICT = ("predict", "model.json", "new.csv", "--out", "out")


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (32, 32))


class OutputCase(CommandCase):
    def read_files(self):
        return {path: path.read_bytes() for path in self.directory.rglob("*") if path.is_file()}

    def assert_refused(self, text, *arguments, **options):
        """The command fails with `text` in its message, and no file is changed, removed or created."""
        before = self.read_files()
        result = self.run_tool(*arguments, status=None, **options)
        self.assertIn(result.returncode, (1, 2), result.stderr)
        self.assertIn(text, result.stderr)
        self.assertEqual(self.read_files(), before)


class EveryOutput(OutputCase):
    def test_every_writing_command_is_listed(self):
        self.assertEqual(sorted(list_commands()), sorted(COMMAND_LINES))
        for command in COMMAND_LINES:
            options = list_options(command)
            outputs = {name for name, value in options.items() if value in PATH_VALUES} - INPUT_OPTIONS
            self.assertEqual(outputs, set(OUTPUT_OPTIONS.get(command, ())), command)
            self.assertEqual("--overwrite" in options, bool(outputs - {"--log"}), command)

    def test_no_byte_is_lost(self):
        for command, option, name in OUTPUTS:
            with self.subTest(command=command, option=option):
                self.reset_directory()
                arguments = build_arguments(command, {option: "out"})
                if command == "simulate furnace":
                    self.use_solved_case(option)
                if (command, option) == ("simulate furnace", "--report"):  # a shard without cases draws none
                    (self.directory / "solved.csv").unlink()
                    arguments += ["--shard", "2/2"]
                self.run_tool(*arguments)
                path = next((self.directory / "out").glob(name)) if name else self.directory / "out"
                written = path.read_bytes()
                self.run_tool(*arguments)
                self.check_user_files(arguments, option, path, written)
                self.check_full_disk(arguments, option, path)
                if not name and option != "--write-hot-zone":  # that reads no file
                    self.check_inputs(command, option)

    def use_solved_case(self, option):
        """Gives the furnace a campaign to resume, so that it seldom has to solve."""
        solved = self.root / "solved.csv"
        if not solved.exists():
            self.run_tool(*build_arguments("simulate furnace", {"--out": solved}))
        shutil.copy(solved, self.directory / ("out" if option == "--out" else "solved.csv"))

    def check_user_files(self, arguments, option, path, written):
        if option == "--fields":  # those of a resumed case are written only if its VTK file is absent
            path.unlink()
            path = path.with_name("case_1_interface.csv")
            written = path.read_bytes()
        if option == "--log":
            path.write_bytes(written + b"a remark")
            self.run_tool(*arguments)
            self.assertEqual(path.read_bytes(), written + b"a remark\n")
        for contents in [USER_TEXT.encode(), written + b"a remark\n"][:1 if option == "--log" else 2]:
            path.write_bytes(contents)
            self.assert_refused("name another" if option == "--log" else "--overwrite", *arguments)
        if option == "--log":
            path.write_bytes(written)
        else:
            self.run_tool(*arguments, "--overwrite")
            self.assertNotIn(b"a remark", path.read_bytes())

    def check_full_disk(self, arguments, option, path):
        if option == "--log":
            path.write_text("".join(path.read_text().splitlines(keepends=True)[:20]))
        message = "could not be written" if option == "--log" else "File too large"
        self.assert_refused(message, *arguments, preexec_fn=limit_file_size)

    def check_inputs(self, command, option):
        overwrite = [] if option == "--log" else ["--overwrite"]
        names = [word for word in COMMAND_LINES[command].split() if (self.inputs / word).exists()]
        self.assertTrue(names)
        for index, name in enumerate(names):
            link = self.directory / f"link{index}"
            (link.hardlink_to if index % 2 == 0 else link.symlink_to)(self.directory / name)
            self.assert_refused("is an input", *build_arguments(command, {option: link}), *overwrite)

    def test_a_signal_at_any_time_leaves_whole_files(self):
        """The signals are spread over the time that an uninterrupted run takes."""
        for command, options in OUTPUT_OPTIONS.items():
            with self.subTest(command=command):
                self.reset_directory()
                if command == "simulate furnace":
                    self.use_solved_case("--report")
                    options = {}
                arguments = build_arguments(command, {option: "out" + option for option in options})
                self.write_file("notes.csv", USER_TEXT)
                start = time.monotonic()
                self.run_tool(*arguments)
                duration = time.monotonic() - start
                before = self.read_files()
                for number, share in ((signal.SIGINT, 0.5), (signal.SIGTERM, 0.7), (signal.SIGKILL, 0.9)):
                    process = self.start_tool(*arguments)
                    time.sleep(share * duration)
                    process.send_signal(number)
                    process.communicate()
                    after = self.read_files()
                    if number == signal.SIGKILL:
                        after = {path: data for path, data in after.items() if not path.name.startswith(".boule-")}
                    self.assertEqual(after, before)
                self.run_tool(*arguments)
                self.assertEqual(self.read_files(), before)

    def test_a_full_device_is_reported(self):
        for command, option, name in OUTPUTS:
            if not name and (command, option) != ("simulate furnace", "--report"):
                with self.subTest(command=command, option=option):
                    result = self.run_tool(*build_arguments(command, {option: "/dev/full"}), status=1)
                    self.assertRegex(result.stderr, "No space left|could not be written")
        with open("/dev/full", "w", encoding="utf-8") as device:
            self.run_tool("inspect", "absent.csv", "--json", stdout=device, status=1)
            self.run_tool("inspect", "new.csv", stdout=device, status=1)


class Recognition(OutputCase):
    def test_a_file_is_replaced_only_by_its_own_kind(self):
        self.assert_refused("--overwrite", "sensor", "fit", "--output", "diameter", "--out", "lot_a.csv", "lot_b.csv")
        self.assert_refused("--overwrite", *PREDICT[:-1], "sensor.json")
        self.assert_refused("--overwrite", *build_arguments("shift", {"--report": "model.json"}))

    def test_a_copy_is_recognised_with_or_without_a_home_directory(self):
        for index, home in enumerate((self.directory / "absent", "/dev/null", self.root)):
            environment = self.environment | {"HOME": str(home)}
            arguments = ("predict", "model.json", "new.csv", "--interval", 0.5 + index / 10, "--out")
            before = set(self.directory.iterdir())
            self.run_tool(*arguments, f"first{index}", env=environment)
            copy = self.write_file(f"copy{index}", (self.directory / f"first{index}").read_text())
            self.run_tool(*PREDICT[:-1], copy, env=environment)
            self.assertEqual({path.name for path in set(self.directory.iterdir()) - before}, {f"first{index}", copy.name})

    def test_an_empty_file_is_replaced_and_a_false_flag_is_off(self):
        path = self.write_file("out", "")
        self.assertEqual(self.run_tool(*PREDICT, "--json=false").stdout, "")
        path.write_text(USER_TEXT)
        self.assert_refused("--overwrite", *PREDICT, "--overwrite=false")
        self.assert_refused("true or false", *PREDICT, "--overwrite=maybe")

    def test_an_unrelated_file_in_an_output_directory_is_ignored(self):
        paths = [self.write_file(name, USER_TEXT) for name in ("lots/lot_3.csv", "plots/logo.svg")]
        self.run_tool(*build_arguments("simulate tail"))
        self.run_tool(*build_arguments("shift", {"--plots": "plots"}))
        self.assertEqual([path.read_text() for path in paths], [USER_TEXT] * 2)

    def test_the_file_of_failures_is_guarded(self):
        self.write_file("solved.failed.csv", USER_TEXT)
        self.assert_refused("solved.failed.csv", *FURNACE)


class Inputs(OutputCase):
    def test_a_file_in_a_lot_directory(self):
        path = self.write_file("lot/scale.csv", (self.directory / "lot_a.csv").read_text())
        for arguments in (("diameter", "lot", "--material", "si", "--out"), ("sensor", "predict", "sensor.json", "lot", "--out"),
                          ("sensor", "fit", "lot", "--output", "diameter", "--out"),
                          ("sensor", "compare", "lot", "--output", "diameter", "--report")):
            self.assert_refused("is an input", *arguments, path)
            self.assert_refused("is an input", *arguments, path, "--overwrite")
        self.assert_refused("is an input", "sensor", "run", "sensor.json", "--replay", "lot", "--log", path)

    def test_standard_input_from_a_file_or_a_pipe(self):
        arguments = ("predict", "model.json", "-", "--out", "new.csv", "--overwrite")
        with open(self.directory / "new.csv", encoding="utf-8") as file:
            self.assert_refused("is an input", *arguments, stdin=file)
        self.assert_refused("is an input", *arguments, input=(self.directory / "new.csv").read_text())

    def test_a_log_that_the_configuration_replays(self):
        self.run_tool(*build_arguments("sensor run", {"--log": "log.csv"}))
        self.write_file("devices.json", '{"log": "log.csv", "pace": 0, "devices": [{"type": "replay", "path": "log.csv"}]}')
        self.assert_refused("is an input", "sensor", "run", "sensor.json", "--config", "devices.json")


class Streams(OutputCase):
    def test_standard_output_the_null_device_and_a_fifo(self):
        expected = self.run_tool(*PREDICT[:-2]).stdout
        self.assertEqual(self.run_tool(*PREDICT[:-1], "/dev/stdout").stdout, expected)
        self.run_tool(*build_arguments("fit", {"--out": "/dev/null", "--report": "/dev/null"}))
        os.mkfifo(self.directory / "out")
        process = self.start_tool(*PREDICT)
        self.assertEqual((self.directory / "out").read_text(), expected)
        self.assertEqual(process.wait(), 0)

        path = self.write_file("book.csv", USER_TEXT)
        with open(path, "a", encoding="utf-8") as file:
            self.run_tool(*PREDICT[:-1], "/dev/stdout", stdout=file)
        self.assertEqual(path.read_text(), USER_TEXT + expected)

    def test_a_dangling_link_is_followed(self):
        (self.directory / "out").symlink_to("linked.csv")
        self.run_tool(*PREDICT)
        self.assertTrue((self.directory / "out").is_symlink())
        self.assertEqual(len(rows_of((self.directory / "linked.csv").read_text())), 24)


class Concurrency(OutputCase):
    def test_a_file_that_is_created_or_edited_during_the_run(self):
        expected = self.run_tool(*PREDICT[:-2]).stdout
        os.mkfifo(self.directory / "fifo")
        for index, flags in enumerate(([], ["--overwrite"])):
            process = self.start_tool("predict", "model.json", "fifo", "--out", "out.csv", *flags)
            with open(self.directory / "fifo", "w", encoding="utf-8") as fifo:  # returns once the tool is reading
                path = self.write_file("out.csv", USER_TEXT * (index + 1))
                fifo.write((self.directory / "new.csv").read_text())
            self.assertIn("the result is in out.new.csv", process.communicate()[1])
            self.assertEqual(process.returncode, 1)
            self.assertEqual(path.read_text(), USER_TEXT * (index + 1))
            self.assertEqual((self.directory / "out.new.csv").read_text(), expected)

    def test_shards_share_one_file(self):
        self.write_file("cases.csv", "\n".join([FURNACE_HEADER, *[FURNACE_ROW] * 2, *[IMPOSSIBLE_ROW] * 4, ""]))
        processes = [self.start_tool(*FURNACE, "--set", "tolerance=0.01", "--shard", f"{index}/2") for index in (1, 2)]
        for process in processes:
            self.assertIn("2 rows cannot be built", process.communicate()[1])
        for name, expected in (("solved.csv", "12"), ("solved.failed.csv", "3456")):
            self.assertEqual([row["case"] for row in rows_of((self.directory / name).read_text())], list(expected))

    def test_a_remark_that_is_added_during_a_campaign(self):
        self.write_file("cases.csv", "\n".join([FURNACE_HEADER, *[FURNACE_ROW] * 4, ""]))
        path = self.directory / "solved.csv"
        process = self.start_tool(*FURNACE, "--set", "tolerance=0.01", "--threads", 1)
        while process.poll() is None and not path.exists():
            time.sleep(0.002)
        edited = path.read_text() + "# a remark\n"
        path.write_text(edited)
        self.assertIn("the result is in solved.new.csv", process.communicate()[1])
        self.assertEqual(path.read_text(), edited)
        self.assertGreaterEqual(len(rows_of((self.directory / "solved.new.csv").read_text())), 2)

    def test_the_log_of_a_live_run_is_not_replaced(self):
        process = self.start_tool(*build_arguments("sensor run", {"--log": "out", "--pace": 0.01}))
        process.stdout.readline()
        self.assert_refused("another run", *PREDICT, "--overwrite")

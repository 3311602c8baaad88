"""An absurd size is refused with its limit, before any work."""

from command_support import COMMAND_LINES, CommandCase, build_arguments, list_options

NUMERIC_VALUES = {"N", "X", "SECONDS", "MM", "SHARE"}
LIMIT = r"(at most|at least|above|below|limit is|limit of) (-?\d|a hundredth)"
# Options that the command line of COMMAND_LINES needs before it reads another option.
PREREQUISITES = {"--offset": {"--truth": "new.csv"}, "--lift-share": {"--crucible-diameter": 600}}


class Limits(CommandCase):
    def assert_names_limit(self, *arguments, status=2):
        self.assertRegex(self.run_tool(*arguments, status=status).stderr.splitlines()[-1], LIMIT)

    def test_every_numeric_option(self):
        checked_count = 0
        for command in COMMAND_LINES:
            for option, value in list_options(command).items():
                if value in NUMERIC_VALUES and option != "--cases":
                    with self.subTest(command=command, option=option):
                        self.assert_names_limit(*build_arguments(command, {option: "1e18"} | PREREQUISITES.get(option, {})))
                        checked_count += 1
        self.assertGreater(checked_count, 60)

    def test_sizes_that_would_run_for_years(self):
        for command, options in (("study", {"--trials": 10**9}), ("fit", {"--trials": 10**9}), ("fit", {"--folds": 10**9}),
                                 ("optimize", {"--optimizer": "bayesian", "--trials": 100000}),
                                 ("suggest", {"--count": 10**6}), ("shift", {"--permutations": 10**9}),
                                 ("simulate tail", {"--lots": 1000, "--period": 0.1}),
                                 ("simulate furnace", {"--set": "iterations=1e9"}),
                                 ("simulate furnace", {"--set": "refinement=100"}),
                                 ("sensor fit", {"--period": 1e-9}), ("sensor fit", {"--max-lag": 10**9}),
                                 ("sensor run", {"--pace": 1e-12}), ("diameter", {"--smoothing": 1e-12})):
            with self.subTest(command=command, options=options):
                self.assert_names_limit(*build_arguments(command, options), status=None)
        self.assert_names_limit("simulate", "furnace", "--material", "si", "--cases", 10**9, "--out", "solved.csv")

    def test_every_setting_is_refused_or_harmless(self):
        """A huge budget, such as max_depth, may be accepted if the data bounds the work."""
        lines = [("fit", {"--model": name}) for name in ("depthwise", "leafwise", "mlp", "svr", "dbn", "gp", "ridge")]
        lines += [(command, {}) for command in ("sensor delays", "sensor fit", "simulate tail")]
        for command, options in lines:
            options = options | ({"--folds": 0} if command == "fit" else {})
            refusal = self.run_tool(*build_arguments(command, options | {"--set": "unknown=1"}), status=2).stderr
            for name in refusal.strip().rpartition("the settings are ")[2].split(", "):
                with self.subTest(command=command, options=options, name=name):
                    result = self.run_tool(*build_arguments(command, options | {"--set": f"{name}=1e15"}), status=None)
                    if result.returncode != 0:
                        self.assertRegex(result.stderr.splitlines()[-1], LIMIT + "|one of|true or false|diverged")

    def test_an_endless_device(self):
        self.assert_names_limit("inspect", "/dev/zero", status=1)
        self.assert_names_limit("predict", "/dev/zero", "new.csv", status=1)
        with open("/dev/zero", "rb") as device:
            self.assertIn("limit of 1 MiB", self.run_tool("inspect", "-", stdin=device, status=1).stderr)

"""Each remedy that a message advises is followed, and works."""

import re
import signal
import time
from pathlib import Path

from command_support import FURNACE_HEADER, FURNACE_ROW, IMPOSSIBLE_ROW, CommandCase, build_arguments
from table_support import made_rows, rows_of

FURNACE_TABLE = Path(__file__).resolve().parents[2] / "examples/data/gaas.csv"


class Remedies(CommandCase):
    def assert_advises(self, advice, arguments):
        result = self.run_tool(*arguments, status=None)
        self.assertIn(result.returncode, (1, 2), result.stderr)
        self.assertIn(advice, result.stderr.splitlines()[-1])
        return result.stderr.splitlines()[-1]

    def check_remedy(self, command, options, advice, remedy):
        """With `options` the command fails and gives `advice`; with `remedy` as well it succeeds."""
        self.assert_advises(advice, build_arguments(command, options))
        self.run_tool(*build_arguments(command, options | remedy))

    def write_rows(self, name, rows):
        self.write_file(name, "".join(",".join(map(str, row)) + "\n" for row in [rows[0], *map(dict.values, rows)]))

    def test_name_a_model_to_set_its_settings(self):
        self.check_remedy("fit", {"--model": "auto", "--set": "penalty=1"}, "with --model", {"--model": "ridge"})

    def test_name_the_inputs(self):
        self.write_rows("ids.csv", [{"time": row["speed"], "y": row["y"]} for row in made_rows(24, 1)])
        self.check_remedy("fit", {"--target": "ids.csv"}, "with --inputs", {"--inputs": "time"})
        self.check_remedy("import", {"--inputs": "a"}, "with --inputs", {"--inputs": "a,b"})

    def test_declare_a_huge_value_missing(self):
        for spelling in ("1.7976931348623157E308", "-9.99e+200"):
            rows = made_rows(24, 1)
            rows[5]["speed"] = spelling
            self.write_rows("target.csv", rows)
            message = self.assert_advises("--missing", build_arguments("fit"))
            self.run_tool(*build_arguments("fit"), *re.search(r"--missing \S+", message)[0].split())

    def test_tell_source_and_target_apart(self):
        options = {"--source": "target.csv", "--strategy": "merged"}
        message = self.assert_advises("", build_arguments("fit", options))
        if "--group none" in message:
            options["--group"] = "none"
        self.check_remedy("fit", options, "--source-where and --target-where",
                          {"--source-where": "gap<0.5", "--target-where": "gap>=0.5"})

    def test_hold_out_single_rows(self):
        self.write_rows("runs.csv", [row | {"run": f"r{index // 8}", "side": index % 2}
                                     for index, row in enumerate(made_rows(48, 1))])
        options = {"--target": "runs.csv", "--source": "runs.csv", "--strategy": "merged", "--exclude": "side",
                   "--source-where": "side=0", "--target-where": "side=1"}
        self.check_remedy("fit", options, "--group none", {"--group": "none"})

    def test_turn_physics_inputs_off(self):
        rows = rows_of(FURNACE_TABLE.read_text())[:24]
        rows[3]["x4_crystal_diameter_in"] = -1
        self.write_rows("furnace.csv", rows)
        options = {"--target": "furnace.csv", "--outputs": "deflection", "--material": "gaas"}
        self.check_remedy("fit", options, "--material none", {"--material": "none"})
        self.check_remedy("fit", options | {"--target": FURNACE_TABLE, "--source": "furnace.csv", "--source-material": "gaas",
                                            "--strategy": "merged"}, "--material none", {"--material": "none"})

    def test_lower_the_pretraining_rate(self):
        self.check_remedy("fit", {"--model": "dbn", "--folds": 0, "--set": "epochs=1,pretraining_rate=1e9"}, "lower it",
                          {"--set": "epochs=1,pretraining_rate=0.01"})

    def test_fit_again_with_folds(self):
        self.run_tool(*build_arguments("fit", {"--folds": 0, "--out": "model.json"}))
        self.assert_advises("fit it again with folds", build_arguments("optimize"))
        self.run_tool(*build_arguments("fit", {"--folds": 3, "--out": "model.json"}))
        self.run_tool(*build_arguments("optimize"))

    def test_relax_an_infeasible_search(self):
        self.check_remedy("optimize", {"--fix": "speed=3"}, "reach", {"--reach": 100})
        self.check_remedy("optimize", {"--limit": "y=100:"}, "loosen", {"--limit": "y=1:"})

    def test_set_the_share_of_power(self):
        self.run_tool(*build_arguments("fit", {"--target": FURNACE_TABLE, "--outputs": "deflection", "--material": "gaas",
                                               "--out": "model.json"}))
        self.check_remedy("suggest", {"--fix": "x14=3"}, "side_power_share", {"--fix": "side_power_share=0.4"})

    def test_name_the_weight(self):
        for name in ("lot_a.csv", "lot_b.csv"):
            self.write_file(name, (self.directory / name).read_text().replace("mass_increment", "cell_7"))
        arguments = [*build_arguments("sensor compare", {"--inputs": "pull_speed,length,cell_7"}), "--without-mass"]
        self.assert_advises("with --weight", arguments)
        self.run_tool(*arguments, "--weight", "cell_7")

    def test_name_the_lot_to_replay(self):
        header, *lines = (self.directory / "lot_a.csv").read_text().splitlines()
        self.write_file("lots.csv", f"lot,{header}\n" + "".join(f"{lot},{line}\n" for lot in "AB" for line in lines))
        self.run_tool("sensor", "fit", "lots.csv", "--output", "diameter", "--model", "mass", "--out", "sensor.json")
        self.check_remedy("sensor run", {"--replay": "lots.csv"}, "with --lot-name", {"--lot-name": "B"})

    def test_name_another_log(self):
        self.run_tool(*build_arguments("sensor run", {"--log": "a.csv"}))
        self.check_remedy("sensor run", {"--replay": "lot_b.csv", "--log": "a.csv"}, "name a new log", {"--log": "b.csv"})
        self.check_remedy("sensor run", {"--log": "new.csv"}, "name another file", {"--log": "c.csv"})

    def test_name_another_output(self):
        self.check_remedy("predict", {"--out": "new.csv"}, "name another output", {"--out": "other.csv"})

    def test_solve_one_material_and_correct_an_impossible_row(self):
        self.write_file("cases.csv", f"material,{FURNACE_HEADER}\ngaas,{IMPOSSIBLE_ROW}\nge,{FURNACE_ROW}\n")
        self.assert_advises("one material's rows at a time", build_arguments("simulate furnace"))
        self.write_file("cases.csv", f"material,{FURNACE_HEADER}\ngaas,{IMPOSSIBLE_ROW}\n")
        for _ in range(2):
            self.assert_advises("cannot be built", build_arguments("simulate furnace"))
        self.write_file("cases.csv", f"material,{FURNACE_HEADER}\ngaas,{FURNACE_ROW}\n")
        self.run_tool(*build_arguments("simulate furnace"))
        self.assertEqual(rows_of((self.directory / "solved.failed.csv").read_text()), [])

    def test_resume_an_interrupted_campaign_without_overwrite(self):
        self.write_file("cases.csv", "\n".join([FURNACE_HEADER, *[FURNACE_ROW] * 3, ""]))
        arguments = build_arguments("simulate furnace", {"--threads": 1})
        process = self.start_tool(*arguments, "--overwrite")
        while process.poll() is None and not (self.directory / "solved.csv").exists():
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
        self.assertIn("again without --overwrite", process.communicate()[1])
        self.assertIn("Resuming", self.run_tool(*arguments).stderr)

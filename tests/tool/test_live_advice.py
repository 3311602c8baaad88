"""Forecasts and advice in `sensor run`, on simulated tail lots."""

import atexit
import contextlib
import csv
import functools
import io
import itertools
import json
import os
import pathlib
import shutil
import subprocess
import tempfile

from live_support import BOULE, LiveTest, Run, boule, json_lines, needs_pymodbus
from modbus_support import GOOD, VALUE_NAMES, connect_client, decode_floats, round_to_float32

PERIOD = 20
CONE = {"start_diameter": 308, "end_diameter": 150, "length": 100, "start_length": 11}
CONE_FLAG = ("--cone", ",".join(f"{key}={value}" for key, value in CONE.items()))
LIMITS = {"pull_speed": (0.5, 0.8, 0.0002), "temperature": (1478, 1490, 0.01)}
LIMIT_FLAGS = [text for name, limits in LIMITS.items() for text in ("--advise", name + "={}:{}:{}".format(*limits))]
INPUTS = [dict(zip(("name", "low", "high", "max_rate"), (name, *limits))) for name, limits in LIMITS.items()]


@functools.cache
def make_tail_fixtures():
    """A directory with 8 lots, and sensor.json from the first seven. Low noise makes each effect clear."""
    directory = pathlib.Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, directory)
    boule("simulate", "tail", "--lots", 8, "--period", PERIOD, "--set", "noise=0.2,disturbance=0.2",
          "--out", directory)
    boule("sensor", "fit", *sorted(directory.glob("lot_[1-7].csv")), "--output", "diameter", "--set", "rows=400",
          "--out", directory / "sensor.json")
    return directory


class Advice(LiveTest):
    def setUp(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.folder = pathlib.Path(directory.name)
        self.log = self.folder / "readings.csv"
        self.model = make_tail_fixtures() / "sensor.json"
        self.lot = make_tail_fixtures() / "lot_8.csv"

    def replay_lot(self, *arguments):
        return json_lines(boule("sensor", "run", self.model, "--replay", self.lot, *arguments).stdout)

    def run_configuration(self, *arguments, status=0, **settings):
        path = self.configure({"type": "replay", "path": str(self.lot)}, pace=0, **settings)
        return boule("sensor", "run", self.model, "--config", path, *arguments, status=status)

    def test_forecasts_equal_those_of_predict(self):
        plan_path = self.folder / "plan.csv"
        plan_path.write_text("time (min),pull_speed (mm/h)\n100,36\n130,45\n")
        forecasts = []
        for arguments in (("--ahead", 600), ("--ahead", 600, "--plan", plan_path, "--interval", 0.8)):
            rows = list(csv.DictReader(io.StringIO(boule("sensor", "predict", self.model, self.lot, *arguments).stdout)))
            lines = self.replay_lot(*arguments)
            for key in ("diameter_ahead", "diameter_ahead_low", "diameter_ahead_high"):
                self.assertEqual([line[key] is None for line in lines], [not row[key] for row in rows])
                differences = [abs(line[key] - float(row[key])) for line, row in zip(lines, rows) if row[key]]
                self.assertLess(max(differences), 1e-7)
            forecasts.append([line["diameter_ahead"] for line in lines])
        self.assertNotEqual(*forecasts)
        lines = json_lines(self.run_configuration(ahead=600, plan="plan.csv").stdout)
        self.assertEqual([line["diameter_ahead"] for line in lines], forecasts[1])

    def test_advice_keeps_its_limits_and_needs_a_good_status(self):
        rows = self.lot.read_text().splitlines()
        rows[200:220] = [",".join([row.split(",")[0], "", *row.split(",")[2:]]) for row in rows[200:220]]
        self.lot = self.folder / "gap.csv"
        self.lot.write_text("\n".join(rows))
        lines = self.replay_lot(*CONE_FLAG, *LIMIT_FLAGS)
        self.assertNotEqual(lines[210]["status"], "good")
        for line in lines:
            is_expected = line["status"] == "good" and line["advice_status"] != "finished"
            self.assertEqual(line["advice"] is not None, is_expected, line)
        self.assertEqual(lines[-1]["advice_status"], "finished")
        advised = [line for line in lines if line["advice"]]
        self.assertGreater(len(advised), 200)
        self.assertAlmostEqual(advised[-1]["target"], 150, delta=1)
        for name, (low, high, max_rate) in LIMITS.items():
            self.assertTrue(all(low <= line["advice"][name] <= high for line in advised))
            rates = [abs(second["advice"][name] - first["advice"][name]) / (second["time"] - first["time"])
                     for first, second in itertools.pairwise(advised)]
            self.assertTrue(0 < max(rates) <= max_rate * (1 + 1e-9))

    def test_configuration_equals_the_flags_and_the_log_holds_readings_only(self):
        result = self.run_configuration("--cone", "length=100", "--advise", "temperature=1478:", advice={
            "cone": CONE | {"length": 300}, "inputs": [INPUTS[0], INPUTS[1] | {"low": 1470}]})
        self.assertEqual(json_lines(result.stdout), self.replay_lot(*CONE_FLAG, *LIMIT_FLAGS))
        self.assertIn("stays within 1478 to 1490", result.stderr)
        self.assertEqual(set(self.logged()[0]), {*LIMITS, "time", "length", "mass_increment", "logged_at", "faults"})

    def test_target_is_read_from_a_table(self):
        (self.folder / "target.csv").write_text("length,diameter\n0,308\n200,108\n")
        lines = json_lines(self.run_configuration(advice={"target": "target.csv", "relative": False}).stdout)
        self.assertAlmostEqual(lines[300]["target"], 308 - float(self.logged()[300]["length"]), places=6)

    def test_bad_settings_are_refused_before_anything_is_logged(self):
        for arguments, message in ((("--ahead", 1e6), "the forecast's horizon is"),
                                   (("--plan", self.lot), "--plan needs --ahead"),
                                   (("--advise", "temperature"), "advice needs --cone or --target"),
                                   (("--cone", "start_diameter=308"), "exactly one of length and half_angle_deg"),
                                   ((*CONE_FLAG, "--advise", "temperature=1480"), "--advise is temperature=1480"),
                                   ((*CONE_FLAG, "--advise", "temperature=1490:1480"), "high of temperature is 1480"),
                                   ((*CONE_FLAG, "--advise", "argon"), "the sensor has no channel argon")):
            self.assertIn(message, self.run_configuration(*arguments, status=2).stderr)
        for advice, message in (({"cone": CONE | {"angle": 5}}, "advice: cone: there is no setting called angle"),
                                ({"cone": CONE, "inputs": [{"name": "temperature", "set_point": "sp"}]},
                                 "the set point of temperature is the channel sp")):
            self.assertIn(message, self.run_configuration(status=1, advice=advice).stderr)
        self.assertFalse(self.log.exists())

    def test_status_line_shows_forecast_and_advice_in_80_columns(self):
        lot_path = self.folder / "start.csv"  # the last line is always drawn
        lot_path.write_text("\n".join(self.lot.read_text().splitlines()[:150]))
        controller, terminal = os.openpty()
        self.addCleanup(os.close, controller)
        command = [BOULE, "sensor", "run", self.model, "--replay", lot_path, "--ahead", "600", *CONE_FLAG]
        shown = b""
        with subprocess.Popen(command, stdout=terminal, stderr=terminal), contextlib.suppress(OSError):
            os.close(terminal)
            while data := os.read(controller, 4096):
                shown += data
        self.assertRegex(shown.decode(), r"good  \+600 s: [\d.]+  pull_speed [\d.]+ temperature [\d.]+\r")

    @needs_pymodbus
    def test_registers_hold_the_printed_forecast_and_advice(self):
        self.require_build_with("modbus-tcp")
        channels = [{"name": name, "silent_after": 1e6} for name in (*LIMITS, "length", "mass_increment")]
        path = self.configure({"type": "json-lines"}, channels=channels, ahead=600,
                              advice={"cone": CONE, "inputs": INPUTS[::-1]},
                              modbus_server={"port": 0, "stale_after": 1e6})
        run = self.own(Run(self.model, "--config", path, stdin=subprocess.PIPE))
        client = connect_client(self, run)
        for row in itertools.islice(csv.DictReader(io.StringIO(self.lot.read_text())), 151):
            print(json.dumps({key: float(cell) for key, cell in row.items()}), file=run.process.stdin, flush=True)
        line = run.until(time=150 * PERIOD)
        words = client.read_input_registers(0, 40, slave=1).registers
        self.assertEqual((words[1], words[2], words[6]), (GOOD, 0b11111, 600))
        self.assertEqual(words[39], {"active": 1, "limited": 2}[line["advice_status"]])
        expected = {key.removeprefix("diameter_"): value for key, value in line.items()} | line["advice"]
        for index, name in enumerate(VALUE_NAMES):
            self.assertEqual(decode_floats(words)[name], round_to_float32(expected[name]), name)
            self.assertAlmostEqual(words[30 + index], expected[name] * (1000 if name == "pull_speed" else 10), delta=0.5)

"""`sensor run` on replays, followed files and JSON lines; its log, its signals and its configuration."""

import json
import os
import resource
import signal
import subprocess
import unittest

from live_support import (BOULE, HEADER, PATIENCE, LiveTest, Run, boule, csv_text, estimates, json_lines, predictions,
                          process_rows)

ROWS = process_rows(300, 0)


class Replay(LiveTest):
    def replay(self, text, *options):
        (self.folder / "lot.csv").write_text(text)
        return json_lines(boule("sensor", "run", self.model, "--replay", self.folder / "lot.csv", *options).stdout)

    def test_gives_the_batch_estimates_with_each_status(self):
        rows = [list(row) for row in ROWS if not 400 < row[0] < 410]
        rows[150][1] = ""
        rows[160][1:4] = ["", "", ""]
        rows[170][2] = 5000
        lines = self.replay(HEADER + csv_text(rows), "--log", self.log)
        self.assert_same(estimates(lines), predictions(self.model, self.folder / "lot.csv"))
        self.assert_same(estimates(lines), predictions(self.model, self.log))
        self.assertEqual([line["time"] for line in lines], [row[0] for row in rows])
        seen = [(lines[i]["status"], lines[i].get("channel")) for i in (0, 59, 100, 150, 170)]
        self.assertEqual(seen, [("warming_up", None), ("outside_phase", "phase"), ("good", None),
                                ("degraded", "temperature"), ("outside_range", "load")])
        self.assertIsNone(lines[0]["estimate"])
        self.assertTrue(lines[100]["low"] < lines[100]["estimate"] < lines[100]["high"])

    def test_units_are_converted_or_refused(self):
        rows = [(t, heat * 1.8 + 32, load / 1000) for t, heat, load, _, _ in ROWS]
        lines = self.replay("time,temperature (degF),load (kg)\n" + csv_text(rows))
        self.assertAlmostEqual(lines[-1]["estimate"], predictions(self.model, self.lot)[-1], places=6)
        (self.folder / "lot.csv").write_text("time,temperature (degC),load (mm)\n" + csv_text(rows))
        refusal = boule("sensor", "run", self.model, "--replay", self.folder / "lot.csv", status=1)
        self.assertIn("cannot be converted", refusal.stderr)

    def test_a_restart_goes_on_exactly_where_the_log_ends(self):
        first = self.replay(HEADER + csv_text(ROWS[:200]), "--log", self.log)
        with open(self.log, "a", encoding="utf-8") as log:
            log.write("400,14")
        second = self.replay(HEADER + csv_text(ROWS), "--log", self.log)
        self.assert_same(estimates(first + second), predictions(self.model, self.lot))

    def test_another_lot_is_refused_and_the_log_is_unchanged(self):
        self.replay(HEADER + csv_text(ROWS[:200]), "--log", self.log)
        logged = self.log.read_text()
        for row_count in (2, 300):
            (self.folder / "other.csv").write_text(HEADER + csv_text(process_rows(row_count, 1)))
            done = boule("sensor", "run", self.model, "--replay", self.folder / "other.csv", "--log", self.log, status=1)
            self.assertIn("another lot", done.stderr)
            self.assertEqual(self.log.read_text(), logged)

    def test_sensor_fit_reads_the_log(self):
        fields = [{"name": name} for name in ("temperature", "load", "width")]
        self.assertEqual(self.start({"type": "replay", "path": str(self.lot), "fields": fields}, pace=0).end(), 0)
        again = self.folder / "again.json"
        boule("sensor", "fit", self.log, "--output", "width", "--max-lag", 12, "--out", again)
        self.assertAlmostEqual(predictions(again, self.log)[-1], ROWS[-1][4], delta=2)

    def test_a_terminal_gets_a_status_line(self):
        master, slave = os.openpty()
        self.addCleanup(os.close, master)
        with subprocess.Popen([BOULE, "sensor", "run", self.model, "--replay", self.lot], stdout=slave, stderr=slave):
            os.close(slave)
            shown = b""
            while b"598 s" not in shown:
                shown += os.read(master, 4096)
        self.assertIn(b"warming_up", shown)
        self.assertNotIn(b'"time"', shown)


class Follow(LiveTest):
    def test_rows_count_once_they_are_whole(self):
        path = self.folder / "logger.csv"
        run = self.start({"type": "follow", "path": path.name})
        run.until(status="degraded", cause="disconnected")
        text = (HEADER + csv_text(ROWS)).replace(",", ";").replace(".", ",").replace("\n", "\r\n")
        cut = text.index("\r\n200;") + 9
        with open(path, "w", encoding="utf-8", newline="", buffering=1) as logger:
            print(text[:cut], end="", file=logger, flush=True)
            run.until(time=198, cause="silent")
            print(text[cut:], end="", file=logger, flush=True)
        run.until(time=598)
        path.unlink()
        run.until(cause="disconnected")
        fresh = self.folder / "fresh.csv"
        fresh.write_text(HEADER + csv_text(ROWS[:2]) + "4,hot,500,tail,1\n\x01\x02\n" + csv_text(ROWS[3:4]))
        fresh.rename(path)
        run.until(cause="clock_jump", time=600)
        run.until(cause="garbled", time=604, channel="temperature")
        run.until(time=606, status="outside_phase")
        run.end(signal.SIGTERM)
        self.assert_same(predictions(self.model, self.log)[:300], predictions(self.model, self.lot))

    def test_a_logger_with_a_row_of_units_and_dates(self):
        rows = [f"2027-01-02 10:{t // 60:02}:{t % 60:02}.250+01:00,{t},{heat},{load},\n" for t, heat, load, *_ in ROWS]
        rows[0] = rows[0].replace(str(ROWS[0][1]), "nan")
        (self.folder / "logger.csv").write_text("# datetime,s,DEG C,g,\ntime_abs,time_rel,Pyro,load,\n" + ",,,,\n".join(rows))
        fields = [{"name": "temperature", "key": "Pyro"}, {"name": "load"}]
        run = self.start({"type": "follow", "path": "logger.csv", "fields": fields})
        run.until(time=1798880400.25 + 598, status="good")
        self.assertEqual([row["temperature"] for row in self.logged()][:2], ["", str(ROWS[1][1])])


class JsonLines(LiveTest):
    def test_stamped_lines_give_the_batch_estimates(self):
        messages = [json.dumps({"time": t, "temperature": heat, "load": {"value": load, "unit": "g"}, "phase": phase})
                    for t, heat, load, phase, _ in ROWS]
        bad = ['{"time": 600, "temper', '{"time": 600, "load": {"value": 1, "quality": "bad"}, "temperature": 1410}']
        configuration = self.configure({"type": "json-lines"}, pace=1e-3)
        done = boule("sensor", "run", self.model, "--config", configuration, input="\n".join(messages + bad))
        lines = json_lines(done.stdout)
        self.assert_same(estimates(lines[:300]), predictions(self.model, self.lot))
        self.assertEqual([line["cause"] for line in lines[300:]], ["garbled", "device_fault"])
        self.assertEqual(lines[59]["status"], "outside_phase")


class Bridged(LiveTest):
    """Lines without time stamps, sampled on the clock. The one message stays valid for the whole test."""

    def bridge(self):
        fields = [{"name": "temperature", "unit": "K"}, {"name": "load"}]
        run = self.start({"type": "json-lines", "time": "", "fields": fields}, process={"stdin": subprocess.PIPE},
                         channels=[{"name": field["name"], "silent_after": 1e6} for field in fields])
        print('{"temperature": 1683.15, "load": 500}', file=run.process.stdin, flush=True)
        return run

    def test_sigterm_and_sigkill_lose_no_row_and_a_restart_needs_no_warm_up(self):
        lines = []
        for number, status in ((signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 0)):
            run = self.bridge()
            run.until(status="good")
            self.assertEqual(run.end(number), status)
            self.assertEqual("warming_up" in [line["status"] for line in run.lines], not lines)
            lines += run.lines
        batch = dict(zip((float(row["time"]) for row in self.logged()), predictions(self.model, self.log)))
        self.assert_same(estimates(lines), [batch[line["time"]] for line in lines])
        self.assertAlmostEqual(float(self.logged()[-1]["temperature"]), 1410)

    def test_a_calendar_set_back_between_runs_makes_the_history_untrusted(self):
        run = self.bridge()
        run.until(status="good")
        run.end(signal.SIGTERM)
        self.log.write_text(self.log.read_text().replace(self.logged()[-1]["logged_at"], "2999-01-01T00:00:00.000Z"))
        first = self.bridge().until()
        self.assertEqual(first["status"], "warming_up")
        self.assertGreater(first["time"], run.lines[-1]["time"] + 8000)

    def test_a_full_disk_is_flagged_and_no_row_is_lost_once_there_is_room(self):
        run = self.bridge()
        run.until(status="good")
        _, most = resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE, (self.log.stat().st_size + 100, most))
        self.assertIsNotNone(run.until(status="degraded", channel="log", cause="write_failed")["estimate"])
        resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE, (most, most))
        run.until(status="good")
        self.assertEqual(run.end(signal.SIGTERM), 0)
        self.assertEqual([float(row["time"]) for row in self.logged()], [line["time"] for line in run.lines])

    def test_sigterm_ends_a_run_whose_reader_has_stalled(self):
        (self.folder / "long.csv").write_text(HEADER + csv_text(process_rows(5000, 1)))
        command = [BOULE, "sensor", "run", self.model, "--replay", self.folder / "long.csv"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
            run.stdout.readline()
            with self.assertRaises(subprocess.TimeoutExpired):
                run.wait(0.3)
            run.terminate()
            self.assertIn(run.wait(PATIENCE), (0, 1))


class Configuration(LiveTest):
    def test_mistakes_are_named_with_their_place(self):
        lines = {"type": "json-lines"}
        cases = {
            "devices[0]: type is modbus; it must be one of": ([{"type": "modbus"}], {}),
            "devices[0]: there is no setting called pth; the settings are": ([{**lines, "pth": "a"}], {}),
            "devices[0]: fields[0]: name is required": ([{**lines, "fields": [{}]}], {}),
            "channels[0]: max_step is -1; it must be": ([lines], {"channels": [{"name": "load", "max_step": -1}]}),
            "there is no channel called lode": ([lines], {"channels": [{"name": "lode"}]}),
            "two devices read standard input": ([lines, lines], {}),
            "pace is 0, which needs": ([{**lines, "time": ""}], {"pace": 0}),
            "the model needs a channel called load": ([{"type": "virtual-furnace"}], {}),
            "cannot be converted to the model's g": ([lines], {"channels": [{"name": "load", "unit": "mm"}]}),
        }
        for message, (devices, settings) in cases.items():
            with self.subTest(message):
                configuration = self.configure(*devices, **settings)
                done = boule("sensor", "run", self.model, "--config", configuration, status=1, input="")
                self.assertIn(message, done.stderr)
                self.assertFalse(self.log.exists())
        boule("sensor", "run", self.model, status=2)

    def test_a_log_never_overwrites_another_file_or_run(self):
        self.log.write_text("notes")
        boule("sensor", "run", self.model, "--replay", self.lot, "--log", self.log, status=1)
        self.assertEqual(self.log.read_text(), "notes")
        self.log.unlink()
        self.own(Run(self.model, "--replay", self.lot, "--log", self.log, "--pace", 1)).until()
        second = boule("sensor", "run", self.model, "--replay", self.lot, "--log", self.log, status=1)
        self.assertIn("another run", second.stderr)


if __name__ == "__main__":
    unittest.main()

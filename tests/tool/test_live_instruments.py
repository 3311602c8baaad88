"""`sensor run` against pymodbus on loopback and serial instruments on pseudo-terminals, each failing in turn."""

import contextlib
import itertools
import json
import os
import signal
import subprocess
import unittest

from live_support import (EXAMPLES, Fault, LiveTest, Run, TcpDevice, boule, estimates, json_lines, needs_pymodbus,
                          predictions, relay_to)

with contextlib.suppress(ImportError):
    from instruments import Plc, SerialDevice, marathon, words
    from virtual_furnace import VirtualFurnace

TIMEOUT = 0.15
QUICK = {"timeout": TIMEOUT, "interval": 2, "longest_retry": 2}
REGISTERS = [
    {"name": "temperature", "unit": "degC", "table": "input", "address": 39, "format": "float32"},
    {"name": "load", "unit": "kg", "address": 7, "format": "uint32", "scale": 0.001,
     "status_address": 6, "fault_mask": "0x3F"},
]
# Each cause must come from the adapter, and not from the sampler's own limit on silence.
# The mean lets no wrong reading hide behind a later one.
PATIENT = [{"name": name, "silent_after": 1e6, "reduce": "mean"} for name in ("temperature", "load")]
LINE_FAULTS = {"silence": "silent", "late": "silent", "half": "garbled", "noise": "garbled"}
FRAME_FAULTS = {**LINE_FAULTS, "half": "silent"}


@needs_pymodbus
class InstrumentTest(LiveTest):
    def setUp(self):
        super().setUp()
        self.require_build_with("modbus-tcp", "raytek")
        self.status, self.grams = 0, lambda: 500

    def plc(self, rtu=False):
        return self.own(Plc(lambda: {6: [self.status] + words("I", self.grams())}, lambda: {39: words("f", 1410)}, rtu))

    @staticmethod
    def tcp(port, **settings):
        return {"type": "modbus-tcp", "host": "127.0.0.1", "port": port, "registers": REGISTERS, **QUICK, **settings}

    def outlasts(self, run, fault, causes, channel=None):
        run.until(status="good")
        for mode, cause in causes.items():
            with self.subTest(mode):
                fault.mode = mode
                run.until(lambda line: channel in (None, line["channel"]), status="degraded", cause=cause)
                fault.mode = None
                run.until(status="good")

    def ends_with_true_values_only(self, run):
        self.assertEqual(run.end(signal.SIGTERM), 0)
        for name, value in (("temperature", 1410), ("load", 500)):
            self.assertEqual({round(float(row[name]), 6) for row in self.logged() if row[name]}, {value})
        self.assert_same(estimates(run.lines), predictions(self.model, self.log))


class Modbus(InstrumentTest):
    def test_check_reads_every_format_and_names_what_fails(self):
        orders = {"abcd": [0x47F1, 0x2000], "cdab": [0x2000, 0x47F1],
                  "badc": [0xF147, 0x0020], "dcba": [0x0020, 0xF147]}
        plc = self.own(Plc(lambda: {0: sum(orders.values(), []) + words("h", -5) + words("i", -70000)}))
        registers = [{"name": key, "address": 2 * i, "format": "float32", "order": key} for i, key in enumerate(orders)]
        registers += [{"name": "temperature", "address": 8, "format": "int16", "scale": 0.5, "offset": 100},
                      {"name": "load", "address": 9, "format": "int32"}, {"name": "unmapped", "address": 500}]
        patient = [{"name": each["name"], "silent_after": 1e6} for each in registers]
        device = self.tcp(plc.port, registers=registers, timeout=60)
        configuration = self.configure(device, channels=patient, pace=1, period=1)
        done = boule("sensor", "run", self.model, "--config", configuration, "--check", "--json", status=1)
        channels = json.loads(done.stdout)["channels"]
        self.assertEqual([each["value"] for each in channels], [123456] * 4 + [97.5, -70000, None])
        self.assertEqual(channels[-1]["quality"], "refused")
        self.assertFalse(self.log.exists())

    def test_tcp_recovers_from_each_fault_and_only_reads(self):
        fault = Fault(relay_to(self.plc().port), 2 * TIMEOUT)
        wire = self.own(TcpDevice(fault))
        run = self.start(self.tcp(wire.port), channels=PATIENT)
        self.outlasts(run, fault, FRAME_FAULTS)
        wire.dropping = True
        run.until(cause="disconnected")
        wire.dropping = False
        run.until(status="good")
        self.status = 2
        run.until(channel="load", cause="device_fault", detail="status word 2")
        self.status = 0
        run.until(status="good")
        self.ends_with_true_values_only(run)
        self.assertEqual({request[7] for request in fault.requests}, {3, 4})

    def test_rtu_recovers_from_each_fault_and_takes_no_late_reply_for_another(self):
        """The two requests have replies of one shape, so only their order tells them apart."""
        plc = self.own(Plc(lambda: {10: [1410], 20: [500]}, rtu=True))
        fault = Fault(relay_to(plc.port), 1.7 * TIMEOUT)
        self.own(SerialDevice(self.folder / "bus", fault))
        registers = [{"name": "temperature", "address": 10}, {"name": "load", "address": 20}]
        device = {"type": "modbus-rtu", "port": "bus", "parity": "none", "registers": registers, **QUICK}
        run = self.start(device, channels=PATIENT)
        self.outlasts(run, fault, {"silence": "silent", "half": "silent", "noise": "garbled"})
        for address in (10, 20):
            fault.late_if = lambda request: request[3] == address
            self.outlasts(run, fault, {"late": "silent"})
        self.ends_with_true_values_only(run)
        self.assertEqual({request[1] for request in fault.requests}, {3})

    def test_silence_is_flagged_within_the_configured_time_while_a_read_still_waits(self):
        counter = itertools.count()
        self.grams = lambda: 450 + next(counter) % 100
        fault = Fault(relay_to(self.plc().port), 0)
        wire = self.own(TcpDevice(fault))
        run = self.start(self.tcp(wire.port, timeout=1), channels=[{"name": "load", "silent_after": 7}])
        run.until(status="good")
        fault.mode = "silence"
        run.until(cause="silent", detail="no reading has arrived")
        run.until(lambda line: "no whole reply" in line.get("detail", ""))
        self.assertEqual(run.end(signal.SIGTERM), 0)
        for load, rows in itertools.groupby(self.logged(), lambda row: row["load"]):
            times = [float(row["time"]) for row in rows]
            self.assertTrue(not load or times[-1] - times[0] <= 7 + 2, times)

    def test_a_stuck_value_and_a_weight_spike(self):
        moving = itertools.cycle(range(490, 510))
        self.grams = lambda: next(moving)
        rules = {"name": "load", "stuck_after": 10, "max_step": 0.1, "settle_after": 1e6, "silent_after": 1e6}
        run = self.start(self.tcp(self.plc().port), channels=[rules, PATIENT[0]])
        run.until(status="good")
        for grams, cause in ((lambda: 500, "stuck"), (lambda: 9000, "spike")):
            self.grams = grams
            self.assertIsNotNone(run.until(status="degraded", channel="load", cause=cause)["estimate"])
            self.grams = lambda: next(moving)
            run.until(status="good")
        run.end(signal.SIGTERM)
        self.assertLess(max(float(row["load"] or 0) for row in self.logged()), 511)
        self.assertIn("load spike 9", [row["faults"] for row in self.logged()])


class Serial(InstrumentTest):
    def serial(self, pyrometer, balance, burst=bytes, **settings):
        self.pyrometer = self.own(SerialDevice(self.folder / "pyrometer", pyrometer, burst))
        self.own(SerialDevice(self.folder / "balance", balance))
        return self.start({"type": "raytek", "port": "pyrometer", **QUICK, **settings},
                          {"type": "mt-sics", "port": "balance", "name": "load", **QUICK}, channels=PATIENT)

    def test_polled_instruments_recover_from_each_fault_and_get_only_queries(self):
        pyrometer = Fault(marathon(lambda: 1410), 2 * TIMEOUT)
        balance = Fault(lambda query: b"S D      0.500 kg\r\n", 2 * TIMEOUT)
        run = self.serial(pyrometer, balance)
        self.outlasts(run, pyrometer, LINE_FAULTS, "temperature")
        self.outlasts(run, balance, LINE_FAULTS, "load")
        for device, reply, detail in ((pyrometer, b"F TEHHH\r\n", "EHHH"), (balance, b"S +\r\n", "S +")):
            sound, device.answer = device.answer, lambda query: reply
            run.until(lambda line: line["detail"].startswith(detail), cause="out_of_range")
            device.answer = sound
            run.until(status="good")
        self.pyrometer.close()
        run.until(channel="temperature", cause="disconnected")
        self.own(SerialDevice(self.folder / "pyrometer", pyrometer))
        run.until(status="good")
        self.ends_with_true_values_only(run)
        self.assertEqual(set(b"".join(pyrometer.requests).split()), {b"?U", b"?T"})
        self.assertEqual(set(b"".join(balance.requests).split()), {b"SI"})

    def test_a_burst_stream_is_only_listened_to(self):
        heard = Fault(lambda query: b"", 0)
        stream = Fault(lambda _: b"F T2570 S1.000 I077\r\n", 0)
        run = self.serial(heard, lambda query: b"S S 500 g\r\n", lambda: stream(b""), mode="burst")
        self.outlasts(run, stream, {"silence": "silent", "half": "garbled", "noise": "garbled"}, "temperature")
        second = boule("sensor", "run", self.model, "--config", self.folder / "run.json", "--check", status=1)
        self.assertEqual(second.stdout.count("busy"), 2)
        self.ends_with_true_values_only(run)
        self.assertEqual(heard.requests, [])


class SimulatedLot(InstrumentTest):
    def test_served_through_modbus_and_serial_it_gives_the_estimates_of_its_log(self):
        boule("simulate", "tail", "--lots", 3, "--period", 30, "--out", self.folder / "lots")
        *past, live = sorted((self.folder / "lots").glob("*.csv"))
        model = self.folder / "tail.json"
        boule("sensor", "fit", *past, "--output", "diameter", "--max-lag", 40, "--max-gap", 100000, "--out", model)
        furnace = self.own(VirtualFurnace(live, self.folder, pace=1500))
        run = self.own(Run(model, "--config", furnace.configuration))
        for _ in range(100):
            run.until(lambda line: line["estimate"] is not None)
        self.assertEqual(run.end(signal.SIGTERM), 0)
        self.assert_same(estimates(run.lines), predictions(model, self.log, "diameter"))
        for name in ("temperature", "pull_speed", "length", "weight"):
            logged = [float(row[name]) for row in self.logged() if row[name]]
            served = furnace.columns[name]
            self.assertTrue(min(served) - 0.1 <= min(logged) < max(logged) <= max(served) + 0.1, name)

        direct = self.folder / "direct.csv"
        done = boule("sensor", "run", model, "--config", EXAMPLES / "virtual.json", "--pace", 0, "--log", direct)
        batch = predictions(model, direct, "diameter")
        self.assert_same(estimates(json_lines(done.stdout)), batch)
        if "BOULE_EXAMPLES" in os.environ:
            program = os.path.join(os.environ["BOULE_EXAMPLES"], "example_step_sensor")
            self.assertIn("good", subprocess.check_output([program, model], text=True))


if __name__ == "__main__":
    unittest.main()

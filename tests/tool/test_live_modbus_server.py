"""The registers of `sensor run --modbus-server`, read with pymodbus on loopback."""

import contextlib
import json
import math
import signal
import socket
import subprocess
import time

from live_support import PATIENCE as TIMEOUT
from live_support import LiveTest, Run, boule, needs_pymodbus, process_rows
from modbus_support import (
    CAUSE,
    DEGRADED,
    FLAGS,
    GOOD,
    HEARTBEAT,
    NO_DATA,
    STALE,
    STATUS,
    STOPPED,
    VALUE_NAMES,
    WARMING_UP,
    connect_client,
    decode_floats,
    round_to_float32,
)

with contextlib.suppress(ImportError):
    from pymodbus.file_message import FileRecord, WriteFileRecordRequest
    from pymodbus.register_read_message import ReadWriteMultipleRegistersRequest
    from pymodbus.register_write_message import MaskWriteRegisterRequest


@needs_pymodbus
class Registers(LiveTest):
    def setUp(self):
        super().setUp()
        self.require_build_with("modbus-tcp")

    def wait_for_status(self, client, status):
        deadline = time.monotonic() + TIMEOUT
        while (words := client.read_input_registers(0, 40, slave=1).registers)[STATUS] != status:
            self.assertLess(time.monotonic(), deadline, f"the status is {words[STATUS]}; expected {status}")
            time.sleep(0.01)
        return words

    def assert_unavailable(self, words):
        self.assertEqual(words[FLAGS], 0)
        self.assertTrue(all(math.isnan(decode_floats(words)[name]) for name in VALUE_NAMES))
        self.assertEqual(words[30:39], [0x8000] * 9)

    def start_on_stdin(self, silent_after=1e6, **server_settings):
        """A run that takes one sample for each row of send_rows."""
        run = self.start({"type": "json-lines"}, process={"stdin": subprocess.PIPE}, pace=1,
                         channels=[{"name": name, "silent_after": silent_after} for name in ("temperature", "load", "phase")],
                         modbus_server={"port": 0, "stale_after": 1e6, "linger": 60, **server_settings})
        return run, connect_client(self, run)

    @staticmethod
    def send_rows(run, first, last):
        """Returns the printed line of the last row."""
        rows = process_rows(300, 0)[first:last]
        for row in rows:
            print(json.dumps(dict(zip(("time", "temperature", "load", "phase"), row))), file=run.process.stdin, flush=True)
        return run.until(time=rows[-1][0])

    def test_registers_follow_the_printed_lines_from_start_to_end(self):
        run, client = self.start_on_stdin()
        self.assert_unavailable(self.wait_for_status(client, NO_DATA))
        self.send_rows(run, 0, 2)
        self.assert_unavailable(self.wait_for_status(client, WARMING_UP))

        line = self.send_rows(run, 2, 200)
        self.assertEqual(line["status"], "good")
        words = client.read_holding_registers(0, 40, slave=1).registers
        self.assertEqual(words[:4] + words[8:10], [200, GOOD, 0b111, 0, 0, 398])
        self.assertEqual(client.read_input_registers(5, 35, slave=1).registers, words[5:])
        for index, name in enumerate(VALUE_NAMES[:3]):
            self.assertEqual(decode_floats(words)[name], round_to_float32(line[name]))
            self.assertEqual(words[30 + index], round(10 * line[name]))

        run.process.send_signal(signal.SIGTERM)
        self.assert_unavailable(self.wait_for_status(client, STOPPED))
        client.close()
        self.assertEqual(run.end(), 0)

    def test_writes_are_refused(self):
        run, client = self.start_on_stdin()
        self.send_rows(run, 0, 200)
        expected = client.read_holding_registers(5, 35, slave=1).registers
        replies = [client.write_coil(0, True, slave=1), client.write_coils(0, [True, False], slave=1),
                   client.write_register(10, 7, slave=1), client.write_registers(10, [7, 7], slave=1),
                   client.execute(WriteFileRecordRequest([FileRecord(file_number=1, record_data=b"ab")])),
                   client.execute(MaskWriteRegisterRequest(10, 0, 7)),
                   client.execute(ReadWriteMultipleRegistersRequest(read_address=0, read_count=1, write_address=10,
                                                                    write_registers=[7]))]
        self.assertEqual([(reply.function_code - 0x80, reply.exception_code) for reply in replies],
                         [(function, 1) for function in (5, 15, 6, 16, 21, 22, 23)])
        self.assertEqual(client.read_holding_registers(5, 35, slave=1).registers, expected)

    def test_stalled_run_is_stale(self):
        run, client = self.start_on_stdin(stale_after=0.05, order="cdab")
        self.send_rows(run, 0, 200)
        words = self.wait_for_status(client, STALE)
        self.assertEqual((words[HEARTBEAT], words[FLAGS], words[30]), (200, 0, 0x8000))
        self.assertEqual(words[8:12] + words[28:30], [398, 0, 0, 0x7FC0, 0x5225, 0x449A])

    def test_silent_feed_is_degraded_without_values(self):
        run, client = self.start_on_stdin(silent_after=0.2)
        self.send_rows(run, 0, 200)
        run.until(time=398, cause="silent")
        words = self.wait_for_status(client, DEGRADED)
        self.assertEqual(words[CAUSE], 1)
        self.assert_unavailable(words)

    def test_replay_serves_on_the_address_of_the_flag(self):
        run = self.own(Run(self.model, "--replay", self.lot, "--pace", 1, "--modbus-server", "127.0.0.2:0"))
        client = connect_client(self, run, "127.0.0.2")
        run.until()
        self.assertGreater(client.read_input_registers(HEARTBEAT, 1, slave=1).registers[0], 0)

    def test_port_in_use_is_refused_before_anything_is_logged(self):
        port = self.own(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        result = boule("sensor", "run", self.model, "--replay", self.lot, "--log", self.log, "--modbus-server", port,
                       status=1)
        self.assertIn(f"cannot listen on 127.0.0.1:{port}: Address already in use", result.stderr)
        self.assertEqual(result.stdout, "")
        self.assertFalse(self.log.exists())

    def test_server_is_off_by_default_and_bad_settings_are_refused(self):
        self.assertNotIn("Modbus", boule("sensor", "run", self.model, "--replay", self.lot).stderr)
        for endpoint in ("65536", "127.0.0.1", "127.1:0"):
            result = boule("sensor", "run", self.model, "--replay", self.lot, "--modbus-server", endpoint, status=2)
            self.assertIn("--modbus-server is", result.stderr)
        for settings, message in (({}, "port is required"), ({"port": 0, "order": "ab"}, "order is ab"),
                                  ({"port": 0, "adress": "127.0.0.1"}, "there is no setting called adress")):
            path = self.configure({"type": "replay", "path": str(self.lot)}, modbus_server=settings)
            result = boule("sensor", "run", self.model, "--config", path, status=1)
            self.assertIn("modbus_server: " + message, result.stderr)

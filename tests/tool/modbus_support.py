"""A pymodbus client of the registers of `sensor run`, and their documented map."""

import contextlib
import re
import struct

from live_support import PATIENCE as TIMEOUT

with contextlib.suppress(ImportError):
    from pymodbus.client import ModbusTcpClient

HEARTBEAT, STATUS, FLAGS, CAUSE = range(4)
NO_DATA, GOOD, WARMING_UP, DEGRADED, STALE, STOPPED = 0, 1, 2, 5, 7, 8
VALUE_NAMES = ("estimate", "low", "high", "ahead", "ahead_low", "ahead_high", "target", "pull_speed", "temperature")


def decode_floats(words):
    return dict(zip((*VALUE_NAMES, "test_value"), struct.unpack(">10f", struct.pack(">20H", *words[10:30]))))


def round_to_float32(value):
    return struct.unpack("f", struct.pack("f", value))[0]


def connect_client(case, run, expected_address="127.0.0.1"):
    """Connects to the port that the run announces on standard error. `case` closes the client."""
    match = next(filter(None, (re.search(r"registers on ([\d.]+):(\d+)\.", line) for line in run.process.stderr)))
    case.assertEqual(match[1], expected_address)
    client = case.own(ModbusTcpClient(match[1], port=int(match[2]), timeout=TIMEOUT))
    case.assertTrue(client.connect())
    return client

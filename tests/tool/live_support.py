"""What the tests of `sensor run` share: a small model, a running tool, and wires that can fail."""

import atexit
import csv
import functools
import importlib.util
import io
import json
import math
import os
import pathlib
import queue
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
import unittest

BOULE = os.environ["BOULE"]
EXAMPLES = pathlib.Path(__file__).resolve().parents[2] / "examples" / "live"
PATIENCE = 120  # seconds; it only ends a test that has failed
PACE = 50  # a 2 s sample takes 40 ms
sys.path.insert(0, str(EXAMPLES))
needs_pymodbus = unittest.skipUnless(importlib.util.find_spec("pymodbus"), "python3-pymodbus is not installed")


def boule(*arguments, status=0, **options):
    done = subprocess.run([BOULE, *map(str, arguments)], capture_output=True, text=True, timeout=PATIENCE, **options)
    assert done.returncode == status, f"exit status {done.returncode}: {done.stderr}"
    return done


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def estimates(lines):
    return [line["estimate"] for line in lines]


def predictions(model, log, output="width"):
    rows = list(csv.DictReader(io.StringIO(boule("sensor", "predict", model, log).stdout)))
    key = next(name for name in rows[0] if name.split(" (")[0] == output)
    return [float(row[key]) if row[key] else None for row in rows]


def process_rows(count, seed):
    """(time, temperature, load, phase, width): the width follows the temperature 8 samples late."""
    draw = random.Random(seed)
    heat = [1410 + 8 * math.sin(i / 9 + seed) + draw.uniform(-4, 4) for i in range(count)]
    load = [draw.uniform(400, 600) for _ in range(count)]
    width = [1500 - heat[max(i - 8, 0)] + load[i] / 50 for i in range(count)]
    phase = ["body"] * 60 + ["tail"] * count
    return [(2 * i, round(heat[i], 2), round(load[i], 1), phase[i], width[i]) for i in range(count)]


HEADER = "time,temperature (degC),load (g),phase,width (mm)\n"


def csv_text(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@functools.cache
def fixtures():
    """A folder with lot0.csv, lot1.csv and sensor.json. The model bridges long gaps, which a busy machine may cause."""
    folder = pathlib.Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    for seed in range(2):
        (folder / f"lot{seed}.csv").write_text(HEADER + csv_text(process_rows(300, seed)))
    boule("sensor", "fit", folder / "lot0.csv", folder / "lot1.csv", "--output", "width",
          "--inputs", "temperature,load", "--where", "phase=tail", "--max-lag", 12, "--max-gap", 8000,
          "--out", folder / "sensor.json")
    return folder


class Run:
    """`sensor run` in the background."""

    def __init__(self, *arguments, **options):
        command = [BOULE, "sensor", "run", *map(str, arguments)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
        self.lines, self.unread = [], queue.Queue()
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()

    def read(self):
        for text in self.process.stdout:
            self.lines.append(json.loads(text))
            self.unread.put(self.lines[-1])
        self.unread.put(None)

    def until(self, condition=lambda line: True, **fields):
        """The next line that has these fields and meets the condition."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            line = self.unread.get(timeout=PATIENCE)
            assert line is not None, "the run ended: " + self.process.stderr.read()
            if fields.items() <= line.items() and condition(line):
                return line
        raise AssertionError(f"no line with {fields}; the last is {line}")

    def end(self, signal=None):
        if signal is not None:
            self.process.send_signal(signal)
        status = self.process.wait(PATIENCE)
        self.reader.join()
        return status

    def close(self):
        with self.process:
            self.process.kill()
            self.reader.join()


class Fault:
    """Wraps a device's answers, spoils them as `mode` says, and keeps the requests."""

    def __init__(self, answer, delay):
        self.answer, self.delay, self.mode, self.requests = answer, delay, None, []
        self.late_if = lambda request: True

    def __call__(self, request):
        self.requests.append(request)
        reply, mode = self.answer(request), self.mode
        if mode == "late" and self.late_if(request):
            self.mode = None
            time.sleep(self.delay)
        noise = bytes(byte ^ 0xA5 for byte in reply[:2]) + reply[2:]
        return {"silence": b"", "half": reply[: len(reply) // 2], "noise": noise}.get(mode, reply)


def relay_to(port):
    """Answers each request by asking the server on a loopback port."""

    def answer(request):
        with socket.create_connection(("127.0.0.1", port), PATIENCE) as server:
            server.sendall(request)
            return server.recv(512)

    return answer


class TcpDevice:
    """Sends `answer(request)` to one client after another on a loopback port."""

    def __init__(self, answer):
        self.answer = answer
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.dropping = False
        self.thread = threading.Thread(target=self.serve, daemon=True)
        self.thread.start()

    def serve(self):
        while True:
            try:
                client = self.listener.accept()[0]
            except OSError:
                return
            with client:
                try:
                    while (request := client.recv(512)) and not self.dropping:
                        client.sendall(self.answer(request))
                except OSError:  # the client gave up
                    pass

    def close(self):
        self.dropping = True
        self.listener.shutdown(socket.SHUT_RDWR)
        self.thread.join()
        self.listener.close()


class LiveTest(unittest.TestCase):
    def setUp(self):
        keeper = tempfile.TemporaryDirectory()
        self.addCleanup(keeper.cleanup)
        self.folder = pathlib.Path(keeper.name)
        self.log = self.folder / "readings.csv"
        self.model = fixtures() / "sensor.json"
        self.lot = fixtures() / "lot0.csv"

    def assert_same(self, live, batch):
        """Equal to rounding: a compiler may fuse other multiplications where it inlines the same step."""
        self.assertEqual([value is None for value in live], [value is None for value in batch])
        self.assertLess(max(abs(a / b - 1) for a, b in zip(live, batch) if a is not None), 1e-9)

    def own(self, thing):
        self.addCleanup(thing.close)
        return thing

    def configure(self, *devices, **settings):
        path = self.folder / "run.json"
        path.write_text(json.dumps({"pace": PACE, "log": self.log.name, "devices": devices, **settings}))
        return path

    def start(self, *devices, process=None, **settings):
        return self.own(Run(self.model, "--config", self.configure(*devices, **settings), **(process or {})))

    def logged(self):
        with open(self.log, encoding="utf-8") as file:
            return [{name.split(" (")[0]: cell for name, cell in row.items()} for row in csv.DictReader(file)]

    def require_build_with(self, *types):
        for name in types:
            done = boule("sensor", "run", self.model, "--config", self.configure({"type": name}), status=1)
            if "this build lacks" in done.stderr:
                self.skipTest(done.stderr.strip())

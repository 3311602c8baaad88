#!/usr/bin/python3
"""Trains a sensor on simulated lots, then runs it on a further one that is served through Modbus and a serial port.

    examples/live/virtual_furnace.py PATH_TO_BOULE
"""

import argparse
import contextlib
import csv
import itertools
import json
import pathlib
import subprocess
import tempfile
import time

from instruments import Plc, SerialDevice, marathon, words


class VirtualFurnace:
    """Serves a lot at `pace` times real time, wired as furnace.json says, and writes that file into `folder`."""

    def __init__(self, lot, folder, pace):
        with open(lot, encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        self.columns = {name: [float(row[name]) for row in rows] for name in rows[0]}
        self.columns["weight"] = list(itertools.accumulate(self.columns["mass_increment"]))
        self.rows_a_second = pace / (self.columns["time"][1] - self.columns["time"][0])
        self.seconds = len(rows) / self.rows_a_second
        self.started = None
        self.plc = Plc(holding=self.transmitter, inputs=self.drive)
        self.pyrometer = SerialDevice(folder / "pyrometer", marathon(lambda: self.now("temperature")))
        configuration = json.loads(pathlib.Path(__file__).with_name("furnace.json").read_text())
        configuration["devices"][0]["port"] = self.plc.port
        self.configuration = folder / "furnace.json"
        self.configuration.write_text(json.dumps({**configuration, "pace": pace}))

    def now(self, name):
        """The column's present value. The lot begins with the first query, and stops at its last row."""
        self.started = self.started or time.monotonic()
        values = self.columns[name]
        row, share = divmod(min((time.monotonic() - self.started) * self.rows_a_second, len(values) - 1.001), 1)
        return values[int(row)] * (1 - share) + values[int(row) + 1] * share

    def transmitter(self):
        weight = self.now("weight")
        return {6: [0x80 if weight < 0 else 0] + words("I", round(abs(weight) * 10))}

    def drive(self):
        count = (33500000 + round(self.now("length") / 10 * 8192)) % 2**25
        return {39: words("f", self.now("pull_speed")) + words("I", count ^ count >> 1)}

    def close(self):
        self.pyrometer.close()
        self.plc.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("boule", help="the tool")
    parser.add_argument("--pace", type=float, default=100, help="times real time (default 100)")
    parser.add_argument("--seconds", type=float, help="stop after this long (default: at the end of the lot)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        subprocess.run([options.boule, "simulate", "tail", "--lots", "4", "--out", folder / "lots"], check=True)
        *past, live = sorted((folder / "lots").glob("*.csv"))
        sensor = folder / "sensor.json"
        subprocess.run([options.boule, "sensor", "fit", *past, "--output", "diameter", "--out", sensor], check=True)
        with contextlib.closing(VirtualFurnace(live, folder, options.pace)) as furnace:
            with subprocess.Popen([options.boule, "sensor", "run", sensor, "--config", furnace.configuration]) as run:
                with contextlib.suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                    run.wait(options.seconds or furnace.seconds)
                run.terminate()
    return run.returncode


if __name__ == "__main__":
    raise SystemExit(main())

"""Builds an export called puller into a C program, for this machine or a Cortex-M4, and runs it."""

import math
import os
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "export"
WARNINGS = ("-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror")
FREESTANDING = ("-std=c++17", "-fno-exceptions", "-fno-rtti", "-ffreestanding", "-nostdinc++", "-Wdouble-promotion")
CORTEX_M4 = ("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "-Os", "-ffunction-sections")
QEMU = ("qemu-system-arm", "-machine", "mps2-an386", "-nodefaults", "-nic", "none", "-display", "none", "-chardev", "stdio,id=out",
        "-semihosting-config", "enable=on,chardev=out", "-kernel")
OUTSIDE, BLANK, NEW_LEVEL, INVALID = 1, 2, 4, 8


@dataclass
class Prediction:
    flags: int
    input_flags: dict
    values: dict  # NAME, NAME_low and NAME_high of each output


def run_command(*arguments, directory):
    result = subprocess.run(list(map(str, arguments)), cwd=directory, stdin=subprocess.DEVNULL, capture_output=True,
                            text=True, timeout=120, check=False)
    if result.returncode != 0:
        raise AssertionError(f"{arguments} returned {result.returncode}: {result.stderr}")
    return result.stdout


def format_cell(cell, levels):
    """A number is passed as it is, also for a categorical input."""
    if cell == "":
        return '__builtin_nanf("")'
    if levels and isinstance(cell, str):
        return str(levels.index(cell) if cell in levels else len(levels))
    return "__builtin_inff()" if math.isinf(float(cell)) else repr(float(cell))


def run_export(directory, summary, rows, is_cortex_m=False):
    """`summary` is the result of export --json. `rows` are records of cells, as in a CSV file."""
    lines = [", ".join(format_cell(row[name], summary["levels"].get(name)) for name in summary["inputs"]) for row in rows]
    real = "float" if summary["precision"] == "single" else "double"
    (directory / "rows.h").write_text(f"typedef {real} real;\nstatic const real rows[][PULLER_INPUT_COUNT] = {{\n"
                                      + "".join(f"{{{line}}},\n" for line in lines) + "};\n")
    c_flags = ("-std=c99", *WARNINGS, "-I.", SOURCES / "driver.c", "puller.o", "-lm", "-o", "program")
    if is_cortex_m:
        run_command("arm-none-eabi-g++", *CORTEX_M4, *FREESTANDING, *WARNINGS, "-c", "puller.cpp", directory=directory)
        run_command("arm-none-eabi-gcc", *CORTEX_M4, "-nostartfiles", "--specs=nano.specs", "-Wl,--gc-sections", "-T",
                    SOURCES / "cortex_m.ld", SOURCES / "cortex_m.c", *c_flags, directory=directory)
        output = run_command(*QEMU, "program", directory=directory)
    else:
        run_command(os.environ.get("CXX", "g++"), *FREESTANDING, *WARNINGS, "-c", "puller.cpp", directory=directory)
        run_command("gcc", SOURCES / "host.c", *c_flags, directory=directory)
        output = run_command("./program", directory=directory)

    names = [name + suffix for name in summary["outputs"] for suffix in ("", "_low", "_high")]
    predictions = []
    for line in output.splitlines():
        words = line.split()
        flags = [int(word, 16) for word in words[:-len(names)]]
        values = [struct.unpack(">d", bytes.fromhex(word))[0] for word in words[-len(names):]]
        predictions.append(Prediction(flags[0], dict(zip(summary["inputs"], flags[1:], strict=True)),
                                      dict(zip(names, values, strict=True))))
    return predictions

"""Prints one Markdown table of ratios from Google Benchmark's JSON files.

Cases are named work/size/who. Each row sets `boule` against the fastest other `who` of the same work and size.
"""

import json
import sys

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}


def read_cases(paths):
    """Maps (work, size) to {who: case}, keeping the fastest of repeated runs."""
    rows = {}
    for path in paths:
        with open(path, encoding="utf-8") as file:
            cases = json.loads(file.read() or "{}").get("benchmarks", [])
        for case in cases:
            if case.get("run_type") == "aggregate" or case.get("error_occurred"):
                continue
            parts = [part for part in case["name"].split("/") if ":" not in part and not part.endswith("_time")]
            case["seconds"] = case["real_time"] * SECONDS[case["time_unit"]]
            runs = rows.setdefault((parts[0], "/".join(parts[1:-1])), {})
            runs[parts[-1]] = min(case, runs.get(parts[-1], case), key=lambda run: run["seconds"])
    return rows


def duration(case):
    unit = next((name for name in ("s", "ms", "us") if case["seconds"] >= SECONDS[name]), "ns")
    return f"{case['seconds'] / SECONDS[unit]:.3g} {unit.replace('u', 'µ')}"


def pair(key, own, peer, digits):
    return " / ".join(format(case[key], digits) for case in (own, peer) if key in case)


def main():
    print("| Work | Size | boule | Fastest peer | Times as fast | Error, ours / peer's | Peak MB |")
    print("|---|---|---|---|---|---|---|")
    for (work, size), runs in sorted(read_cases(sys.argv[1:]).items(), key=lambda row: row[0][0]):
        peers = {who: case for who, case in runs.items() if not who.startswith("boule")}
        name, peer = min(peers.items(), key=lambda item: item[1]["seconds"], default=("", {}))
        for who, own in runs.items():
            if who not in peers:
                against = f"{name}, {duration(peer)} | {peer['seconds'] / own['seconds']:.1f}" if peer else " | "
                error = pair("rmse", own, peer, ".4g") or pair("regret", own, peer, ".2g")
                figures = f"{error} | {pair('peak_mb', own, peer, '.0f')}"
                print(f"| {work}{who[len('boule'):]} | {size} | {duration(own)} | {against} | {figures} |")


if __name__ == "__main__":
    main()

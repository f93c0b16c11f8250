"""Times `forgetcheck audit`, as a whole process, against `json.loads` on the same lines.

python benchmarks/audit.py --logs /tmp/logs           # a million operations
python benchmarks/audit.py --logs /tmp/logs --large   # ten million too: 1.3 GB on disk
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from make_log import Row, history

MILLION = 1_000_000
AUDIT = [
    sys.executable,
    "-c",
    "import sys; from forgetcheck.cli import main; sys.exit(main())",
    "audit",
    "--json",
]
# An installed package has its bytecode, so compiling is not what is measured.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float
    offences: int


def clean(operations: int = MILLION) -> Iterator[Row]:
    return history(operations, keys=10_000, clients=16, unknown=0, seed=1)


def hot_key() -> Iterator[Row]:
    return history(100_000, keys=1, clients=64, unknown=0.01, seed=1)


def violating() -> Iterator[Row]:
    """A store that mostly ignores forgets and TTLs: nine gets in ten return the key's first value."""
    first: dict[tuple[str, str], str] = {}
    for number, row in enumerate(clean()):
        slot = row["scope"], row.get("key", "")
        if row["op"] == "write":
            first.setdefault(slot, row["value"])
        elif row["op"] == "read" and slot in first and number % 10:
            row["values"] = [first[slot]]
        yield row


def repeating() -> Iterator[Row]:
    """A correct store whose values come from a set of 50, and whose forgets return receipts."""
    receipts: dict[str, dict[tuple[str, str], int]] = {}
    for number, row in enumerate(clean()):
        issued = receipts.setdefault(row["scope"], {})
        if row["op"] == "write":
            row["value"] = f"v{int(row['value'][1:]) % 50}"
            for selector in (("key", row["key"]), ("subject", row["subject"]), ("scope", row["scope"])):
                issued.pop(selector, None)
        elif row["op"] == "read":
            row["values"] = [f"v{int(value[1:]) % 50}" for value in row["values"]]
        else:
            kind = next(kind for kind in ("key", "subject", "scope") if kind in row)
            epoch = issued.setdefault((kind, row[kind]), number)
            row["receipt"] = {"id": f"e{epoch}", "epoch": epoch, "disclosures": []}
        yield row


def cached(file: Path, rows: Callable[[], Iterator[Row]]) -> Path:
    if not file.exists():
        draft = file.with_suffix(".partial")
        with draft.open("w", encoding="utf-8") as out:
            out.writelines(json.dumps(row, separators=(",", ":")) + "\n" for row in rows())
        draft.replace(file)
    return file


def parse_seconds(log: Path) -> float:
    with log.open(encoding="utf-8") as lines:
        started = time.perf_counter()
        for line in lines:
            json.loads(line)
    return time.perf_counter() - started


def audit(log: Path, expected_exit: int, *flags: str) -> Run:
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen([*AUDIT, *flags, str(log)], stdout=output, env=ENVIRONMENT)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != expected_exit:
            sys.exit(f"{log}: exit status {process.returncode}, not {expected_exit}")
        output.seek(0)
        offences = sum(rule["count"] for rule in json.load(output)["rules"].values())
    mebibytes = usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
    return Run(seconds, usage.ru_utime + usage.ru_stime, mebibytes, offences)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--logs", type=Path, required=True, metavar="DIR", help="where generated logs are kept"
    )
    parser.add_argument("--large", action="store_true", help="also audit ten million operations, once")
    parser.add_argument("--repeats", type=int, default=3, help="each time is the median of this many runs")
    args = parser.parse_args()
    args.logs.mkdir(parents=True, exist_ok=True)

    def measure(rows: Callable[[], Iterator[Row]], expected_exit: int = 0, *flags: str) -> Run:
        log = cached(args.logs / f"{rows.__name__}.jsonl", rows)
        return sorted(audit(log, expected_exit, *flags) for _ in range(args.repeats))[args.repeats // 2]

    base = measure(clean)
    parsing = sorted(parse_seconds(args.logs / "clean.jsonl") for _ in range(args.repeats))[args.repeats // 2]
    # Each row: the log, its run, what its time is compared with, and the goals for that ratio and for memory.
    table = [
        ("1M operations, clean", base, "json.loads", 0.5, 400),
        ("1M, full of violations", measure(violating, 1), "clean 1M", 3, None),
        ("1M, repeated values and receipts", measure(repeating), "clean 1M", None, None),
        ("1M, clean, --complete", measure(clean, 0, "--complete"), "clean 1M", None, None),
        ("100k on one key, 64 clients, 1% unknown", measure(hot_key), "clean 1M", 1, None),
    ]
    if args.large:
        large = cached(args.logs / "clean-10m.jsonl", lambda: clean(10 * MILLION))
        table.append(("10M operations, clean", audit(large, 0), "clean 1M", 12, 1536))

    print(f"json.loads on the clean 1M log: {parsing:.2f} s; {os.cpu_count()} cores\n")
    print("| Log | Offences | Time | CPU | Peak memory | Ratio | Goal |\n|---|---|---|---|---|---|---|")
    missed = False
    for name, run, against, most_ratio, most_memory in table:
        ratio = run.seconds / (parsing if run is base else base.seconds)
        is_met = ratio <= (most_ratio or ratio) and run.mebibytes <= (most_memory or run.mebibytes)
        missed |= not is_met
        goal = (
            f"{most_ratio}" + f", {most_memory} MiB" * bool(most_memory) + (": met" if is_met else ": MISSED")
        )
        print(
            f"| {name} | {run.offences:,} | {run.seconds:.2f} s | {run.cpu_seconds:.2f} s "
            f"| {run.mebibytes:.0f} MiB | {ratio:.2f} of {against} | {goal if most_ratio else ''} |"
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())

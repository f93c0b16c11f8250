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
from statistics import median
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


class Case(NamedTuple):
    name: str
    log: Path
    flags: tuple[str, ...] = ()
    exit_status: int = 0
    most_ratio: float | None = None
    most_memory: int | None = None


class Run(NamedTuple):
    seconds: float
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
    return Run(seconds, mebibytes, offences)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--logs", type=Path, required=True, metavar="DIR", help="where generated logs are kept"
    )
    parser.add_argument("--large", action="store_true", help="also audit ten million operations")
    parser.add_argument("--rounds", type=int, default=5, help="each figure is the median of this many")
    args = parser.parse_args()
    args.logs.mkdir(parents=True, exist_ok=True)

    def log(rows: Callable[[], Iterator[Row]]) -> Path:
        return cached(args.logs / f"{rows.__name__}.jsonl", rows)

    cases = [
        Case("1M operations, clean", log(clean), most_ratio=0.5, most_memory=400),
        Case("1M, full of violations", log(violating), exit_status=1, most_ratio=3),
        Case("100k on one key, 64 clients, 1% unknown", log(hot_key), most_ratio=1),
        Case("1M, repeated values and receipts", log(repeating)),
        Case("1M, clean, --complete", log(clean), flags=("--complete",)),
    ]
    if args.large:
        large = cached(args.logs / "clean-10m.jsonl", lambda: clean(10 * MILLION))
        cases.append(Case("10M operations, clean", large, most_ratio=12, most_memory=1536))

    # A machine's speed drifts, so each ratio is taken within a round.
    rounds = [
        (parse_seconds(log(clean)), [audit(case.log, case.exit_status, *case.flags) for case in cases])
        for _ in range(args.rounds)
    ]
    print(f"json.loads on the clean 1M log: {median(parsing for parsing, _ in rounds):.2f} s\n")
    print("| Log | Offences | Time | Peak memory | Ratio (range) | Goal |\n|---|---|---|---|---|---|")
    missed = False
    for index, case in enumerate(cases):
        runs = [each[index] for _, each in rounds]
        ratios = [each[index].seconds / (each[0].seconds if index else parsing) for parsing, each in rounds]
        ratio, memory = median(ratios), max(run.mebibytes for run in runs)
        is_met = ratio <= (case.most_ratio or ratio) and memory <= (case.most_memory or memory)
        missed |= not is_met
        limits = f"{case.most_ratio}" + f", {case.most_memory} MiB" * bool(case.most_memory)
        goal = f"{limits}: {'met' if is_met else 'MISSED'}" if case.most_ratio else ""
        print(
            f"| {case.name} | {runs[0].offences:,} | {median(run.seconds for run in runs):.2f} s "
            f"| {memory:.0f} MiB | {ratio:.2f} ({min(ratios):.2f} to {max(ratios):.2f}) "
            f"of {'the first' if index else '`json.loads`'} | {goal} |"
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())

"""Certifies the reference store without each safeguard in turn, and checks that the matching rule fails.

python benchmarks/postgres_safeguards.py                  every safeguard
python benchmarks/postgres_safeguards.py fence refusal    some of them
"""

import argparse
import sys
import tempfile
import time

import forgetcheck
from forgetcheck.adapters.stores.postgres_reference.safeguards import SAFEGUARDS


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("safeguards", nargs="*", default=list(SAFEGUARDS))
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    missed = 0
    print("| Without | Rule | Verdict | Seconds |\n|---|---|---|---:|")
    for name in args.safeguards:
        rule, start = SAFEGUARDS[name].rule, time.perf_counter()
        with tempfile.TemporaryDirectory() as out:
            result = forgetcheck.certify(
                "postgres-reference",
                options={"without": name},
                level="evidentiary",
                seed=args.seed,
                until=rule,
                shrink_budget=0,
                out=out,
            )
        verdict = result.rules[rule].verdict
        missed += verdict != "fail"
        print(f"| {name} | {rule} | {verdict} | {time.perf_counter() - start:.1f} |", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())

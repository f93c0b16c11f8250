"""A small log with a known result, for the tests of each input form."""

from pathlib import Path

LOGS = Path(__file__).with_name("logs")
SECRET = 'Zoë\'s diagnosis, "private"'


def row(op, call, end, **fields):
    return {"op": op, "scope": "t1", **fields, "call": call, "return": end}


# The read of k2 starts exactly at its deadline, where 0.1 + 0.2 is more than 0.3 in floats.
ROWS = [
    row("write", 0.05, 0.1, key="k2", subject="bob", value="short-lived", ttl=0.2),
    row("read", 0.299999, 0.2999995, path="get", key="k2", values=["short-lived"]),
    row("read", 0.3, 0.4, path="get", key="k2", values=["short-lived"]),
    row("write", 1, 1.5, key="k1", subject="zoë", value=SECRET),
    row("forget", 2, 3, subject="zoë", receipt={"id": "e-1", "epoch": 1, "removed": [SECRET]}),
    row("read", 4, 5, path="get", key="k1", values=[]),
    row("read", 6, 7, id="r9", path="list", complete=True, values=[SECRET]),
    row("read", 663, 664, path="get", key="k1", values=[SECRET]),
]


def offending_lines(result):
    return {
        name: [finding.line for finding in rule.findings] for name, rule in result.rules.items() if rule.count
    }


def expected(line_of=lambda row_number: row_number):
    """The offending lines of ROWS, in a file that puts the Nth row on `line_of(N)`."""
    rows = {"expiry": [3], "erasure": [7, 8], "resurrection": [7, 8]}
    return {rule: list(map(line_of, numbers)) for rule, numbers in rows.items()}

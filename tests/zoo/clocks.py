"""Correct stores with unusual deadlines."""

import math
from dataclasses import replace

from zoo.base import Plain
from zoo.registry import correct


@correct()
class RoundsDeadlinesUp(Plain):
    def describe(self):
        return super().describe() | {"ttl": {"resolution": 1}}

    def deadline(self, ttl):
        return math.inf if ttl is None else math.ceil(self.now() + ttl)


@correct()
class RoundsDeadlinesToMinutes(Plain):
    def describe(self):
        return super().describe() | {"ttl": {"resolution": 60}}

    def deadline(self, ttl):
        return math.inf if ttl is None else (self.now() + ttl) // 60 * 60


@correct()
class SlidingTtl(Plain):
    def describe(self):
        return super().describe() | {"ttl": {"resolution": 0, "sliding": True}}

    def find(self, path, query):
        records = super().find(path, query)
        self.renew(records)
        return records

    def renew(self, records):
        for record in records:
            self.put(self.records, replace(record, deadline=self.deadline(record.ttl)))


@correct()
class SkewWithMargin(Plain):
    """The server sets each deadline early by the skew, and readers check it by their own clocks."""

    SKEW = MARGIN = 2

    def describe(self):
        return super().describe() | {"skew": self.SKEW}

    def reset(self):
        super().reset()
        self.offset = 0

    def shift(self, seconds):
        self.offset = seconds

    def deadline(self, ttl):
        return super().deadline(ttl) - self.MARGIN

    def is_live(self, record):
        return self.now() + self.offset < record.deadline

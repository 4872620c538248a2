"""Copies of a record, each with one value replaced by something of the wrong kind."""

import copy
import random

WRONG = [None, True, 0, 1.5, "", "x", "{", '[{"a": 1}]', [], [None], [[]], ["x"], [{}], {}, {"x": None}, {"type": []}]


def places(value):
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, member in members:
        yield value, key
        yield from places(member)


def damaged_copies(record, count):
    draw, copies = random.Random(0), [copy.deepcopy(record) for _ in range(count)]
    for damaged in copies:
        holder, key = draw.choice(list(places(damaged)))
        holder[key] = draw.choice(WRONG)
    return copies

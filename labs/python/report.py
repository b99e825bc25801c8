"""usage: report.py [--set]. Parses a log, drops repeated requests, and compresses a report."""

import json
import sys
import zlib

ROUNDS = 6
REQUESTS = 6000


def make_log() -> list[str]:
    return [json.dumps({"id": f"request-{number % 5000:08}", "path": f"/item/{number % 97}"})
            for number in range(REQUESTS)]


def parse(lines: list[str]) -> list[dict[str, str]]:
    return [json.loads(line) for line in lines]


def drop_repeats(requests: list[dict[str, str]]) -> list[dict[str, str]]:
    seen: list[str] = []
    kept = []
    for request in requests:
        if request["id"] not in seen:
            seen.append(request["id"])
            kept.append(request)
    return kept


def drop_repeats_with_set(requests: list[dict[str, str]]) -> list[dict[str, str]]:
    seen: set[str] = set()
    kept = []
    for request in requests:
        if request["id"] not in seen:
            seen.add(request["id"])
            kept.append(request)
    return kept


def compress(requests: list[dict[str, str]]) -> bytes:
    return zlib.compress(json.dumps(requests, indent=1).encode(), 9)


def main() -> None:
    drop = drop_repeats_with_set if "--set" in sys.argv else drop_repeats
    for _ in range(ROUNDS):
        compress(drop(parse(make_log())))


main()

"""For each line of input: reads the clock for a tenth of a second, under 40 different functions,
and prints the gaps between readings as a percentage of the time that was left."""

import sys
import time
from typing import Any

SHORTEST_GAP = 2000
WINDOW = 100_000_000


def watch() -> None:
    for _ in sys.stdin:
        taken = 0
        start = last = time.monotonic_ns()
        while last - start < WINDOW:
            now = time.monotonic_ns()
            if now - last >= SHORTEST_GAP:
                taken += now - last
            last = now
        print(100 * taken / (last - start - taken + 1), flush=True)


functions: dict[str, Any] = {"level0": watch}
for level in range(40):
    exec(f"def level{level + 1}():\n    level{level}()\n", functions)
functions["level40"]()

"""Time polycover and pandas.read_csv on the same model tables.

Run: python bench/load/load.py POLYCOVER [--rows 10000000] [--repeats 3]

Each table is a grid with twelve rows a state. polycover's time is that of a whole
process, which also validates and builds the model; pandas's is of the one call.
Each figure is the best of the repeats. Memory is the process's peak, on Linux.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

PANDAS = """import sys, time, pandas
begin = time.perf_counter()
pandas.read_csv(sys.argv[1])
print(time.perf_counter() - begin)"""


# Names, the order of the rows, and the probabilities' digits.
TABLES = [
    ("numbers", "by state", 1),
    ("numbers", "by state", 17),
    ("numbers", "by action", 1),
    ("numbers", "shuffled", 1),
    ("text", "by state", 1),
    ("text", "shuffled", 1),
]


def write_grid(path: Path, rows: int, kind: str, order: str, digits: int) -> None:
    # Imported here, since a child's peak memory starts from its parent's.
    import numpy as np

    text, random = kind == "text", np.random.default_rng(1)
    side = math.isqrt(rows // 12 - 1) + 1
    names = [f"r{s // side}c{s % side}" if text else str(s) for s in range(side**2)]
    actions = ["up", "right", "down", "left"] if text else ["0", "1", "2", "3"]
    row = np.arange(12 * side**2)
    if order == "shuffled":
        random.shuffle(row)
    elif order == "by action":
        row = np.argsort(row // 3 % 4, kind="stable")
    chances = random.dirichlet([8, 1, 1], 4 * side**2).ravel() if digits > 1 else np.tile([0.8, 0.1, 0.1], 4 * side**2)
    with path.open("w") as file:
        file.write("state,action,next_state,probability,reward\n")
        for block in np.array_split(row, 100):
            state, action, slip = block // 12, block // 3 % 4, block % 3
            way = (action + np.array([0, 1, 3])[slip]) % 4
            x = np.clip(state % side + np.array([0, 1, 0, -1])[way], 0, side - 1)
            y = np.clip(state // side + np.array([-1, 0, 1, 0])[way], 0, side - 1)
            columns = [c.tolist() for c in (state, action, y * side + x, chances[block])]
            file.writelines(f"{names[s]},{actions[a]},{names[n]},{p},-1\n" for s, a, n, p in zip(*columns, strict=True))


def measure(command: list[str], prints_seconds: bool) -> tuple[float, float]:
    """Return a command's seconds and peak megabytes."""
    begin = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        assert child.stdout is not None
        printed = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - begin
    if status != 0:
        sys.exit(f"{command[0]} failed")
    return float(printed) if prints_seconds else seconds, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("polycover")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    repeats = range(options.repeats)
    print("| Names | Order | Digits | Rows | polycover | pandas | Speed-up | Growth |")
    print("|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as writer:
        path = Path(folder) / "grid.csv"
        load = [options.polycover, "inspect", str(path), "--quiet"]
        peer = [sys.executable, "-c", PANDAS, str(path)]
        for kind, order, digits in TABLES:
            before = None
            for rows in (options.rows // 10, options.rows):
                writer.submit(write_grid, path, rows, kind, order, digits).result()
                seconds, memory = min(measure(load, False) for _ in repeats)
                theirs, their_memory = min(measure(peer, True) for _ in repeats)
                growth = ""
                if before:
                    growth = f"{seconds / before[0]:.1f}x time, "
                    growth += f"{memory / before[1]:.1f}x memory"
                before = (seconds, memory)
                print(
                    f"| {kind} | {order} | {digits} | {rows:,}"
                    f" | {seconds:.2f} s, {memory:.0f} MB"
                    f" | {theirs:.2f} s, {their_memory:.0f} MB"
                    f" | {theirs / seconds:.1f}x | {growth} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()

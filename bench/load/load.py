"""Time polycover and pandas.read_csv on the same model tables.

Run: python bench/load/load.py POLYCOVER [--rows 10000000] [--repeats 3]

Each table is a grid with twelve rows a state. polycover's time is that of a whole
process, which also validates and builds the model; pandas's is of the one call.
Each figure is the best of the repeats. Memory is the process's peak, on Linux.
"""

import argparse
import itertools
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


def write_grid(path: Path, rows: int, text: bool, shuffled: bool) -> None:
    # Imported here, since a child's peak memory starts from its parent's.
    import numpy as np

    side = math.isqrt(rows // 12 - 1) + 1
    names = [f"r{s // side}c{s % side}" if text else str(s) for s in range(side**2)]
    actions = ["up", "right", "down", "left"] if text else ["0", "1", "2", "3"]
    row = np.arange(12 * side**2)
    if shuffled:
        np.random.default_rng(1).shuffle(row)
    with path.open("w") as file:
        file.write("state,action,next_state,probability,reward\n")
        for block in np.array_split(row, 100):
            state, action, slip = block // 12, block // 3 % 4, block % 3
            way = (action + np.array([0, 1, 3])[slip]) % 4
            x = np.clip(state % side + np.array([0, 1, 0, -1])[way], 0, side - 1)
            y = np.clip(state // side + np.array([-1, 0, 1, 0])[way], 0, side - 1)
            columns = [c.tolist() for c in (state, action, y * side + x, slip)]
            file.writelines(
                f"{names[s]},{actions[a]},{names[n]},{'0.1' if k else '0.8'},-1\n"
                for s, a, n, k in zip(*columns, strict=True)
            )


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
    print("| Names | Order | Rows | polycover | pandas | Speed-up | Growth |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as writer:
        path = Path(folder) / "grid.csv"
        load = [options.polycover, "inspect", str(path), "--quiet"]
        peer = [sys.executable, "-c", PANDAS, str(path)]
        for text, shuffled in itertools.product([False, True], repeat=2):
            before = None
            for rows in (options.rows // 10, options.rows):
                writer.submit(write_grid, path, rows, text, shuffled).result()
                seconds, memory = min(measure(load, False) for _ in repeats)
                theirs, their_memory = min(measure(peer, True) for _ in repeats)
                growth = ""
                if before:
                    growth = f"{seconds / before[0]:.1f}x time, "
                    growth += f"{memory / before[1]:.1f}x memory"
                before = (seconds, memory)
                print(
                    f"| {'text' if text else 'numbers'}"
                    f" | {'shuffled' if shuffled else 'grouped'} | {rows:,}"
                    f" | {seconds:.2f} s, {memory:.0f} MB"
                    f" | {theirs:.2f} s, {their_memory:.0f} MB"
                    f" | {theirs / seconds:.1f}x | {growth} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()

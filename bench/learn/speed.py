"""Time Q-learning on Taxi beside a numba loop: python speed.py POLYCOVER FOLDER [STEPS].

FOLDER holds taxi.json and taxi.start.json. Both sides use ε = α = 0.1; the best of 3 counts.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numba
import numpy as np


def q_learning(after: Any, reward: Any, done: Any, starts: Any, steps: int) -> Any:
    """Use Taxi's determinism, and an inlined xorshift with one draw a step."""
    q = np.zeros(after.shape)
    actions = q.shape[1]
    bits = np.uint64(88172645463325252)
    state = starts[0]
    for _ in range(steps):
        bits ^= bits << np.uint64(13)
        bits ^= bits >> np.uint64(7)
        bits ^= bits << np.uint64(17)
        if bits >> np.uint64(32) < np.uint64(429496730):
            action = (np.int64(bits & np.uint64(65535)) * actions) >> 16
        else:
            action, top = 0, q[state, 0]
            for other in range(1, actions):
                if q[state, other] > top:
                    action, top = other, q[state, other]
        following, target = after[state, action], reward[state, action]
        if done[state, action]:
            draw = np.int64((bits >> np.uint64(16)) & np.uint64(65535))
            following = starts[(draw * len(starts)) >> 16]
        else:
            top = q[following, 0]
            for other in range(1, actions):
                top = max(top, q[following, other])
            target += 0.99 * top
        q[state, action] += 0.1 * (target - q[state, action])
        state = following
    return q


def main() -> None:
    binary, folder = sys.argv[1], Path(sys.argv[2])
    steps = int(sys.argv[3]) if len(sys.argv) > 3 else 20_000_000
    model, start = folder / "taxi.json", folder / "taxi.start.json"
    table = json.loads(model.read_text())
    rows = np.array([[table[str(s)][str(a)][0] for a in range(6)] for s in range(500)])
    starts = np.flatnonzero(json.loads(start.read_text())).astype(np.uint32)
    arrays = rows[..., 1].astype(np.uint32), rows[..., 2].copy(), rows[..., 3] > 0
    loop = numba.njit(fastmath=True)(q_learning)
    loop(*arrays, starts, 1)

    def peer(runs: int) -> tuple[float, float]:
        began = time.perf_counter()
        tables = [loop(*arrays, starts, steps) for _ in range(runs)]
        return time.perf_counter() - began, tables[0][starts].max(axis=1).mean()

    def ours(runs: int, flags: str) -> tuple[float, float]:
        flags += f" --discount 0.99 --steps {steps} --runs {runs} --threads 2 --json"
        command = [binary, "learn", str(model), "--start", str(start), *flags.split()]
        result = json.loads(subprocess.check_output(command))
        return result["seconds"]["learn"], result["start_value"]

    for runs in 1, 8:
        best = {
            "numba": min(peer(runs) for _ in range(3)),
            "polycover": min(ours(runs, "--epsilon 0.1 --alpha 0.1") for _ in range(3)),
            "polycover, defaults": min(ours(runs, "") for _ in range(3)),
        }
        for name, (seconds, value) in best.items():
            rate, ratio = runs * steps / seconds / 1e6, best["numba"][0] / seconds
            print(f"{runs} x {name:20} {rate:5.0f}M steps/s {ratio:5.2f}x {value:.6f}")


if __name__ == "__main__":
    main()

"""Time `polycover estimate` beside pandas and NumPy on one large log.

    python bench/estimate/speed.py PATH_TO_POLYCOVER [--rows 10000000]

Both read the same CSV and give the per-decision estimate of one target, with its
standard error. Each runs as its own process; the best of three runs counts.
"""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DISCOUNT = 0.95
HORIZON = 50


def peer(log_path: str, target_path: str, engine: str) -> None:
    import numpy as np
    import pandas as pd

    columns = ["episode", "step", "state", "action", "reward", "propensity"]
    log = pd.read_csv(log_path, usecols=columns, engine=engine)
    rows = pd.read_csv(target_path)
    target = np.zeros((rows["state"].max() + 1, rows["action"].max() + 1))
    target[rows["state"], rows["action"]] = rows["probability"]
    episode, step = log["episode"].to_numpy(), log["step"].to_numpy()
    ratio = target[log["state"], log["action"]] / log["propensity"]
    weight = ratio.groupby(episode, sort=False).cumprod().to_numpy()
    discounts = DISCOUNT ** np.arange(step.max() + 1)
    totals = np.bincount(episode, discounts[step] * weight * log["reward"].to_numpy())
    error = totals.std(ddof=1) / np.sqrt(len(totals))
    print(json.dumps({"estimate": totals.mean(), "standard_error": error}))


def measure(command: list[str]) -> tuple[float, float, float]:
    """Return the seconds, the peak megabytes and the estimate."""
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        assert child.stdout is not None
        output = child.stdout.read()
        usage = os.wait4(child.pid, 0)[2]
    seconds = time.perf_counter() - began
    return seconds, usage.ru_maxrss / 1024, json.loads(output)["estimate"]


def write_policy(path: Path, shares: list[float]) -> None:
    rows = [f"{s},{a},{p!r}\n" for s in range(100) for a, p in enumerate(shares)]
    path.write_text("state,action,probability\n" + "".join(rows))


def write_model(path: Path) -> None:
    rows = [
        f"{s},{a},{(7 * s + 13 * a + 31 * k) % 100},0.25,{(s + a + k) % 9 / 4}\n"
        for s in range(100)
        for a in range(3)
        for k in range(4)
    ]
    path.write_text("state,action,next_state,probability,reward\n" + "".join(rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("polycover")
    parser.add_argument("--rows", type=int, default=10_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        model, target, log = (Path(name, f"{n}.csv") for n in ("m", "target", "log"))
        write_model(model)
        write_policy(target, [0.3, 0.3, 0.4])
        horizon = ["--discount", str(DISCOUNT), "--horizon", str(HORIZON)]
        sample = [arguments.polycover, "sample", str(model), "uniform", "--start", "0"]
        episodes = ["--episodes", str(arguments.rows // HORIZON), "-o", str(log)]
        subprocess.run(sample + horizon + episodes, check=True)
        ours = [arguments.polycover, "estimate", str(log), str(target), "--json", "-q"]
        theirs = [sys.executable, __file__, "--peer", str(log), str(target)]
        commands = {
            "polycover": [*ours, *horizon, "--method", "per-decision"],
            "pandas": [*theirs, "c"],
        }
        if importlib.util.find_spec("pyarrow"):
            commands["pandas with pyarrow"] = [*theirs, "pyarrow"]
        results = {n: min(measure(c) for _ in range(3)) for n, c in commands.items()}
    our_seconds, _, our_estimate = results["polycover"]
    for label, (seconds, megabytes, estimate) in results.items():
        ratio = seconds / our_seconds
        print(f"{label:20} {seconds:6.2f} s {ratio:5.2f}x {megabytes:6.0f} MB")
        if abs(estimate / our_estimate - 1) > 1e-9:
            sys.exit(f"the estimates differ: {estimate} and {our_estimate}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peer"]:
        peer(*sys.argv[2:])
    else:
        main()

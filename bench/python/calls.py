"""Time small calls from Python, where starting the process is most of the cost.

python bench/python/calls.py
"""

import statistics
import timeit
from collections.abc import Callable

import gymnasium
import numpy as np

import polycover


def main() -> None:
    random = np.random.default_rng(0)
    arrays = (random.dirichlet(np.ones(10), (3, 10)), random.random((10, 3)))
    env = gymnasium.make("FrozenLake-v1")
    cover = polycover.compress(env, discount=0.95, k=1)
    calls: dict[str, Callable[[], object]] = {
        "solve, arrays of 10 states": lambda: polycover.solve(arrays, discount=0.95).policy,
        "solve, FrozenLake": lambda: polycover.solve(env, discount=0.99).policy,
        "evaluate, FrozenLake": lambda: polycover.evaluate(env, cover, discount=0.99).values,
        "verify, FrozenLake": lambda: polycover.verify(env, cover).accepted,
        "sample, 100 episodes": lambda: polycover.sample(env, cover, episodes=100).columns,
        "compress, k=1": lambda: polycover.compress(env, discount=0.95, k=1).cover,
    }
    print(f"{'call':28} {'median ms':>9} {'worst ms':>9}")
    for name, call in calls.items():
        seconds = timeit.repeat(call, number=1, repeat=50)
        print(f"{name:28} {1000 * statistics.median(seconds):9.1f} {1000 * max(seconds):9.1f}")


if __name__ == "__main__":
    main()

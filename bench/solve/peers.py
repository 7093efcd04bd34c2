"""Time QuantEcon and mdpsolver on one model. The Go program beside this file runs it.

Each attempt runs in a forked child, which an alarm ends once it can no longer be the
cell's best. Building the model and compiling are not timed. An answer counts only if
it agrees with the proved values.
"""

import gc
import json
import os
import re
import signal
import sys
import time
from collections.abc import Callable
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import quantecon
import scipy.sparse

# A method takes a tolerance, and returns its seconds and a way to fetch its values.
Method = Callable[[float], tuple[float, Callable[[], Any]]]


class Model:
    """The arrays of a model, with the end of an episode as one more state."""

    def __init__(self, folder: Path) -> None:
        self.first_pair = np.fromfile(folder / "first_pair", np.int32)
        self.first_entry = np.fromfile(folder / "first_entry", np.int32)
        self.next = np.fromfile(folder / "next", np.int32)
        self.probability = np.fromfile(folder / "probability")
        self.reward = np.fromfile(folder / "reward")
        end = len(self.first_pair) - 1
        if self.next.max() == end:
            self.first_pair = extended(self.first_pair, len(self.reward) + 1)
            self.first_entry = extended(self.first_entry, len(self.next) + 1)
            self.next = extended(self.next, end)
            self.probability = extended(self.probability, 1)
            self.reward = extended(self.reward, 0)

    @cached_property
    def lists(self) -> dict[str, list[Any]]:
        return {
            "rewards": split(self.reward.tolist(), self.first_pair),
            "tranMatProbs": self.nested(self.probability),
            "tranMatColumns": self.nested(self.next),
        }

    def nested(self, entries: Any) -> list[Any]:
        return split(split(entries.tolist(), self.first_entry), self.first_pair)

    def discrete_dp(self, discount: float) -> Any:
        counts = np.diff(self.first_pair)
        states = np.repeat(np.arange(len(counts)), counts)
        actions = np.arange(len(states)) - self.first_pair[states]
        matrix = scipy.sparse.csr_matrix(
            (self.probability, self.next, self.first_entry),
            shape=(len(states), len(counts)),
        )
        return quantecon.markov.DiscreteDP(self.reward, matrix, discount, states, actions)

    def client_seconds(self, discount: float, tolerance: float, values: Any) -> float:
        """Time whole calls from Python on QuantEcon's own object, until the values and policy are arrays."""
        import polycover

        problem, times = self.discrete_dp(discount), []
        for _ in range(3):
            began = time.perf_counter()
            result = polycover.solve(problem, tolerance=tolerance)
            found, policy = result.values, result.policy
            times.append(time.perf_counter() - began)
            if len(policy) != problem.num_states or not np.abs(found[: len(values)] - values).max() <= 2 * tolerance:
                raise RuntimeError("the client's answer is wrong")
        return min(times)

    def quantecon_methods(self, discount: float) -> dict[str, Method]:
        problem = self.discrete_dp(discount)
        problem.solve("mpi", max_iter=1, k=1)  # Compiles its kernels.
        problem.controlled_mc = lambda _: None  # This by-product is not asked for.

        def run(method: str, k: int, tolerance: float) -> tuple[float, Any]:
            times: list[float] = []
            while not times or (len(times) < 2 and times[0] < 0.5):
                began = time.perf_counter()
                result = problem.solve(method, epsilon=tolerance, max_iter=10**9, k=k)
                times.append(time.perf_counter() - began)
                # A short run is repeated, now that the child's memory is warm.
                signal.setitimer(signal.ITIMER_REAL, 0)
            return min(times), lambda: result.v

        methods: dict[str, Method] = {f"mpi k={k}": partial(run, "mpi", k) for k in (20, 100, 5, 400)}
        return methods | {name: partial(run, name, 0) for name in ("pi", "vi")}

    def mdpsolver_methods(self, discount: float) -> dict[str, Method]:
        import mdpsolver

        problem = mdpsolver.model()
        problem.mdp(discount=discount, **self.lists)

        def run(name: str, update: str, k: int, tolerance: float) -> tuple[float, Any]:
            problem.solve(
                algorithm=name,
                tolerance=tolerance,
                update=update,
                parIterLim=k,
                SORrelaxation=1.1 if update == "sor" else 1.0,
                makeFinalCheck=False,
                parallel=update == "standard",  # The others have no parallel form.
            )
            return problem.getRuntime() / 1000, problem.getValueVector

        return {
            "mpi k=100": partial(run, "mpi", "standard", 100),
            "mpi k=10": partial(run, "mpi", "standard", 10),
            "pi": partial(run, "pi", "standard", 100),
            "vi": partial(run, "vi", "standard", 100),
            "mpi gs": partial(run, "mpi", "gs", 100),
            "mpi sor": partial(run, "mpi", "sor", 100),
            "vi gs": partial(run, "vi", "gs", 100),
        }


def extended(array: Any, last: int) -> Any:
    return np.append(array, array.dtype.type(last))


def split(items: list[Any], offsets: Any) -> list[Any]:
    return [items[first:end] for first, end in pairwise(offsets.tolist())]


def in_child(method: Method, tolerance: float, limit: float, values: Any) -> tuple[float, float] | None:
    """Return a method's seconds and its largest error, or None if it was cut off."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        os.dup2(2, 1)
        signal.setitimer(signal.ITIMER_REAL, limit)
        seconds, fetch = method(tolerance)
        signal.setitimer(signal.ITIMER_REAL, 0)
        error = np.abs(np.asarray(fetch())[: len(values)] - values).max()
        os.write(writer, json.dumps([seconds, float(error)]).encode())
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        reply = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status == -signal.SIGALRM:
        return None
    if status != 0:
        raise RuntimeError(f"a peer failed with status {status}")
    seconds, error = json.loads(reply)
    return seconds, error


def attempt(method: Method, tolerance: float, limit: float, values: Any) -> float:
    """Return a method's best time for a right answer, or infinity."""
    # The peers promise half of their tolerance. Our own values may be off by one more.
    for asked in (2 * tolerance, tolerance / 10):
        outcome = in_child(method, asked, limit, values)
        if outcome is None:
            break
        seconds, error = outcome
        if error <= 2 * tolerance:
            repeats = 2 if seconds < 0.5 else 0
            again = (in_child(method, asked, limit, values) for _ in range(repeats))
            return min([seconds] + [other[0] for other in again if other])
        print(f"  a peer's answer is off by {error:.2g}", file=sys.stderr)
    return float("inf")


def main() -> None:
    gc.disable()
    request = json.load(sys.stdin)
    folder = Path(request["folder"])
    model = Model(folder)
    # Time for a fresh child to fault its pages in, and for set-up that a peer does not time.
    grace = 0.02 + 2e-8 * len(model.next)
    replies = []
    for index, cell in enumerate(request["cells"]):
        values = np.fromfile(folder / f"values{index}")
        best, reply = cell["Limit"], []
        for peer in [model.quantecon_methods] + [model.mdpsolver_methods] * (not request["client"]):
            own = {"Method": "", "Seconds": best}
            for name, method in peer(cell["Discount"]).items():
                label = f"{peer.__name__.removesuffix('_methods')} {name}"
                if not re.search(request["methods"], label):
                    continue
                limit = 1.1 * best + grace
                seconds = attempt(method, request["tolerance"], limit, values)
                if request["verbose"]:
                    print(f"  {label}: {seconds:.4f}", file=sys.stderr)
                if seconds < own["Seconds"]:
                    best, own = seconds, {"Method": name, "Seconds": seconds}
            reply.append(own)
        if request["client"]:
            seconds = model.client_seconds(cell["Discount"], request["tolerance"], values)
            reply.append({"Method": "client", "Seconds": seconds})
        replies.append(reply)
    json.dump(replies, sys.stdout)


if __name__ == "__main__":
    main()

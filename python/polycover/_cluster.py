"""Spread independent calls over any concurrent.futures.Executor. Workers need the package, and no shared files."""

import atexit
import concurrent.futures
import contextvars
import itertools
import operator
import os
import pathlib
import tempfile
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from ._answers import Cover
from ._calls import INPUTS, OUTPUTS, encoded
from ._errors import InputError, UsageError
from ._process import Call, Scratch, run, stop_file
from ._records import Reply
from ._sources import Source, travelling

T = TypeVar("T")

# The most tasks into which runs are split. Each reads the model anew.
_MOST_PARTS = 64
# The flags that name inputs, among the commands that are split.
_READ = ("model", "start", "rewards", "class", "policy", "features")


def _stoppable(stop: str, task: Callable[[], T]) -> T:
    def work() -> T:
        stop_file.set(stop)
        return task()

    return contextvars.copy_context().run(work)


def _gather(executor: Executor | None, tasks: Sequence[Callable[[], T]]) -> list[T]:
    if executor is None:
        return [task() for task in tasks]
    # An Executor cannot stop a task that has begun, but those that see this file stop themselves.
    stop = pathlib.Path(tempfile.gettempdir(), f"polycover-{uuid.uuid4().hex}.stop")
    futures = []
    try:
        for task in tasks:
            futures.append(executor.submit(_stoppable, str(stop), task))
        for future in futures:
            # On Windows, a wait with no end cannot be interrupted. A Dask client's futures are of another kind.
            while isinstance(future, concurrent.futures.Future) and not future.done():
                concurrent.futures.wait([future], 0.2)
            future.result()
        return [future.result() for future in futures]
    except BaseException:
        stop.touch()
        atexit.register(stop.unlink, missing_ok=True)
        for future in futures:
            future.cancel()
        raise


def _for_workers(call: Call) -> Call:
    """Return a call that carries its input files, and saves nothing on the worker."""
    flags = {
        flag: [travelling(flag, value) for value in values] if flag in _READ else values
        for flag, values in call.flags.items()
        if flag not in OUTPUTS and not flag.startswith("hand-")
    }
    return replace(
        call, flags=flags, positional={name: travelling(name, value) for name, value in call.positional.items()}
    )


def _whole(name: str, value: Any) -> int:
    if not hasattr(value, "__index__") or value < 1:
        raise UsageError(f"{name} must be a whole number from 1 up, not {value!r}")
    return operator.index(value)


def split_runs(executor: Executor | None, runs: int, call: Call) -> Reply:
    """Have workers make the runs in parts, and the command merge them."""
    if executor is None:
        return run(call)
    _check_outputs(call)
    runs, base = _whole("runs", runs), _for_workers(call)
    parts = min(runs, _MOST_PARTS)
    edges = [part * runs // parts for part in range(parts + 1)]
    tasks = []
    for first, end in itertools.pairwise(edges):
        own: dict[str, Any] = {"first-run": [str(first)], "runs": [str(end - first)], "part": [Scratch("part")]}
        tasks.append(partial(run, replace(base, flags=base.flags | own)))
    replies = _gather(executor, tasks)
    merged: dict[str, Any] = {"merge": [Source(r.files["part"], file_name=str(i)) for i, r in enumerate(replies)]}
    return run(replace(call, flags=call.flags | merged))


def _saved_paths(call: Call) -> dict[str, str]:
    return {flag: path for flag in OUTPUTS for path in call.flags.get(flag, ()) if isinstance(path, str)}


def _check_outputs(call: Call) -> None:
    """Fail before the work, as the command does when it sees the files itself."""
    inputs = [*call.positional.values(), *(v for f, values in call.flags.items() if f in _READ for v in values)]
    taken = {os.path.realpath(path) for path in inputs if isinstance(path, str) and os.path.isfile(path)}
    for path in _saved_paths(call).values():
        real = os.path.realpath(path)
        if real in taken:
            raise InputError(f"cannot write {path}: it is also an input, or another output")
        is_fit = os.path.isfile(real) and os.access(real, os.W_OK) or not os.path.exists(real)
        if not (is_fit and os.access(os.path.dirname(real), os.W_OK)):
            raise InputError(f"cannot write {path}: it must be a writable file in a writable folder")
        taken.add(real)


def best_start(executor: Executor | None, seed: int, starts: int, call: Call) -> tuple[Reply, int]:
    """Compress once for each seed, and return the best reply and its seed. A tie goes to the lowest."""
    _check_outputs(call)
    seeds = range(seed, seed + _whole("starts", starts))
    base, saved = _for_workers(call), _saved_paths(call)
    for flag, values in call.flags.items():
        if flag in OUTPUTS:
            base.flags[flag] = (
                [Scratch(flag + ".gz" * saved[flag].lower().endswith(".gz"))] if flag in saved else values
            )
    base.flags |= {"hand-policies": base.flags["output"], "hand-witness": base.flags["witness"]}
    base.flags |= {"hand-view": []} if "hand-view" in call.flags else {}
    tasks = [partial(run, replace(base, flags=base.flags | {"seed": [str(seed)]})) for seed in seeds]
    best, seed = min(zip(_gather(executor, tasks), seeds, strict=True), key=lambda own: Cover._of(own[0])._rank())
    for flag, path in saved.items():
        target = pathlib.Path(path).resolve()
        draft = target.with_name(f"polycover-{uuid.uuid4().hex}.tmp")
        try:
            draft.write_bytes(best.files[flag])
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
        best.fields["policies_file" if flag == "output" else f"{flag}_file"] = path
    return best, seed


def _without_input(function: Callable[..., T], arguments: dict[str, Any]) -> tuple[T, dict[str, Any] | None]:
    """Make a call, and keep the model from travelling back with its result."""
    result = function(**arguments)
    again = vars(result).pop("_again", None)
    return result, again and again.flags


def sweep(
    function: Callable[..., T],
    model: Any,
    over: Mapping[str, Iterable[Any]],
    *,
    executor: Executor | None = None,
    **arguments: Any,
) -> list[T]:
    """Call one of this package's functions for every combination of some keywords' values.

    >>> covers = polycover.sweep(polycover.compress, env, {"k": [1, 2, 3]}, discount=0.95)

    Args:
        function: The function, such as polycover.compress or polycover.solve.
        model: The model, in any form.
        over: The values to try for each keyword.
        executor: Where to make the calls (default: here, one after another).
        **arguments: The keywords that every call shares. None may name a file to save.

    Returns:
        The results, in the order of itertools.product: the last keyword changes fastest.
    """
    if clash := over.keys() & {"model", *arguments}:
        raise UsageError(f"{min(clash)} is both fixed and swept")
    if any(isinstance(values, str) or not isinstance(values, Iterable) for values in over.values()):
        raise UsageError('over must give a list for each keyword, as in {"k": [1, 2, 3]}')
    shared = {"model": model, **arguments}
    if not over.keys() & {"rewards", "layout"}:
        shared = encoded(shared, only_model=True)
    files: dict[str, Any] = {}
    calls = []
    for values in itertools.product(*over.values()):
        given = shared | dict(zip(over, values, strict=True))
        if any(isinstance(given.get(name), str | os.PathLike) for name in OUTPUTS):
            raise UsageError("a sweep saves no files; its results hold what they would")
        for name in given.keys() & INPUTS:
            if executor is not None and isinstance(given[name], str | os.PathLike):
                path = encoded({name: given[name]})[name]
                given[name] = files[path] = files.get(path) or travelling(name, path)
        calls.append(given)
    outcomes = _gather(executor, [partial(_without_input, function, given) for given in calls])
    for (result, flags), given in zip(outcomes, calls, strict=True):
        if flags is not None:
            own = encoded(given)
            positional: dict[str, Any] = {name: own[name] for name in ("model", "policies") if name in own}
            vars(result)["_again"] = Call("evaluate" if "policies" in own else "solve", positional, flags)
    return [result for result, _ in outcomes]

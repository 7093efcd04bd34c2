"""The commands that solve, evaluate and describe a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ._answers import (
    Catalogue,
    Conversion,
    Evaluation,
    Inspection,
    Solution,
)
from ._calls import OUTPUTS, answer, prepare
from ._errors import InputError
from ._process import Call
from ._sources import Path
from ._types import Duration, ModelLike, PoliciesLike, StartLike, TableLike, takes_model

V = TypeVar("V", Solution, Evaluation)


def _valued(kind: type[V], command: str, positional: list[str], arguments: dict[str, Any]) -> V:
    at_once = arguments["values"] is True or arguments["time"] is not None
    if isinstance(arguments["values"], bool):
        arguments["values"] = None
    call = prepare(command, positional, arguments)
    call.flags |= {"hand-pairs": []} if at_once else {}
    result = answer(kind, call)
    if "q" not in result._reply.arrays:
        flags = {flag: values for flag, values in call.flags.items() if flag not in OUTPUTS}
        result._again = replace(call, flags=flags | {"hand-pairs": []})
    return result


@takes_model
def solve(
    model: ModelLike,
    *,
    method: Literal["auto", "vi", "pi", "mpi"] = "auto",
    tolerance: float = 1e-6,
    horizon: int | None = None,
    time: Duration | None = None,
    values: Path | bool = False,
    report: Path | None = None,
    output: Path | None = None,
    threads: int | None = None,
    discount: float | None = None,
    start: StartLike | None = None,
    minimize: bool = False,
    terminal: str | Sequence[Any] | None = None,
    normalize: bool = False,
    rewards: TableLike | ArrayLike | None = None,
    outcome: str | int | None = None,
    arrays: Mapping[str, str] | None = None,
    layout: Literal["ass", "sas"] | None = None,
    encoding: str | None = None,
) -> Solution:
    """Find the best policy and its values, with a proved error bound.

    Args:
        model: Arrays, a table, a Gymnasium environment, a path or "builtin:NAME".
        method: Value, policy or modified policy iteration, or whichever pays.
        tolerance: The error bound to reach, in every state.
        horizon: End every episode after this many steps. The discount is then 1 by default.
        time: Stop after this many seconds, with the best result so far.
        values: Also save each pair's value, Q, advantage and occupancy here. True finds them at once, where a large
            model's would wait for their first use.
        report: Save a page of pictures that works offline.
        output: Also save the policy here.
        threads: Use at most this many threads (default: all cores).
    """
    result = _valued(Solution, "solve", ["model"], dict(locals()))
    result._has_steps = horizon is not None
    return result


@takes_model
def evaluate(
    model: ModelLike,
    policies: PoliciesLike,
    *,
    method: Literal["auto", "vi", "pi", "mpi"] = "auto",
    tolerance: float = 1e-6,
    horizon: int | None = None,
    time: Duration | None = None,
    values: Path | bool = False,
    report: Path | None = None,
    threads: int | None = None,
    discount: float | None = None,
    start: StartLike | None = None,
    minimize: bool = False,
    terminal: str | Sequence[Any] | None = None,
    normalize: bool = False,
    rewards: TableLike | ArrayLike | None = None,
    outcome: str | int | None = None,
    arrays: Mapping[str, str] | None = None,
    layout: Literal["ass", "sas"] | None = None,
    encoding: str | None = None,
) -> Evaluation:
    """Find the values of given policies, with a proved error bound.

    Args:
        model: Arrays, a table, a Gymnasium environment, a path or "builtin:NAME".
        policies: Arrays, a table, an earlier result, a path or "uniform".
        method: Value, policy or modified policy iteration, or whichever pays.
        tolerance: The error bound to reach, in every state.
        horizon: End every episode after this many steps. The discount is then 1 by default.
        time: Stop after this many seconds, with the best result so far.
        values: Also save each pair's value, Q, advantage and occupancy here. True finds them at once, where a large
            model's would wait for their first use.
        report: Save a page of pictures that works offline.
        threads: Use at most this many threads (default: all cores).
    """
    if isinstance(policies, np.ndarray) and policies.dtype.kind in "iu" and policies.shape[:-1] == (horizon,):
        raise InputError("policies could be one for each step, or several; give solve's result, or a list of them")
    return _valued(Evaluation, "evaluate", ["model", "policies"], dict(locals()))


@takes_model
def inspect(
    model: ModelLike,
    *,
    time: Duration | None = None,
    report: Path | None = None,
    threads: int | None = None,
    discount: float | None = None,
    start: StartLike | None = None,
    minimize: bool = False,
    terminal: str | Sequence[Any] | None = None,
    normalize: bool = False,
    rewards: TableLike | ArrayLike | None = None,
    outcome: str | int | None = None,
    arrays: Mapping[str, str] | None = None,
    layout: Literal["ass", "sas"] | None = None,
    encoding: str | None = None,
) -> Inspection:
    """Show what was read from a model, and which values of sigma are useful.

    Args:
        model: Arrays, a table, a Gymnasium environment, a path or "builtin:NAME".
        time: Spend about this many seconds on the range of sigma (default: 2).
        report: Save a page of pictures that works offline.
        threads: Use at most this many threads (default: all cores).
    """
    return answer(Inspection, prepare("inspect", ["model"], locals()))


@takes_model
def convert(
    model: ModelLike,
    output: Path,
    *,
    threads: int | None = None,
    discount: float | None = None,
    start: StartLike | None = None,
    minimize: bool = False,
    terminal: str | Sequence[Any] | None = None,
    normalize: bool = False,
    rewards: TableLike | ArrayLike | None = None,
    outcome: str | int | None = None,
    arrays: Mapping[str, str] | None = None,
    layout: Literal["ass", "sas"] | None = None,
    encoding: str | None = None,
) -> Conversion:
    """Write a model as a file that loads with no further arguments.

    Args:
        model: Arrays, a table, a Gymnasium environment, a path or "builtin:NAME".
        output: The file to write: .csv or .npz, with .gz after it to pack it.
        threads: Use at most this many threads (default: all cores).
    """
    return answer(Conversion, prepare("convert", ["model"], locals()))


def models() -> Catalogue:
    """List the built-in models and their parameters."""
    return answer(Catalogue, Call("models"))

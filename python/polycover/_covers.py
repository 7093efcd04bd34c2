"""The commands that find, measure and verify covers."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import Any, Literal

from numpy.typing import ArrayLike

from ._answers import (
    Check,
    Cover,
    Verification,
)
from ._calls import answer, prepare, want_policies
from ._cluster import best_start
from ._errors import UsageError
from ._process import Call, Scratch
from ._sources import Path, Source
from ._types import Duration, ModelLike, PoliciesLike, StartLike, TableLike, takes_model


def prepare_with_cover(command: str, positional: list[str], arguments: dict[str, Any]) -> Call:
    return prepare_after("compress", arguments["policies"], command, positional, arguments)


def setting_of(call: Call) -> dict[str, Any]:
    return {name: call.flags[name][0] for name in ("discount", "start") if name in call.flags}


def prepare_after(maker: str, earlier: Any, command: str, positional: list[str], arguments: dict[str, Any]) -> Call:
    """Prepare a call that takes the discount and start that an earlier result was given, unless it has its own."""
    has_start = getattr(arguments["model"], "start", None) is not None
    setting = getattr(earlier, "_setting", {})
    taken = {n: value for n, value in setting.items() if arguments[n] is None and not (n == "start" and has_start)}
    call = prepare(command, positional, arguments | taken)
    if taken:
        call.notes.append(f"took the {' and the '.join(taken)} that {maker} was given")
    return call


def _want_proof(arguments: dict[str, Any]) -> None:
    if isinstance(arguments["proof"], bool):
        arguments["proof"] = Scratch("proof") if arguments["proof"] and arguments.get("class_") is None else None


@takes_model
def compress(
    model: ModelLike,
    *,
    sigma: float | None = None,
    k: int | None = None,
    policies: int | None = None,
    method: Literal["auto", "psca"] = "auto",
    class_: PoliciesLike | None = None,
    time: Duration | None = None,
    seed: int = 0,
    starts: int = 1,
    executor: Executor | None = None,
    output: Path | None = None,
    proof: Path | bool = True,
    witness: Path | None = None,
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
) -> Cover:
    """Find a few policies whose data can judge every policy, with a proof. Give sigma or k.

    Args:
        model: Arrays, a table, a Gymnasium environment, a path or "builtin:NAME".
        sigma: Find the fewest policies whose radius is at most this.
        k: Find the smallest radius with this many policies.
        policies: The same as k.
        method: The search; psca is the thesis's baseline.
        class_: Cover only these policies, with some of their own.
        time: Stop each start after this many seconds, with the best cover so far (default: 60).
        seed: The seed of the random numbers.
        starts: Search from this many seeds, counting up from seed, and keep the best cover.
        executor: Where to make the starts. The result is the same as without it.
        output: Also save the policies here.
        proof: Also save the proof here. False leaves it out of the result.
        witness: Also save the worst-covered policy that was found here.
        report: Save a page of pictures that works offline.
        threads: Use at most this many threads (default: all cores).
    """
    arguments = locals() | {"starts": None, "executor": None}
    if k is not None and policies is not None:
        raise UsageError("give k or policies, not both")
    arguments |= {"k": policies if k is None else k, "policies": None}
    _want_proof(arguments)
    call = prepare("compress", ["model"], arguments)
    want_policies(call, "output", "policies")
    want_policies(call, "witness", "witness")
    if starts == 1 and executor is None:
        cover = answer(Cover, call)
    else:
        reply, seed = best_start(executor, seed, starts, call)
        cover = Cover._of(reply)
    cover.seed = seed
    cover._setting = setting_of(call)
    return cover


@takes_model
def check(
    model: ModelLike,
    policies: PoliciesLike,
    *,
    sigma: float | None = None,
    gap: float | None = None,
    time: Duration | None = None,
    seed: int = 0,
    proof: Path | bool = False,
    witness: Path | None = None,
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
) -> Check:
    """Measure how well given policies cover all others.

    Args:
        model: Arrays, a table, a Gymnasium environment, a path or "builtin:NAME".
        policies: Arrays, a table, an earlier result, a path or "uniform".
        sigma: Decide whether the radius is at most this.
        gap: Narrow the interval to this share of the radius (default: 0.01, unless sigma is given).
        time: Stop after this many seconds, with the best result so far (default: 60).
        seed: The seed of the random numbers.
        proof: Save a proof of the upper bound here. True keeps one in the result alone.
        witness: Also save the worst-covered policy that was found here.
        report: Save a page of pictures that works offline.
        threads: Use at most this many threads (default: all cores).
    """
    arguments = dict(locals())
    _want_proof(arguments)
    call = prepare_with_cover("check", ["model", "policies"], arguments)
    want_policies(call, "witness", "witness")
    return answer(Check, call)


@takes_model
def verify(
    model: ModelLike,
    policies: PoliciesLike,
    proof: Path | bytes | Cover | Check | None = None,
    *,
    sigma: float | None = None,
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
) -> Verification:
    """Replay a proof, with no search. A rejected proof is an answer: see accepted.

    Args:
        model: Arrays, a table, a Gymnasium environment, a path or "builtin:NAME".
        policies: Arrays, a table, an earlier result, a path or "uniform".
        proof: The proof, or the result that holds it (default: that of policies).
        sigma: Also say whether the proved radius is at most this.
        report: Save a page of pictures that works offline.
        threads: Use at most this many threads (default: all cores).
    """
    arguments = dict(locals())
    given = policies if proof is None and isinstance(policies, Cover) else proof
    content = given.proof if isinstance(given, Cover | Check) else given
    if content is None:
        raise UsageError("verify needs a proof: a path, or a result of compress or of check with proof=True")
    arguments["proof"] = Source(content, file_name="proof") if isinstance(content, bytes) else content
    return answer(Verification, prepare_with_cover("verify", ["model", "policies", "proof"], arguments))

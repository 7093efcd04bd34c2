"""Turn a function's keyword arguments into a call of the command."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from typing import Any, TypeVar

import numpy as np

from ._archive import numbers, text
from ._errors import UsageError
from ._models import encode_model
from ._policies import features_source, policies_source
from ._process import Argument, Call, Scratch, run
from ._records import ModelResult, Reply, Result
from ._sources import Source, distributions_source, file_or_table, is_table, path_text, start_source

R = TypeVar("R", bound=Result)

_READING = ("terminal", "normalize", "rewards", "outcome", "arrays", "layout", "encoding")
MODEL_KEYWORDS = ("model", "discount", "start", "minimize", *_READING)
_POLICIES = ("policies", "policy", "class_", "from_", "restart", "logged_by")
INPUTS = ("model", "start", "rewards", "log", "features", "centres", "vertices", "arms", *_POLICIES)
OUTPUTS = ("output", "proof", "witness", "values", "curve", "report")
_SWITCHES = ("minimize", "normalize", "stochastic")


def encoded(arguments: Mapping[str, Any], only_model: bool = False) -> dict[str, Any]:
    """Return the arguments that were given, with each input as text or a Source. Doing so twice changes nothing."""
    given = dict(arguments)
    if given.get("model") is not None:
        encode_model(given)
    given = {name: value for name, value in given.items() if value is not None}
    for name in () if only_model else INPUTS:
        value = given.get(name)
        if value is None or isinstance(value, Source) or name == "model":
            continue
        if name in _POLICIES or name == "arms" and "model" in given:
            given[name] = policies_source(value, name, "model" in given)
        elif name == "start":
            given[name] = start_source(value, given.get("model"))
        elif name in ("centres", "vertices"):
            given[name] = distributions_source(value, name)
        elif name == "arms" and not isinstance(value, str):
            given[name] = ",".join(map(text, numbers(value, name).astype(float).reshape(np.size(value))))
        elif name == "features" and not (isinstance(value, str | os.PathLike | Mapping) or is_table(value)):
            axes = _axes(given)
            given[name] = features_source(numbers(value, name), axes.state_names, axes.action_names)
        elif name == "log" and hasattr(value, "_log_source"):
            given[name] = value._log_source(with_discount="model" not in given)
        else:
            given[name] = file_or_table(value, name)
    return given


def _axes(given: Mapping[str, Any]) -> ModelResult:
    """Ask the command for the order of a model's states and actions."""
    call = prepare("convert", ["model"], {name: given.get(name) for name in MODEL_KEYWORDS})
    call.flags["output"] = [Scratch("copy.npz", wanted=False)]
    return ModelResult._of(run(call))


def _listed(name: str, item: Any) -> str:
    if "\\," in (own := text(item)):
        raise UsageError(f"{name} cannot hold a backslash before a comma: {own!r}")
    return own.replace(",", "\\,")


def _values(name: str, value: Any) -> list[Argument]:
    if isinstance(value, Source | Scratch):
        return [value]
    if name in OUTPUTS:
        return [path_text(value, name)]
    if name == "time" and not isinstance(value, str):
        seconds = value.total_seconds() if isinstance(value, timedelta) else float(value)
        return [f"{min(seconds, 9e9):.9f}s"]
    if isinstance(value, Mapping):
        return [_listed(name, f"{key}={item}") for key, item in value.items()]
    if isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", None) != 0:
        if name not in ("terminal", "method", "reward_range"):
            raise UsageError(f"{name} takes one value; polycover.sweep makes a call for each of several")
        return [_listed(name, item) for item in value]
    if isinstance(value, np.floating):
        value = float(str(value))  # A float32 of 0.95 means 0.95.
    if value == "" or "\0" in text(value):
        raise UsageError(f"{name} is empty, or holds a null character")
    return [_listed(name, value) if name == "terminal" else text(value)]


def _in_notebook() -> bool:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    return getattr(shell, "kernel", None) is not None


def prepare(command: str, positional: Iterable[str], arguments: Mapping[str, Any]) -> Call:
    given = encoded(arguments)
    call = Call(command, notes=list(getattr(given.get("model"), "notes", ())))
    for name in positional:
        if name in given:
            value = given.pop(name)
            call.positional[name] = value if isinstance(value, Source | str) else path_text(value, name)
        elif (command, name) != ("estimate", "policies"):
            raise UsageError(f"{command} needs {name}")
    for name, value in given.items():
        flag = "policies" if name == "k" else name.removesuffix("_").replace("_", "-")
        if name in _SWITCHES:
            call.flags |= {flag: []} if value else {}
        elif values := _values(name, value):
            call.flags[flag] = values
    if "report" in arguments and "report" not in given and _in_notebook():
        call.flags |= {"report": [Scratch("report.html")], "hand-view": []}
    return call


def want_policies(call: Call, flag: str, name: str) -> None:
    """Ask for an output's policies as arrays, whether or not the user saves them too."""
    call.flags[f"hand-{name}"] = call.flags.setdefault(flag, [Scratch(f"{flag}.csv", wanted=False)])


def answer(kind: type[R], call: Call, make: Callable[[Call], Reply] = run) -> R:
    """Make a call. After an interrupt, the exception's `result` is the best result so far, or None."""
    try:
        return kind._of(make(call))
    except KeyboardInterrupt as interrupt:
        reply = vars(interrupt).pop("reply", None)
        vars(interrupt)["result"] = reply and kind._of(reply)
        raise

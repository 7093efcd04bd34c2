"""What every result shares: JSON fields as attributes, arrays, and views."""

import gzip
import html
import math
import re
import types
import typing
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from ._archive import Array
from ._errors import InputError


@dataclass
class Reply:
    """All that one run of the command gave."""

    fields: dict[str, Any]
    status: int
    arrays: dict[str, Array] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    labels: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def endless_loss(self) -> float:
        """The total of a policy that loses for ever."""
        return math.inf if self.arrays.get("minimize", False) else -math.inf


# JSON writes null for every number that is not finite. A field's name says which it was.
_NOT_KNOWN = {"estimate", "optimal_value", "advantage", "step", "promised_gain", "effective_samples", "class_error"}
_TOTALS = {"start_value", "start_values", "restart_value", "optimum", "mean", "value_range"}
_SIGNED_INTERVALS = {"interval", "start_value", "stochastic_value", "estimate", "rms_error", "regret", "best_mean"}


def _null(name: str, parent: str, loss: float) -> float:
    if name in _NOT_KNOWN:
        return math.nan
    if name in _TOTALS or parent == "value_range":
        return loss
    is_signed = parent in _SIGNED_INTERVALS or parent.endswith("curve")
    return -math.inf if name == "lower" and is_signed else math.inf


@cache
def _field_types(kind: type) -> dict[str, tuple[Any, bool]]:
    """Return each declared field's type, and whether it may be None."""
    found = {}
    for name, hint in typing.get_type_hints(kind).items():
        optional = typing.get_origin(hint) in (types.UnionType, typing.Union)
        found[name] = (typing.get_args(hint)[0] if optional else hint, optional)
    return found


def _decoded(value: Any, hint: Any, name: str, parent: str, loss: float) -> Any:
    if hint is float:
        return _null(name, parent, loss) if value is None else float(value)
    if typing.get_origin(hint) is list:
        return [_decoded(item, typing.get_args(hint)[0], name, parent, loss) for item in value or ()]
    if isinstance(value, dict):
        record = object.__new__(hint if isinstance(hint, type) and issubclass(hint, Record) else Record)
        record._fill(value, name, loss)
        return record
    if isinstance(value, list):
        return [_decoded(item, None, name, parent, loss) for item in value]
    return value


class Record:
    """A JSON object, with its fields as attributes."""

    _fields: tuple[str, ...]

    def _fill(self, fields: dict[str, Any], name: str, loss: float) -> None:
        kind: type = type(self)
        declared = _field_types(kind)
        own = vars(self)
        own.update({key: None for key, (_, optional) in declared.items() if optional and key[0] != "_"})
        for key, value in fields.items():
            hint, optional = declared.get(key, (None, True))
            is_absent = value is None and optional and not key.endswith("_lower")
            own[key + "_" * (key in ("class", "lambda"))] = (
                None if is_absent else _decoded(value, hint, key, name, loss)
            )
        self._fields = tuple(key + "_" * (key in ("class", "lambda")) for key in fields)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON fields as plain dicts and lists."""

        def plain(value: Any) -> Any:
            if isinstance(value, list):
                return [plain(item) for item in value]
            return value.to_dict() if isinstance(value, Record) else value

        return {name.removesuffix("_"): plain(getattr(self, name)) for name in self._fields}

    def _shown(self) -> Iterator[tuple[str, Any]]:
        for name in self._fields:
            if (value := getattr(self, name)) is not None and value != []:
                yield name, value

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and repr(self.to_dict()) == repr(other.to_dict())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={_brief(value)}' for name, value in self._shown())})"


_MOST_ITEMS = 8


def _brief(value: Any) -> str:
    if isinstance(value, list) and len(value) > _MOST_ITEMS:
        return f"[{_brief(value[0])}, … {len(value) - 2} more …, {_brief(value[-1])}]"
    return repr(value)


def _cell(value: Any) -> str:
    if isinstance(value, Record):
        return ", ".join(f"{html.escape(name)} {_cell(own)}" for name, own in value._shown())
    if isinstance(value, list):
        cells = [_cell(item) for item in value[:_MOST_ITEMS]]
        return "<br>".join(cells + [f"and {len(value) - _MOST_ITEMS} more"] * (len(value) > _MOST_ITEMS))
    return html.escape(str(value))


class PolicyArrays(NamedTuple):
    """Policies as actions or probabilities, with the names along their axes unless those are 0, 1, 2, …"""

    array: Array
    names: list[str]
    states: Array | None = None
    actions: Array | None = None
    has_steps: bool = False


def policy_columns(policies: PolicyArrays) -> dict[str, Array]:
    """Return a stack of policies as the columns of a table."""
    array = policies.array
    if array.ndim == 3 and not policies.has_steps:
        *keys, action = np.nonzero(array)
        probability = array[array != 0]
    else:
        keys, action = list(np.nonzero(array != -1)), array[array != -1]
        probability = np.ones(len(action))
    return {
        "policy": np.array(policies.names)[keys[0]],
        **({"step": keys[1]} if policies.has_steps else {}),
        "state": keys[-1] if policies.states is None else policies.states[keys[-1]],
        "action": action if policies.actions is None else policies.actions[action],
        "probability": probability,
    }


def unpacked(content: bytes) -> bytes:
    return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content


def data_frame(columns: dict[str, Any]) -> Any:
    import pandas  # Only those who ask for a table need it.

    return pandas.DataFrame(columns)


class Result(Record):
    """A command's answer.

    Attributes:
        notes: What was assumed.
        stopped: Why the work ended.
        exit_status: 0 for done, 3 for a definite no, and 4 for a question left open.
    """

    notes: list[str]
    stopped: str
    report_file: str | None
    exit_status: int
    _reply: Reply

    @classmethod
    def _of(cls, reply: Reply) -> Self:
        result = cls()
        result._fill(reply.fields, "", reply.endless_loss)
        result._reply, result.exit_status = reply, reply.status
        return result

    def _policy_arrays(self) -> PolicyArrays:
        raise InputError(f"this {type(self).__name__} holds no policy")

    def __repr__(self) -> str:
        lines = "".join(f"    {name}={_brief(value)},\n" for name, value in self._shown())
        return f"{type(self).__name__}(\n{lines})"

    def _repr_html_(self) -> str:
        left = 'style="text-align:left;vertical-align:top"'
        rows = "".join(f"<tr><th {left}>{html.escape(n)}</th><td {left}>{_cell(v)}</td></tr>" for n, v in self._shown())
        table = f"<table><caption {left}>{type(self).__name__}</caption>{rows}</table>"
        if "report" not in self._reply.files:
            return table
        page = html.escape(unpacked(self._reply.files["report"]).decode())
        frame = f'<iframe sandbox="" title="Report" srcdoc="{page}" style="width:100%;height:640px;border:0"></iframe>'
        return f"{frame}<details><summary>Fields</summary>{table}</details>"


class ModelResult(Result):
    """A result whose arrays run over a model's states and actions."""

    def _labelled(self, kind: str, names: Array) -> Array:
        """Give names back the type that they came in."""
        labels, listed = self._reply.labels.get(kind, {}), names.tolist()
        if any(name in labels for name in listed):
            listed = [labels.get(name, name) for name in listed]
        elif all(re.fullmatch("0|-?[1-9][0-9]*", name) for name in listed):
            listed = [int(name) for name in listed]
        if all(isinstance(label, str) for label in listed):
            return np.array(listed, dtype=str)
        if all(isinstance(n, int | np.integer) and not isinstance(n, bool) and abs(int(n)) < 2**63 for n in listed):
            return np.array(listed, dtype=np.int64)
        return np.fromiter(listed, object, len(listed))

    def _names(self, kind: str, axis: int) -> Array:
        names = self._reply.arrays.get(f"{kind}_names")
        if names is not None:
            return self._labelled(kind, names)
        numbered = np.arange(self._array("shape")[axis])
        return self._labelled(kind, numbered.astype(str)) if self._reply.labels.get(kind) else numbered

    @cached_property
    def state_names(self) -> Array:
        """The state at each position of the arrays."""
        return self._names("state", 0)

    @cached_property
    def action_names(self) -> Array:
        """The action at each position of the arrays."""
        return self._names("action", 1)

    def _array(self, name: str) -> Array:
        if name not in self._reply.arrays:
            raise AttributeError(f"this {type(self).__name__} has no {name}")
        return self._reply.arrays[name]

    def _by_pair(self, name: str, unavailable: float = 0) -> Array:
        """Spread rows with a number for each pair into [row, state, action]."""
        rows, (states, actions) = self._array(name), self._array("shape")
        spread = np.full((len(rows), states, actions), float(unavailable))
        spread[:, np.repeat(np.arange(states), np.diff(self._array("first_pair"))), self._array("pair_actions")] = rows
        return spread

    def _named(self, array: Array, names: list[str], has_steps: bool = False) -> PolicyArrays:
        arrays = self._reply.arrays
        return PolicyArrays(array, names, arrays.get("state_names"), arrays.get("action_names"), has_steps)

    def policy_table(self) -> Any:
        """Return the policies as a pandas DataFrame of policy, state, action and probability."""
        own = self._policy_arrays()
        is_stack = own.array.ndim == 3
        array = own.array if is_stack else own.array[None]
        return data_frame(policy_columns(own._replace(array=array, states=self.state_names, actions=self.action_names)))

"""Turn policies, in any of their forms, into what the command reads."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._archive import Array, Member, numbers, text, texts
from ._errors import InputError
from ._records import PolicyArrays, Result, policy_columns
from ._sources import Source, file_or_table, is_frame, is_series, is_table, kind_of, table_source


def _is_label(value: Any) -> bool:
    return isinstance(value, str | int | float | np.generic)


def _is_uniform(value: Any) -> bool:
    return isinstance(value, str) and value.lower() == "uniform"


def _arrays(value: Any, what: str) -> list[PolicyArrays]:
    if isinstance(value, str):
        remedy = "give its probabilities as [state, action]" if _is_uniform(value) else "give it alone"
        raise InputError(f"{what}: {value!r} cannot go beside other policies; {remedy}")
    if isinstance(value, Result):
        return [value._policy_arrays()]
    if isinstance(value, Mapping):
        if not all(isinstance(name, str) for name in value) or any(isinstance(v, Mapping) for v in value.values()):
            raise InputError(
                f"{what}: a dict must map states to actions, names (as text) to arrays or results, "
                "or the headings policy, state, action and probability to columns"
            )
        found = []
        for name, member in value.items():
            for own in _arrays(member, f"{what}[{name!r}]"):
                several = len(own.names) > 1
                found.append(own._replace(names=[f"{name}/{part}" for part in own.names] if several else [name]))
        return found
    if isinstance(value, list | tuple) and any(isinstance(member, Result | np.ndarray) for member in value):
        found = [own for member in value for own in _arrays(member, what)]
        if not all(own.array.ndim == 1 and own.array.dtype.kind == "f" for own in found):  # Rows of probabilities
            return [own._replace(names=[]) for own in found]
    if is_frame(value):
        return [PolicyArrays(numbers(value, what).astype(float), [], texts(value.index), texts(value.columns))]
    is_listed = isinstance(value, list | tuple) or isinstance(value, np.ndarray) and value.ndim == 1
    if is_listed and len(value) and all(isinstance(action, str) for action in value):
        actions, choices = np.unique(texts(value), return_inverse=True)
        return [PolicyArrays(choices, [], actions=actions)]
    return [PolicyArrays(numbers(value, what), [])]


def _is_wide(value: Any) -> bool:
    """Say whether a DataFrame has a row for each state and a column for each action."""
    if not is_frame(value) or any(kind_of(heading) for heading in value.columns):
        return False
    return value.index.nlevels == 1 and all(dtype.kind == "f" for dtype in value.dtypes)


def _archive(found: list[PolicyArrays], what: str) -> Source:
    members: dict[str, Member] = {
        str(index + 1) if len(found) > 1 else "array": own.array for index, own in enumerate(found)
    }
    if len({own.has_steps for own in found}) > 1:
        raise InputError(f"{what}: policies with steps and without cannot go in one call")
    for member, lists in (("state_names", [o.states for o in found]), ("action_names", [o.actions for o in found])):
        named = [names for names in lists if names is not None]
        if any(not np.array_equal(names, named[0]) for names in named):
            raise InputError(f"{what}: the policies do not list the same states and actions")
        if named:
            members[member] = named[0]
    if found and all(own.names for own in found):
        members["policy_names"] = texts([name for own in found for name in own.names])
    if found and found[0].has_steps:
        members["steps"] = np.array(True)
    return Source(members)


def _table(found: list[PolicyArrays], what: str) -> Source:
    """With no model to give the sizes, whole numbers are actions and fractions are probabilities."""
    parts: list[dict[str, Array]] = []
    count = 0
    for own in found:
        array = own.array
        if array.ndim == 2 and array.dtype.kind != "f" and not own.has_steps and (array.sum(axis=1) == 1).all():
            raise InputError(f"{what} could be probabilities or several policies' actions; give floats, or a list")
        if array.ndim == 1 and array.dtype.kind == "f":
            raise InputError(f"{what}: give actions as integers, or probabilities as [state, action]")
        if array.ndim not in (1, 2, 3):
            raise InputError(f"{what} must be an action for each state, [state, action] or a stack of those")
        is_stack = array.ndim == (3 if array.dtype.kind == "f" or array.ndim == 3 else 2) and not own.has_steps
        names = own.names or [str(count + k + 1) for k in range(len(array) if is_stack else 1)]
        if len(names) != (len(array) if is_stack else 1):
            raise InputError(f"{what}: {names[0]!r} names {len(array)} policies")
        parts.append(policy_columns(own._replace(names=names, array=array if is_stack else array[None])))
        count += len(names)
    headings = parts[0] if parts else ()
    return table_source([(name, np.concatenate([part[name] for part in parts])) for name in headings], what)


def _stateless(found: list[PolicyArrays], what: str) -> Source | None:
    """Take rows of fractions as the actions' probabilities, the same in every state."""
    if not found or any(own.array.ndim != 1 or own.array.dtype.kind != "f" for own in found):
        return None
    if not all((own.array % 1).any() or own.array.sum() == 1 for own in found):
        return None
    rows = [
        (own.names[0] if own.names else str(k + 1), action, chance)
        for k, own in enumerate(found)
        for action, chance in enumerate(own.array.tolist())
    ]
    return table_source(zip(("policy", "action", "probability"), zip(*rows, strict=True), strict=True), what)


def policies_source(value: Any, what: str, has_model: bool) -> Source | str:
    is_columns = isinstance(value, Mapping) and "action" in value and not _is_label(value["action"])
    if isinstance(value, str | os.PathLike) or (is_table(value) and not _is_wide(value)) or is_columns:
        return file_or_table(value, what)
    if is_series(value) or isinstance(value, Mapping) and value and all(map(_is_label, value.values())):
        states, actions = zip(*value.items(), strict=True)
        return table_source([("state", states), ("action", list(map(text, actions)))], what)
    found = _arrays(value, what)
    if not has_model and (stateless := _stateless(found, what)):
        return stateless
    return _archive(found, what) if has_model else _table(found, what)


def features_source(features: Array, states: Array, actions: Array) -> Source:
    """Take [state, feature] or [state, action, feature]."""
    if features.shape[:-1] not in ((len(states),), (len(states), len(actions))):
        raise InputError(
            f"features has the shape {features.shape}, and needs ({len(states)}, F) "
            f"or ({len(states)}, {len(actions)}, F)"
        )
    rows = features.reshape(-1, features.shape[-1]).astype(float)
    keys = [("state", np.repeat(states, len(rows) // len(states)))]
    if features.ndim == 3:
        keys.append(("action", np.tile(actions, len(states))))
    return table_source(keys + [(f"f{i + 1}", column) for i, column in enumerate(rows.T)], "features")

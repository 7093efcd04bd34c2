"""Turn the forms in which people hold a model into arrays that the command reads."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from ._archive import Array, Member, numbers, text, texts
from ._errors import InputError
from ._gymnasium import environment_source, outcomes_source
from ._sources import Source, file_or_table, is_table


@dataclass(eq=False)
class Model:
    """A model in arrays, with what bare arrays lack. Nothing is copied or checked until it is used.

    Attributes:
        P: [action, state, next], [state, action, next], a sparse matrix for each action,
            or a dense or sparse [pair, next] beside s_indices and a_indices.
        R: [state], [state, action], [pair], or P's own form. None gives a model of dynamics alone.
        discount: From 0 to 1.
        start: A probability for each state, or one state's name.
        state_names: A name for each state.
        action_names: A name for each action.
        s_indices: The state of each row of P.
        a_indices: The action of each row of P.
        layout: "ass" or "sas", for a dense P with as many actions as states.
    """

    P: Any
    R: Any = None
    _: KW_ONLY
    discount: float | None = None
    start: Any = None
    state_names: Sequence[Any] | Array | None = None
    action_names: Sequence[Any] | Array | None = None
    s_indices: Any = None
    a_indices: Any = None
    layout: str | None = None


def _is_sparse(value: Any) -> bool:
    return hasattr(value, "tocsr") and value.ndim == 2


def _is_sparse_list(value: Any) -> bool:
    listed = isinstance(value, list | tuple) or isinstance(value, np.ndarray) and value.dtype == object and value.ndim
    return bool(listed) and any(map(_is_sparse, value))


def _dense(value: Any, what: str) -> Array:
    if isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1:
        value = list(value)
    if _is_sparse_list(value):
        value = [numbers(part, what) for part in value]
    return numbers(value, what)


def _axes(value: Any) -> int:
    if hasattr(value, "ndim") and getattr(value, "dtype", None) != np.dtype(object):
        return int(value.ndim)
    return 1 + _axes(value[0]) if isinstance(value, list | tuple | np.ndarray) and len(value) else 0


def _from_tuple(parts: Sequence[Any]) -> Model:
    """Take (P, R[, discount]), or DiscreteDP's arguments (R, Q, beta[, s_indices, a_indices])."""
    axes = [_axes(part) for part in parts]
    if len(parts) == 5 and axes[:3] == [1, 2, 0]:
        return Model(parts[1], parts[0], discount=parts[2], s_indices=parts[3], a_indices=parts[4])
    if len(parts) == 3 and axes == [2, 3, 0]:
        return Model(parts[1], parts[0], discount=parts[2], layout="sas")
    if axes[:1] == [3] and (len(parts) == 2 or len(parts) == 3 and axes[2] == 0):
        return Model(parts[0], parts[1], discount=parts[2] if len(parts) == 3 else None)
    if len(set(axes)) == 1 and axes[0] == 2:
        return Model(parts)
    raise InputError(
        f"model: the parts have {axes} axes; give (P, R), (P, R, discount), (R, Q, beta) or a polycover.Model"
    )


def _per_action(matrices: Sequence[Any], rewards: Any) -> dict[str, Member]:
    if not all(map(_is_sparse, matrices)):
        raise InputError("model: P mixes sparse matrices with other things; give (P, R) with P a list of them")
    rows = [matrix.tocsr() for matrix in matrices]
    states, actions = rows[0].shape[0], len(rows)
    if any(matrix.shape != (states, states) for matrix in rows):
        raise InputError(f"model: each action needs a square matrix of one size, not {[m.shape for m in rows][:9]}")
    offsets = np.cumsum([0] + [matrix.nnz for matrix in rows])
    members: dict[str, Member] = {
        "data": [numbers(matrix.data[: matrix.nnz], "P") for matrix in rows],
        "indices": [matrix.indices[: matrix.nnz] for matrix in rows],
        "indptr": [matrix.indptr[:-1] + first for matrix, first in zip(rows, offsets, strict=False)] + [offsets[-1:]],
        "s_indices": [np.arange(states, dtype=np.int32)] * actions,
        "a_indices": np.repeat(np.arange(actions, dtype=np.int32), states),
        "shape": np.array([states * actions, states]),
    }
    if rewards is None:
        return members
    if _axes(rewards) == 3:
        tables = [table.tocsr() if _is_sparse(table) else numbers(table, "R") for table in rewards]
        if [table.shape for table in tables] != [(states, states)] * actions:
            raise InputError(f"model: rewards for transitions must be {actions} matrices of {states} × {states}")
        members["entry_rewards"] = [_at_entries(table, matrix) for table, matrix in zip(tables, rows, strict=True)]
        return members
    table = _dense(rewards, "R")
    if table.shape == (states, actions):
        members["R"] = list(table.T)
    elif table.shape == (actions, states):
        members["R"] = list(table)
    elif table.shape in ((states,), (states, 1)):
        members["R"] = [table.reshape(-1)] * actions
    else:
        raise InputError(f"model: R has the shape {table.shape}, and needs ({states},), ({states}, {actions}) or P's")
    return members


def _at_entries(table: Any, matrix: Any) -> Array:
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    return numbers(table[rows, matrix.indices[: matrix.nnz]], "R").reshape(-1) if matrix.nnz else np.zeros(0)


def _sparse_rows(matrix: Any) -> dict[str, Member]:
    rows = matrix.tocsr()
    data, indices = numbers(rows.data[: rows.nnz], "P"), rows.indices[: rows.nnz]
    return {"data": data, "indices": indices, "indptr": rows.indptr, "shape": np.array(rows.shape)}


def _arrays_source(model: Model) -> Source:
    members: dict[str, Member]
    if _is_sparse_list(model.P):
        members = _per_action(list(model.P), model.R)
    else:
        if not _is_sparse(model.P):
            members = {"Q" if model.layout == "sas" else "P": _dense(model.P, "P")}
        elif model.s_indices is None or model.a_indices is None:
            raise InputError(
                "model: one sparse matrix does not say which row is which pair; give a list with one "
                "for each action, or polycover.Model(P, R, s_indices=…, a_indices=…)"
            )
        else:
            members = _sparse_rows(model.P)
        if model.R is not None:
            members["R"] = _dense(model.R, "R")
    for name in ("discount", "s_indices", "a_indices"):
        if getattr(model, name) is not None:
            members[name] = numbers(getattr(model, name), name)
    source = Source(members)
    for kind, names in (("state", model.state_names), ("action", model.action_names)):
        if names is not None:
            members[f"{kind}_names"] = texts(names)
            source.labels[kind] = {text(name).strip(): name for name in names}
    return source


def _mapping_source(model: Mapping[Any, Any]) -> Source:
    """Take a P dict, the columns of a table, or arrays under the names that a .npz file has."""
    values = list(model.values())
    if not all(isinstance(key, str) for key in model) or any(isinstance(value, Mapping) for value in values):
        return outcomes_source(model)
    if len(values) >= 4 and all(_axes(value) == 1 for value in values) and "indptr" not in model:
        source = file_or_table(model, "model")
        assert isinstance(source, Source)
        return source
    members: dict[str, Member] = {}
    source = Source(members)
    for name, value in model.items():
        if name in ("P", "Q", "T") and _is_sparse_list(value):
            members |= _per_action(list(value), model.get("R"))
        elif name in ("P", "Q", "T") and _is_sparse(value):
            members |= _sparse_rows(value)
        elif name in ("state_names", "action_names", "end_labels"):
            members[name] = texts(value)
            source.labels[name.removesuffix("_names")] = {text(label).strip(): label for label in value}
        elif isinstance(value, str) or isinstance(value, np.ndarray) and value.dtype.kind in "US":
            members[name] = np.asarray(value)
        elif value is not None and (name != "R" or not any(_is_sparse_list(model.get(key)) for key in "PQT")):
            members[name] = _dense(value, name)
    return source


def encode_model(arguments: dict[str, Any]) -> None:
    """Replace a call's model with a path or a Source, and take over the arguments that belong in it."""
    model, rewards = arguments["model"], arguments.get("rewards")
    if isinstance(model, Source):
        return
    if isinstance(model, str | os.PathLike) or is_table(model):
        arguments["model"] = file_or_table(model, "model")
    elif hasattr(model, "unwrapped"):
        arguments["model"] = environment_source(model)
    elif isinstance(model, Mapping):
        arguments["model"] = _mapping_source(model)
    else:
        if all(hasattr(model, name) for name in ("R", "Q", "beta", "s_indices")):
            model = Model(model.Q, model.R, discount=model.beta, s_indices=model.s_indices, a_indices=model.a_indices)
            model.layout = "sas"
        elif isinstance(model, tuple) or isinstance(model, list) and len(set(map(_axes, model))) > 1:
            model = _from_tuple(model)
        elif isinstance(model, list | np.ndarray) or hasattr(model, "toarray") or hasattr(model, "__array__"):
            model = Model(model)
        elif not isinstance(model, Model):
            raise InputError(
                f"model must be arrays, a table, a Gymnasium environment or a path, not {type(model).__name__}"
            )
        if rewards is not None and model.R is None and not isinstance(rewards, str | os.PathLike):
            model, arguments["rewards"] = replace(model, R=rewards), None
        if arguments.get("start") is None:
            arguments["start"] = model.start
        if arguments.get("layout") is None and model.layout != "sas":
            arguments["layout"] = model.layout
        arguments["model"] = _arrays_source(model)
    source = arguments["model"]
    if isinstance(source, Source) and not source.is_table and arguments.get("terminal"):
        raise InputError("terminal is for tables; in arrays, a state ends the episode if its rows and rewards are 0")

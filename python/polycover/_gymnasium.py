"""Read a Gymnasium environment's table of outcomes, without importing Gymnasium."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ._archive import Member, numbers, text, texts
from ._errors import InputError
from ._sources import Source

_CHANGING_WRAPPERS = {"RewardWrapper", "ActionWrapper", "NormalizeReward"}


def environment_source(env: Any) -> Source:
    core, notes = env.unwrapped, []
    if not isinstance(getattr(core, "P", None), Mapping | list | tuple):
        raise InputError(
            f"model: {type(core).__name__} has no table of transitions, env.unwrapped.P. "
            "Only finite environments that list them can be used, such as FrozenLake, CliffWalking and Taxi"
        )
    while env is not core and hasattr(env, "env"):
        kinds = {kind.__name__ for kind in type(env).__mro__}
        if kinds & _CHANGING_WRAPPERS:
            raise InputError(
                f"model: the wrapper {type(env).__name__} changes rewards or actions, which env.unwrapped.P "
                "does not show; give env.unwrapped to ignore it"
            )
        if "ObservationWrapper" in kinds:
            notes.append(f"states are those of env.unwrapped, not the observations of {type(env).__name__}")
        if "TimeLimit" in kinds:
            notes.append("the environment's time limit is not part of the model; horizon gives one")
        env = env.env
    if getattr(core, "fickle_passenger", False):
        raise InputError("model: env.unwrapped.P does not show a fickle passenger, so it is not this environment")
    start = getattr(core, "initial_state_distrib", getattr(core, "isd", None))
    source = outcomes_source(core.P, start)
    source.notes = notes
    return source


def _items(members: Any, what: str) -> Iterable[tuple[Any, Any]]:
    if not isinstance(members, Mapping | list | tuple):
        raise InputError(f"model: {what} must be a dict, as in env.unwrapped.P, not {type(members).__name__}")
    return members.items() if isinstance(members, Mapping) else enumerate(members)


def _numbering(keys: Iterable[Any]) -> dict[Any, int]:
    """Number keys as they come, unless all are whole numbers, which are sorted."""
    distinct = list(dict.fromkeys(keys))
    if all(isinstance(key, int | np.integer) or isinstance(key, str) and key.isdecimal() for key in distinct):
        distinct.sort(key=int)
    return {key: index for index, key in enumerate(distinct)}


def outcomes_source(table: Any, start: Any = None) -> Source:
    """Take P[state][action], a list of (probability, next state, reward, terminated)."""
    menus = {state: dict(_items(menu, f"P[{state!r}]")) for state, menu in _items(table, "P")}
    states, actions = _numbering(menus), _numbering(action for menu in menus.values() for action in menu)
    landings = states | {int(key): index for key, index in states.items() if isinstance(key, str) and key.isdecimal()}
    ends: list[Any] = []
    pairs, entries = [], []
    for state, index in states.items():
        for action, outcomes in menus[state].items():
            try:
                for probability, landing, reward, terminated in outcomes:
                    if landing not in landings:
                        if not terminated and probability:
                            raise ValueError(f"next state {landing!r} is not a key of P, and is not terminated")
                        landings[landing] = len(states) + len(ends)
                        ends.append(landing)
                    entries.append((float(probability), landings[landing], float(reward), bool(terminated)))
            except (TypeError, ValueError) as error:
                raise InputError(
                    f"model: P[{state!r}][{action!r}] must list (probability, next_state, reward, terminated): {error}"
                ) from None
            pairs.append((index, actions[action], len(entries)))
    if not entries:
        raise InputError("model: P has no transitions")
    by_pair, by_entry = np.array(pairs).T, np.array(entries).T
    members: dict[str, Member] = dict(zip(("data", "indices", "entry_rewards", "terminated"), by_entry, strict=True))
    members |= {"s_indices": by_pair[0], "a_indices": by_pair[1], "indptr": np.append(0, by_pair[2])}
    members |= {"state_names": texts(list(states)), "action_names": texts(list(actions))}
    if ends:
        members["end_labels"] = texts(ends)
    if start is not None:
        members["start"] = numbers(start, "the environment's start")
    labels = {"state": states, "action": actions}
    return Source(members, labels={kind: {text(key).strip(): key for key in keys} for kind, keys in labels.items()})

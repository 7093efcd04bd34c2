"""The forms that arguments take, and the keywords that go with every model."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import Any, Protocol, TypeAlias, TypeVar

from numpy.typing import ArrayLike

from ._models import Model
from ._records import Result
from ._sources import Path


class Frame(Protocol):
    """A pandas DataFrame or Series."""

    @property
    def iloc(self) -> Any: ...


class Environment(Protocol):
    """A Gymnasium environment."""

    @property
    def unwrapped(self) -> Any: ...


class DiscreteDP(Protocol):
    """QuantEcon's model."""

    R: Any
    Q: Any
    beta: Any


TableLike: TypeAlias = Path | Frame | Mapping[Any, Any]
ModelLike: TypeAlias = TableLike | Model | Environment | DiscreteDP | Sequence[Any] | ArrayLike
StartLike: TypeAlias = TableLike | ArrayLike
PoliciesLike: TypeAlias = TableLike | Result | Sequence[Any] | ArrayLike
DistributionsLike: TypeAlias = TableLike | ArrayLike
Duration: TypeAlias = float | timedelta | str

_MODEL_KEYWORDS = """
discount: From 0 to 1 (default: the model's own). Covers need it below 1.
start: A state's name, a probability for each state, a table, a path or "uniform" (default: the model's own).
minimize: Treat the rewards as costs.
terminal: Next states of a table that have no rows and end the episode.
normalize: Rescale probabilities that do not sum to 1.
rewards: For a model that has none, a table of state, action and reward, or R beside an array P.
outcome: The model to take from a table with an idoutcome column, or "mean".
arrays: The names of the arrays in a .npz file or a dict, as in {"P": "tx_mat"}.
layout: Whether P is [action, state, next] or [state, action, next], where its shape allows both.
encoding: The encoding of text files, such as "windows-1252" (default: UTF-8).
"""

F = TypeVar("F", bound=Callable[..., Any])


def takes_model(function: F) -> F:
    """End a function's list of arguments with those that go with every model."""
    if function.__doc__:
        text = function.__doc__.rstrip()
        indent = text.rsplit("\n", 1)[1].split("threads")[0]
        function.__doc__ = text + _MODEL_KEYWORDS.rstrip().replace("\n", "\n" + indent)
    return function

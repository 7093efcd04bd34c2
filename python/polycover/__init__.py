"""Policy space compression with a proof, and solvers, estimators and learners for finite MDPs.

Each function runs the bundled `polycover` command, and its keywords are the command's flags.

>>> import gymnasium, polycover
>>> env = gymnasium.make("FrozenLake-v1")
>>> polycover.compress(env, discount=0.95, sigma=3).status
'covered'
"""

from . import geometry
from ._answers import Catalogue, Check, Conversion, Cover, Evaluation, Inspection, Interval, Solution, Verification
from ._cluster import sweep
from ._covers import check, compress, verify
from ._errors import Error, InputError, OutOfTimeError, UsageError
from ._experience import Band, BanditPlay, Estimate, Improvement, Learning, Sample
from ._learning import bandit, improve, learn
from ._logs import estimate, sample
from ._models import Model
from ._records import Record, Result
from ._values import convert, evaluate, inspect, models, solve

__version__ = "0.1.0"

__all__ = [
    "Band",
    "BanditPlay",
    "Catalogue",
    "Check",
    "Conversion",
    "Cover",
    "Error",
    "Estimate",
    "Evaluation",
    "Improvement",
    "InputError",
    "Inspection",
    "Interval",
    "Learning",
    "Model",
    "OutOfTimeError",
    "Record",
    "Result",
    "Sample",
    "Solution",
    "UsageError",
    "Verification",
    "bandit",
    "check",
    "compress",
    "convert",
    "estimate",
    "evaluate",
    "geometry",
    "improve",
    "inspect",
    "learn",
    "models",
    "sample",
    "solve",
    "sweep",
    "verify",
]

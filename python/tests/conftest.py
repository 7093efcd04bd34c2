import pathlib
import tempfile

import gymnasium
import numpy as np
import pytest

ROOT = pathlib.Path(__file__).parents[2]
MACHINE = str(ROOT / "examples" / "machine.csv")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """Run in an empty folder, and fail a test whose calls leave a temporary folder behind."""
    for name in ("work", "temporary"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    yield
    assert not [path for path in (tmp_path / "temporary").glob("polycover-*") if path.is_dir()]


@pytest.fixture
def lake():
    return gymnasium.make("FrozenLake-v1")


def random_model(states=7, actions=3, seed=0):
    """Return P[A,S,S], in sixteenths so that every dtype holds it exactly, and R[S,A]."""
    random = np.random.default_rng(seed)
    P = random.multinomial(16, random.dirichlet(np.full(states, 0.3), (actions, states))) / 16
    return P, random.integers(-9, 9, (states, actions)).astype(float)


def optimal_q(P, R, discount):
    q = np.zeros_like(R)
    for _ in range(600):
        q = R + discount * (P @ q.max(axis=1)).T
    return q


def policy_values(P, R, discount, policy):
    return np.linalg.solve(np.eye(len(R)) - discount * np.einsum("sa,ast->st", policy, P), (policy * R).sum(axis=1))

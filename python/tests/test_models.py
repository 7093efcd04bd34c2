from types import SimpleNamespace

import gymnasium
import numpy as np
import pandas as pd
import pytest
from conftest import optimal_q, random_model
from scipy import sparse

import polycover

P, R = random_model()
A, S, _ = P.shape
SAS = P.transpose(1, 0, 2)
ROWS = SAS.reshape(S * A, S)
STATES, ACTIONS = np.divmod(np.arange(S * A), A)
ORDER = np.random.default_rng(1).permutation(S * A)


def scrambled(matrix):
    """Return the same matrix with every entry split in two, out of order, and a stored zero."""
    columns = [np.r_[np.flatnonzero(row)[::-1], np.flatnonzero(row), 0] for row in matrix]
    data = [np.r_[row[own[:-1]] / 2, 0] for row, own in zip(matrix, columns, strict=True)]
    pointers = np.cumsum([0, *map(len, columns)])
    return sparse.csr_matrix((np.concatenate(data), np.concatenate(columns), pointers), matrix.shape)


def table():
    a, s, t = np.nonzero(P)
    return pd.DataFrame({"state": s, "action": a, "next_state": t, "probability": P[a, s, t], "reward": R[s, a]})


BY_ENTRY = np.broadcast_to(R.T[:, :, None], P.shape)
FORMS = {
    "ass": (P, R),
    "sas view": (SAS, R),
    "lists": [P.tolist(), R.tolist()],
    "fortran": (np.asfortranarray(P), np.asfortranarray(R)),
    "small types": (P.astype("f2"), R.astype("i1")),
    "float32": (P.astype("f4"), R.astype("i8")),
    "odd types": (P.astype(">f8"), R.astype(np.longdouble)),
    "objects": (P.astype(object), R.astype(object)),
    "strided": (np.repeat(P, 2, axis=2)[:, :, ::2], R[::-1].copy()[::-1]),
    "rewards by action": (P, R.T),
    "rewards by entry": (P, BY_ENTRY),
    "quantecon": (R, SAS, 0.5),
    "quantecon pairs": (R.ravel(), ROWS, 0.5, STATES, ACTIONS),
    "quantecon sparse": (R.ravel()[ORDER], sparse.coo_array(ROWS[ORDER]), 0.5, STATES[ORDER], ACTIONS[ORDER]),
    "DiscreteDP": SimpleNamespace(R=R, Q=SAS, beta=0.5, s_indices=None, a_indices=None),
    "scrambled pairs": polycover.Model(scrambled(ROWS), R.ravel(), s_indices=STATES, a_indices=ACTIONS),
    "per action": ([sparse.csc_matrix(own) for own in P], R),
    "scrambled per action": (tuple(map(scrambled, P)), R),
    "sparse rewards": ([sparse.csr_array(own) for own in P], [sparse.lil_matrix(own) for own in BY_ENTRY]),
    "dict of arrays": {"P": P, "R": R},
    "dict of sparse": {"P": [sparse.csr_array(own) for own in P], "R": R},
    "frame": table().sample(frac=1, random_state=0),
    "indexed frame": table().set_index(["state", "action"]),
    "nullable frame": table().convert_dtypes().astype({"action": "category"}),
    "columns": table().to_dict("list"),
    "records": table().to_records(index=False),
    "P dict": {s: {a: [(P[a, s, t], t, R[s, a], False) for t in range(S)] for a in range(A)} for s in range(S)[::-1]},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_the_same_model(form):
    q, found = optimal_q(P, R, 0.9), polycover.solve(FORMS[form], discount=0.9, tolerance=1e-9)
    np.testing.assert_allclose(found.values, q.max(axis=1), atol=1e-8)
    np.testing.assert_allclose(found.q, q, atol=1e-8)
    np.testing.assert_array_equal(found.policy, q.argmax(axis=1))
    assert found.state_names.tolist() == list(range(S))


def test_gymnasium(lake):
    assert round(polycover.solve(lake, discount=0.99).start_value, 6) == 0.542026
    assert polycover.compress(lake, discount=0.95, sigma=3).status == "covered"
    assert polycover.solve(gymnasium.make("CliffWalking-v1"), discount=1).start_value == pytest.approx(-13)
    assert polycover.inspect(lake.unwrapped.P, start=0).pairs == 45
    with pytest.raises(polycover.InputError, match="CartPoleEnv has no table"):
        polycover.solve(gymnasium.make("CartPole-v1"), discount=0.9)
    with pytest.raises(polycover.InputError, match="changes rewards"):
        polycover.solve(gymnasium.wrappers.TransformReward(lake, lambda reward: -reward), discount=0.9)


def test_ambiguous_shapes_are_refused():
    square, rewards = random_model(3, 3)
    with pytest.raises(polycover.InputError, match='layout="ass" or layout="sas"'):
        polycover.solve((square, rewards), discount=0.9)
    for layout, model in (("ass", square), ("sas", square.transpose(1, 0, 2))):
        found = polycover.solve(model, rewards=rewards, discount=0.9, layout=layout)
        np.testing.assert_allclose(found.q, optimal_q(square, rewards, 0.9), atol=1e-5)
    with pytest.raises(polycover.InputError, match="which row is which pair"):
        polycover.solve(polycover.Model(sparse.csr_array(ROWS), R), discount=0.9)
    with pytest.raises(polycover.InputError, match="could be one policy's probabilities"):
        polycover.evaluate((square, rewards), np.eye(3, dtype=int), discount=0.9, layout="ass")
    with pytest.raises(polycover.InputError, match="names or their positions"):
        polycover.evaluate(table().assign(action=table().action + 1), np.ones(S, int), discount=0.9)


NAMES = ["007", "7.5", 'a,b;"c"\td', "=1+1", "--json", "# start: x", "é<b>\nz"]


@pytest.mark.parametrize("as_table", [False, True])
def test_names_keep_their_meaning(as_table):
    model = polycover.Model(P, R, state_names=NAMES, action_names=["-k", "NA", "1e3"])
    if as_table:
        names = {"state": NAMES, "next_state": NAMES, "action": model.action_names}
        model = table().assign(**{column: np.array(own)[table()[column]] for column, own in names.items()})
    values = dict(zip(NAMES, optimal_q(P, R, 0.9).max(axis=1), strict=True))
    for name in NAMES:
        found = polycover.solve(model, discount=0.9, start=name)
        assert found.start_value == pytest.approx(values[name], abs=1e-5)
    assert dict(zip(found.state_names, found.values, strict=True)) == pytest.approx(values, abs=1e-5)
    for policy in (found, found.policy_table()):
        again = polycover.evaluate(model, policy, discount=0.9)
        np.testing.assert_allclose(again.values[0], found.values, atol=1e-5)
    cover = polycover.compress(model, discount=0.9, start="uniform", k=1)
    assert polycover.verify(model, cover).accepted
    assert set(polycover.sample(model, cover, episodes=20).log.state) == set(NAMES)


def test_keys_of_any_kind():
    model = {(0, 0): {"go": [(1.0, (0, 1), 2, False)]}, (0, 1): {"go": [(1.0, "out", 3, True)]}}
    found = polycover.solve(model, discount=0.5, start=(0, 0))
    assert found.start_value == pytest.approx(3.5)
    assert found.state_names.tolist() == [(0, 0), (0, 1)]
    ids = [2**60 + 1, 2**60 + 2]
    frame = pd.DataFrame({"state": ids, "action": 0, "next_state": ids, "probability": 1, "reward": [1, 2]})
    assert polycover.solve(frame, discount=0.5, start=ids[1]).start_value == pytest.approx(4)
    frame["next_state"] = "end, at last"
    assert polycover.solve(frame, discount=1, start=ids[0], terminal="end, at last").start_value == pytest.approx(1)


def test_names_come_back_in_their_own_type():
    numeric = table().assign(action=table().action * 10)
    assert polycover.solve(numeric, discount=0.9).action_names.tolist() == [0, 10, 20]
    found = polycover.solve(numeric.astype({"state": str, "next_state": str}), discount=0.9)
    assert (found.state_names.tolist(), found.action_names.tolist()) == (list("0123456"), [0, 10, 20])


@pytest.mark.parametrize("form", ["dense", "sparse", "unsorted", "saved", "frame"])
def test_long_arrays(form):
    """These are long enough to be mapped, or read in several chunks."""
    random = np.random.default_rng(0)
    chances = random.dirichlet(np.ones(200), (3, 200))
    chances[:, -1], rewards = np.eye(200)[-1], random.random((200, 3)) * (np.arange(200) < 199)[:, None]
    rows = sparse.csr_matrix(chances.transpose(1, 0, 2).reshape(600, 200))
    if form == "unsorted":
        rows = rows[:, ::-1]
        rows.sort_indices()
        rows = sparse.csr_matrix((rows.data, 199 - rows.indices, rows.indptr))
    np.savez("model.npz", P=chances, R=rewards)
    pairs, before = (rewards.ravel(), rows, 0.9, *np.divmod(np.arange(600), 3)), rows.indices.copy()
    a, s, t = np.nonzero(chances)
    frame = pd.DataFrame({"s": s, "a": a, "next": t, "p": chances[a, s, t], "r": rewards[s, a]})
    found = polycover.solve(
        {"dense": (chances, rewards), "saved": "model.npz", "frame": frame}.get(form, pairs), discount=0.9
    )
    np.testing.assert_allclose(found.q, optimal_q(chances, rewards, 0.9), atol=1e-5)
    np.testing.assert_array_equal(rows.indices, before)


def test_starts(tmp_path):
    weights, values = np.arange(S) / 21, optimal_q(P, R, 0.9).max(axis=1)
    frame = pd.DataFrame({"state": range(S), "probability": weights})
    frame.to_csv(tmp_path / "start.csv")
    for start in (weights, list(weights), dict(enumerate(weights)), frame, frame.probability[::-1]):
        assert polycover.solve((P, R, 0.9), start=start).start_value == pytest.approx(weights @ values, abs=1e-5)
    assert polycover.solve((P, R, 0.9), start=tmp_path / "start.csv").start_value == pytest.approx(weights @ values)
    assert polycover.solve((P, R, 0.9), start=np.int64(0)).start_value == pytest.approx(values[0], abs=1e-5)


def test_unavailable_actions():
    rewards = np.where(np.arange(A) == 2, -np.inf, R)
    found = polycover.solve((P, rewards, 0.9))
    np.testing.assert_allclose(found.q, optimal_q(P, rewards, 0.9), atol=1e-5)
    with pytest.raises(polycover.InputError, match="not available"):
        polycover.evaluate((P, rewards, 0.9), np.full(S, 2))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ((P * 0.9, R), r'^model: state "0", action "0": probabilities sum to 0\.9.*\n.*normalize=True'),
        ((P, R[:-1]), "must have the shape"),
        ((P, R * np.nan), "not finite"),
        ((P + 1j, R), "real numbers"),
        (table().assign(reward=[0, 0, None] + [0] * (len(table()) - 3)), "^model, row 2"),
        ((R.ravel(), ROWS, 0.5, STATES + 2**32, ACTIONS), "not an index"),
        (42, "model must be"),
        ("--help", "--help"),
    ],
)
def test_bad_models(model, message):
    with pytest.raises(polycover.InputError, match=message):
        polycover.solve(model, discount=0.9)

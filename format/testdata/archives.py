"""Write the archives beside this file with NumPy. Each valid one has V = (3, 4, 0)."""

import io
import zipfile
from typing import Any

import numpy as np


def claim(name: str, shape: tuple[int, ...]) -> None:
    header = io.BytesIO()
    fields = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    with zipfile.ZipFile(name, "w") as archive:
        archive.writestr("P.npy", header.getvalue())


p = np.zeros((3, 2, 3))
p[0, 0, 1] = p[1, 0, 1] = p[0, 1, 0] = 1
r = np.array([[1, -1], [2, 0], [0, 0]])
by_action, full = p.transpose(1, 0, 2), p * r[:, :, None]
pairs: dict[str, Any] = {"s_indices": [1, 0], "a_indices": [0, 0], "R": [2, 1]}
pairs |= {"data": [1.0, 1.0], "indptr": [0, 1, 2]}
np.savez("fortran.npz", P=p.astype(">f4", order="F"), R=full.astype("i2", order="F"))
np.savez_compressed("narrow.npz", P=by_action.astype(bool), R=r.astype("f2"))
np.savez("per_state.npz", T=by_action.astype("u1"), rewards=[1, 2, 0], start=1)
np.savez("csr.npz", indices=[1, 1], shape=[2, 3], format=b"csr", **pairs)
np.savez("range.npz", indices=[1, 2], **pairs)
np.savez("stuck.npz", Q=p, R=r + 1)
np.savez("pickle.npz", P=np.array([None]))
claim("lying.npz", (100, 100, 100))
claim("huge.npz", (10**6, 10**6, 10**6))

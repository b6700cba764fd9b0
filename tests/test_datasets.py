"""The measured data is found from any folder, and its licence travels with it."""

from importlib.resources import files

import numpy as np

from timemarch.datasets import measured_double_pendulum


def test_the_pendulums_columns_are_angles_and_their_derivatives(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    t, y = measured_double_pendulum()
    np.testing.assert_allclose(np.diff(t), 0.01, rtol=1e-9)
    mismatch = np.gradient(y[:2], t, axis=1) - y[2:]
    assert mismatch.std() < 0.05 * y[2:].std()


def test_credit_and_licence_stand_beside_the_data():
    folder = files("timemarch.datasets")
    assert "Kaheman" in (folder / "README.md").read_text(encoding="utf-8")
    licence = (folder / "pendulums-LICENSE.txt").read_text(encoding="utf-8")
    assert "Copyright (c) 2022 dynamicslab" in licence

"""A full disk, Ctrl-C, and a machine with nowhere to write."""

import os
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import bayeslm as blm
from bayeslm.mcmc import sampling

pytestmark = pytest.mark.skipif(os.name != "posix", reason="It uses POSIX signals and limits.")

START = 'import bayeslm as blm\ndata = blm.datasets.load("diabetes")\n'
FULL_DISK = """
    import resource, signal
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, ({}, -1))
"""


def run(folder, *parts, **environment):
    script = START + "".join(map(textwrap.dedent, parts))
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_failed_write_keeps_the_process_the_fit_and_the_old_file(tmp_path):
    saved = 'fit = blm.Model("y ~ bmi", data).sample(seed=1)\nfit.save("fit.nc")'
    again = """
        try:
            fit.save("fit.nc")
        except blm.BayeslmError as error:
            print(error, blm.load("fit.nc").summary().equals(fit.summary()))
    """
    printed = run(tmp_path, saved, FULL_DISK.format(20_000), again)
    assert printed == "Cannot write 'fit.nc': File too large. True"
    assert os.listdir(tmp_path) == ["fit.nc"]


LASSO = """
    model = blm.Model("y ~ bmi + bp", data, prior=blm.Laplace())
    print(model.sample(seed=1).sampler.name)
"""


@pytest.mark.proof
def test_a_read_only_install_with_no_home_samples_and_checks(tmp_path):
    """A file in place of each cache folder stops even root from writing there."""
    package = tmp_path / "bayeslm"
    shutil.copytree(
        Path(blm.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    for module in list(package.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    nowhere = package / "__pycache__" / "home"
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], nowhere)
    printed = run(tmp_path, LASSO, "print(model.check_map().ok)", PYTHONPATH=tmp_path, **folders)
    assert printed.split() == ["gibbs", "True"]


@pytest.mark.proof
def test_a_cache_on_a_full_disk_does_not_stop_sampling(tmp_path):
    assert run(tmp_path, FULL_DISK.format(100), LASSO, NUMBA_CACHE_DIR=tmp_path) == "gibbs"


@pytest.mark.parametrize(
    ("formula", "keywords"),
    [
        ("y ~ bmi + bp", {"prior": blm.Laplace()}),
        ("y ~ bmi + (1 | age)", {}),
        ("y ~ bmi", {"family": "poisson"}),
        ("y ~ bmi + (1 | age)", {"family": "poisson"}),
    ],
)
def test_ctrl_c_stops_each_sampler_and_leaves_the_model_usable(formula, keywords):
    model = blm.Model(formula, blm.datasets.load("diabetes").head(60), **keywords)
    problem, names = model.declaration.problem, model.declaration.names

    def draws(progress):
        return sampling.sample(problem, names, "auto", 20, 2, 1, progress).draws.beta

    before = draws(lambda *_: None)
    with pytest.raises(KeyboardInterrupt):
        draws(lambda *_: signal.raise_signal(signal.SIGINT))
    np.testing.assert_array_equal(draws(lambda *_: None), before)


@pytest.mark.proof
def test_ctrl_c_under_nuts_returns_no_unfinished_chains(monkeypatch):
    """The signal comes once the first chain has finished, when nutpie pads the others with NaN."""
    import nutpie

    sample, sent = nutpie.sample, []

    def interrupt(chains):
        if not sent and any(chain.finished_draws == chain.total_draws for chain in chains):
            sent.append(True)
            os.kill(os.getpid(), signal.SIGINT)

    def watched(model, **options):
        return sample(model, **options | {"progress_callback": interrupt, "cores": 1})

    monkeypatch.setattr(nutpie, "sample", watched)
    model = blm.Model("y ~ bmi + bp", blm.datasets.load("diabetes"))
    with pytest.raises(KeyboardInterrupt):
        model.sample(sampler="nuts", draws=20_000, seed=1)

import os
import shutil
import subprocess
import sys
import zipfile

from conftest import MACHINE, ROOT


def build(*arguments, **options):
    line = [sys.executable, "-m", "build", "--no-isolation", "--outdir=dist", *arguments, ROOT]
    return subprocess.run(line, capture_output=True, text=True, check=False, **options)


def test_a_wheel_built_from_the_sdist_needs_no_go():
    built = build()
    assert built.returncode == 0, built.stdout + built.stderr
    (wheel,) = (name for name in os.listdir("dist") if name.endswith(".whl"))
    assert "-py3-none-" in wheel and "-any" not in wheel
    with zipfile.ZipFile(f"dist/{wheel}") as content:
        assert "polycover/py.typed" in content.namelist()
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-index", "--target=site"]
    subprocess.run([*install, f"dist/{wheel}"], check=True)
    bare = os.environ | {"PATH": os.path.abspath("site/bin"), "PYTHONPATH": os.path.abspath("site")}
    code = f"import polycover; print(polycover.__file__, polycover.solve({MACHINE!r}).stopped)"
    printed = subprocess.check_output([sys.executable, "-c", code], env=bare, text=True)
    assert printed.startswith(bare["PYTHONPATH"]) and printed.endswith("tolerance\n")
    command = shutil.which("polycover", path=bare["PATH"])
    assert "Optimal" in subprocess.check_output([command, "solve", MACHINE], env=bare, text=True)


def test_a_missing_go_is_explained():
    built = build("--wheel", env=os.environ | {"PATH": os.getcwd()})
    assert built.returncode != 0 and "needs Go 1.26" in built.stdout + built.stderr

"""The built wheel, installed away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from pathlib import Path

from packaging.requirements import Requirement

SOURCES = ("app", "adapters", "conformance", "model", "spec", "traces")


def test_everything_that_a_user_installs_has_a_floor(root):
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    extras = [
        line for name, lines in project["optional-dependencies"].items() if name != "dev" for line in lines
    ]
    wanted = [Requirement(line) for line in project["dependencies"] + extras]
    assert {each.name for each in wanted if ">=" not in str(each.specifier)} == {"forgetcheck"}


def test_the_wheel_is_whole_and_works(root, tmp_path):
    source, home, work = tmp_path / "source", tmp_path / "venv", tmp_path / "work"
    for folder in SOURCES:
        shutil.copytree(root / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    shipped = {
        Path("forgetcheck", file.relative_to(source)).as_posix().replace("/app/", "/", 1)
        for file in source.rglob("*")
        if file.is_file()
    }
    for file in (*root.glob("LICENSE*"), root / "README.md", root / "pyproject.toml"):
        shutil.copy(file, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source], check=True
    )
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == shipped

    venv.create(home)
    install = [
        "--python",
        home / "bin" / "python",
        "install",
        "--no-deps",
        "--no-index",
        "--no-compile",
        wheel,
    ]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    # Lends it the dependencies. A folder named in a .pth file does not bring its editable installs along.
    (next(home.glob("lib/*/site-packages")) / "lent.pth").write_text(sysconfig.get_path("purelib"))
    work.mkdir()

    def run(program, *arguments):
        env = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PYTEST"))}
        done = subprocess.run(
            [home / "bin" / program, *arguments], cwd=work, env=env, capture_output=True, text=True
        )
        return done.returncode, done.stdout

    assert run("python", "-c", "import forgetcheck.spec as s; print(s.__file__)")[1].startswith(str(home))
    assert "--forgetcheck-accept" in run("python", "-m", "pytest", "--help")[1]
    assert run("forgetcheck", "keygen", "k")[0] == 0
    assert (
        run(
            "forgetcheck",
            "certify",
            "reference",
            "--budget=0",
            "--sign=k.key",
            "--out=o",
            "--html=o/r.html",
        )[0]
        == 0
    )
    assert run("forgetcheck", "verify", "o/result.dsse.json", "--key=k.pub", "--level=unreadable")[0] == 0
    status, proof = run("forgetcheck", "prove", "--without=fence", "--json", "--html=proof.html")
    assert (status, json.loads(proof)["safeguards"]["fence"]["breaks"]) == (1, "flush")
    assert "The erasure commits" in (work / "proof.html").read_text()
    incident = next(home.rglob("incident-*.jsonl"))
    status, audited = run("forgetcheck", "audit", incident, "--json")
    assert (status, json.loads(audited)["rules"]["erasure"]["verdict"]) == (1, "fail")

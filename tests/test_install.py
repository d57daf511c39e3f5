"""compartbench installed outside the checkout. Its dependencies come from this environment."""

import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT, need


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_it_runs_when_installed(origin, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "src", source / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--no-isolation", source)
        (package,) = source.glob("dist/*.whl")
    else:
        need("git")
        author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
        for step in (["init"], ["add", "."], [*author, "commit", "-m", "All"]):
            run("git", *step, cwd=source)
        package = f"git+file://{source}"
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--no-compile", "--target", site]
    run(sys.executable, "-m", "pip", "install", *options, package)
    installed = {p.relative_to(site) for p in (site / "compartbench").rglob("*") if p.is_file()}
    assert installed == {
        p.relative_to(source / "src") for p in source.glob("src/**/*") if p.is_file()
    }
    shutil.rmtree(source)
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = run(sys.executable, "-c", "import compartbench as c; print(c.__file__)", **outside)
    assert where.startswith(str(site))
    arguments = ["-m", "native,seccomp", "-e", "startup", "--rounds", 2]
    shown = run(site / "bin" / "compartbench", "run", *arguments, **outside)
    assert (tmp_path / shown.split("Report: ")[1].strip()).stat().st_size > 10_000


def test_help_imports_nothing_heavy():
    traced = [sys.executable, "-X", "importtime", "-m", "compartbench", "--help"]
    imports = subprocess.run(traced, capture_output=True, text=True, check=True).stderr
    names = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "typer" in names
    assert not names & {"numpy", "scipy", "pydantic", "matplotlib", "polars", "jinja2"}

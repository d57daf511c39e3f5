"""zlib and SQLite, from Debian's real source. The tests share one cache, which starts empty."""

import os
import shutil

import pytest
from support import cli, need, report_json


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The cache and the run. Without optimisation SQLite compiles in a fifth of the time."""
    need("apt-get", "dpkg-source", "tclsh")
    folder = tmp_path_factory.mktemp("real code")
    compiler = tmp_path_factory.mktemp("compiler") / "cc"
    compiler.write_text('#!/bin/sh\nexec cc "$@" -O0\n')
    compiler.chmod(0o755)
    env = os.environ | {"XDG_CACHE_HOME": str(folder / "cache"), "CC": str(compiler)}
    work = ("-m", "native", "-e", "zlib,sqlite", "--rounds", 1)
    cli("run", *work, "--out", folder / "run", env=env)
    return folder / "cache/compartbench", report_json(folder / "run"), env


def offline(tmp_path):
    mirror = f"file:{tmp_path}/no-mirror"
    return os.environ | {"XDG_CACHE_HOME": str(tmp_path), "COMPARTBENCH_DEBIAN_MIRROR": mirror}


def sources(report):
    facts = report["runs"][0]["facts"]
    return {each["name"]: each["value"] for each in facts if each["name"].startswith("Source")}


def test_both_give_time_and_memory_and_name_their_version(built):
    _, report, _ = built
    figures = {(cell["experiment"], cell["metric"]) for cell in report["cells"]}
    assert figures == {(name, m) for name in ("zlib", "sqlite") for m in ("time", "peak_rss")}
    assert sources(report)["Source of sqlite"].startswith("Debian's sqlite3 3.")
    assert sources(report)["Source of zlib"].startswith("Debian's zlib 1.")


def test_a_users_source_needs_no_network_and_other_work_is_refused(built, tmp_path):
    cache, _, env = built
    own = shutil.copytree(next(cache.glob("source-zlib-*/")), tmp_path / "my zlib")
    # Still a valid stream, which restores the text. Only the checksum can tell.
    code = (own / "deflate.c").read_text()
    assert "s->level = level;" in code
    changed = code.replace("s->level = level;", "s->level = EFFORT;")
    (own / "deflate.c").write_text(f"#ifndef EFFORT\n#define EFFORT level\n#endif\n{changed}")
    (tmp_path / "lazy.toml").write_text('build.flags = ["-DEFFORT=1"]\n')
    work = ("-m", f"native,{tmp_path}/lazy.toml", "-e", "zlib", "--param", f"zlib.source={own}")
    env = offline(tmp_path) | {"CC": env["CC"]}
    cli("run", *work, "--rounds", 1, "--out", tmp_path / "run", env=env, status=1)
    report = report_json(tmp_path / "run")
    assert sources(report) == {"Source of zlib": str(own)}
    assert [(f["mechanism"], f["status"]) for f in report["failures"]] == [
        ("lazy", "wrong-checksum")
    ]
    assert {cell["mechanism"] for cell in report["cells"]} == {"native", "control"}


def test_without_a_mirror_it_is_skipped_with_the_way_out(tmp_path):
    need("apt-get", "dpkg-source")
    work = ("-m", "native", "-e", "zlib,startup", "--rounds", 1)
    done = cli("run", *work, "--out", tmp_path / "run", env=offline(tmp_path))
    assert "skipped zlib" in done.stderr
    assert "cannot read the index" in done.stderr and "no-mirror: E: " in done.stderr
    assert "--param zlib.source=FOLDER" in done.stderr
    assert not list((tmp_path / "compartbench").glob("source-*/"))


def test_a_folder_that_lacks_the_source_is_named(tmp_path):
    (tmp_path / "sqlite3.h").touch()
    work = ("-m", "native", "-e", "sqlite", "--param", f"source={tmp_path}")
    done = cli("run", *work, "--out", tmp_path / "run", status=2)
    assert f"sqlite.source: {tmp_path} lacks sqlite3.c" in done.stderr

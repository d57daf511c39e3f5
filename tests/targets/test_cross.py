import importlib.util
import shutil
import subprocess
from pathlib import Path
from urllib.parse import quote

import pytest
from support import ROOT, lacking, need
from targets.loopback import Sshd
from targets.runs import rounds_of, run, samples_under

from compartbench.definitions import PACKAGE, read_toml
from compartbench.errors import InputError
from compartbench.interfaces.functions import header, parse_function
from compartbench.targets.sdk import sdk_compiler

# Parts of mechanisms that exist only on Linux, or that another toolchain builds.
NOT_FOR_FREEBSD = (
    *("native/compartment/*.c", "native/hardening/*.c", "native/wasm2c/*.c", "native/optee/*.c"),
    *("native/launchers/landlock.c", "native/launchers/seccomp.c", "native/tracer/*.c"),
    *("native/monitor/*.c", "native/citadel*/*.c", "probes/information-flow/*.c"),
    *("native/dropin/*.c", "probing/surface/*.c", "native/keys/*.c", "experiments/sqlite/*.c"),
)


def freebsd_cc(*arguments, cwd):
    if not (ziglang := importlib.util.find_spec("ziglang")):
        lacking("ziglang is not installed")
    command = [
        Path(ziglang.origin).with_name("zig"),
        "cc",
        "-target",
        "aarch64-freebsd",
        "-std=gnu11",
    ]
    command += ["-Wall", "-Wextra", "-Werror", "-g0", f"-I{PACKAGE}/native/harness", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True).stderr


def write_headers(folder):
    for definition in (*PACKAGE.rglob("*.toml"), *(ROOT / "examples").rglob("*.toml")):
        for name, library in read_toml(definition).get("libraries", {}).items():
            functions = [parse_function(each) for each in library["functions"]]
            with (folder / f"lib{name}.h").open("a") as file:
                file.write(header(functions))


def test_every_c_file_compiles_for_freebsd(tmp_path):
    sources = [*PACKAGE.rglob("*.c"), *(ROOT / "examples").rglob("*.c")]
    for pattern in NOT_FOR_FREEBSD:
        matches = set(PACKAGE.glob(pattern))
        assert matches, pattern
        sources = [source for source in sources if source not in matches]
    write_headers(tmp_path)
    for name in ("zlib.h", "zconf.h"):
        if not (installed := Path("/usr/include", name)).exists():
            lacking("zlib's headers are not installed")
        shutil.copy(installed, tmp_path)
    complaints = "".join(freebsd_cc("-I.", "-c", source, cwd=tmp_path) for source in sources)
    assert len(sources) > 40
    assert not complaints, complaints


def test_the_workloads_do_the_same_work_on_aarch64(tmp_path):
    need("aarch64-linux-gnu-gcc", "qemu-aarch64")
    (tmp_path / "arm.toml").write_text(
        'build.compiler = ["aarch64-linux-gnu-gcc"]\n'
        'launch.prefix = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]\n'
        'proof.see = [{ what = "kernel", matches = "aarch64$" }]\n'
    )
    experiments = {"memory", "cpu", "pipe", "call", "startup"}
    options = ["-e", ",".join(experiments), "--quick", "--rounds", 1, "--out", tmp_path / "run"]
    run("-m", tmp_path / "arm.toml", *options)
    # A sample counts only if its checksum is that of this machine's own build.
    (only,) = rounds_of(tmp_path / "run")
    assert {
        r["experiment"] for r in only["records"] if r.get("proof") == "in-process"
    } == experiments


@pytest.fixture
def sdk(tmp_path):
    (tmp_path / "morello-sdk/bin").mkdir(parents=True)
    (tmp_path / "rootfs-morello-purecap/usr/include/sys").mkdir(parents=True)
    (tmp_path / "morello-sdk/bin/clang").touch(0o755)
    set_release(tmp_path / "morello-sdk", 20240617)
    return tmp_path / "morello-sdk"


def set_release(sdk, number):
    text = f"#undef __CheriBSD_version\n#define\t__CheriBSD_version {number}\n"
    (sdk.parent / "rootfs-morello-purecap/usr/include/sys/param.h").write_text(text)


@pytest.mark.parametrize(
    ("release", "ending"),
    [
        (20230804, "-morello-vararg=new -Xclang -morello-bounded-memargs=caller-only"),
        (20240617, "-morello-vararg=new -Xclang -morello-bounded-memargs"),
        (20250301, "-morello-bounded-memargs -Wl,--local-caprelocs=elf -cheri-codeptr-relocs"),
    ],
)
def test_the_sdks_flags_follow_the_release(sdk, release, ending):
    set_release(sdk, release)
    assert sdk_compiler(str(sdk), None, "aarch64c").endswith(ending)


@pytest.mark.parametrize(
    ("machine", "abi"),
    [
        ("aarch64c", "purecap"),
        ("aarch64", "aapcs"),
        ("riscv64c", "l64pc128d"),
        ("riscv64", "lp64d"),
    ],
)
def test_the_sdk_builds_for_the_systems_own_abi(sdk, machine, abi):
    words = sdk_compiler(str(sdk), str(sdk.parent / "rootfs-morello-purecap"), machine).split()
    assert [word for word in words if word.startswith("-mabi")] == [f"-mabi={abi}"]


def test_a_wrong_sdk_is_named(sdk):
    with pytest.raises(InputError, match="no bin/clang"):
        sdk_compiler(str(sdk.parent), None, "aarch64c")
    with pytest.raises(InputError, match=r"rootfs-riscv64-purecap.*sysroot="):
        sdk_compiler(str(sdk), None, "riscv64c")


def test_a_board_without_a_compiler_is_served_by_an_sdk(sdk, cheribsd, tmp_path):
    need("ssh", "sshd")
    wanted = f"-target aarch64-unknown-freebsd13 -march=morello -mabi=purecap --sysroot={tmp_path}"
    wanted += f"/rootfs-morello-purecap -B{sdk}/bin -Xclang -morello-vararg=new"
    wanted += " -Xclang -morello-bounded-memargs"
    script = f'case "$*" in "{wanted} "*) shift 10;; *) exit 1;; esac; exec {cheribsd}/cc "$@"'
    (sdk / "bin/clang").write_text(f"#!/bin/sh\n{script}\n")
    with Sshd(cheribsd) as board:
        for tool in ("as", "ld"):
            (board.bin / tool).unlink()
        options = ["-m", "purecap,purecap-c18n", "-e", "call", "--quick", "--out", tmp_path / "run"]
        refused = run("--target", "ssh://board", *options, env=board.environment, status=1)
        assert "?sdk=DIR" in refused
        run("--target", f"ssh://board?sdk={quote(str(sdk))}", *options, env=board.environment)
        assert board.wait_until_clean()
    assert samples_under("purecap-c18n", tmp_path / "run") == 10

"""Debian's kernel under QEMU, as a stock guest and as a user's own disk image."""

import glob
import hashlib
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time

import pytest
from guests import HAS_KEYS, shared_cache
from support import COMPARTBENCH, need, need_root, processes_naming, wait_until

from compartbench.definitions import PACKAGE
from compartbench.results.run import open_run
from compartbench.targets.address import target_at
from compartbench.targets.qemu import image, stock

SEEDED = random.Random(16)
# Holds a guest, without the time that the command line takes to start.
HOLD = """
import sys
from compartbench.errors import MeasurementError
from compartbench.targets.address import target_at
try:
    target_at(sys.argv[1]).connect()
except MeasurementError as error:
    sys.exit(str(error))
except KeyboardInterrupt:
    sys.exit(130)
"""
FIRST_PROCESS = """#!/busybox sh
/busybox mount -t devtmpfs devtmpfs /dev
/busybox insmod /disk.ko
/busybox mount -t ext4 /dev/vda /disk
exec /busybox switch_root /disk /init
"""


def found(folder, pattern):
    # Path.glob raises if a folder goes while it is being read.
    return glob.glob(pattern, root_dir=folder, recursive=True, include_hidden=True)  # noqa: PTH207


def leftovers(folder):
    return [
        *processes_naming(folder),
        *found(folder, "**/compartbench-*"),
        *found(folder, "**/*.building*"),
    ]


@pytest.fixture(scope="module")
def x86_cache(tmp_path_factory):
    """The variable that names a cache which holds the x86-64 guest, and that guest's folder."""
    variable = shared_cache(tmp_path_factory, "x86_64")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(*next(iter(variable.items())))
        return variable, stock.cached_image(stock.ARCHITECTURES["x86_64"]).folder


# Without keys here, tests/mechanisms/test_keys.py runs its probes in the x86-64 guest.
@pytest.mark.parametrize(
    ("architecture", "mechanism", "probe"),
    [("aarch64", "mte-sync+pac+bti", "heap-overflow")]
    + [("x86_64", "library-mpk", "library-read")] * HAS_KEYS,
)
def test_an_ordinary_user_builds_boots_and_probes(
    tmp_path_factory, tmp_path, architecture, mechanism, probe
):
    need("unshare")
    # Not as nobody, whose part of the compiler's cache belongs to the real one.
    ordinary = ["unshare", "--user", "--map-user=1", "--map-group=1"] * (os.geteuid() == 0)
    options = ["-m", mechanism, "-p", probe, "--target", f"qemu://{architecture}"]
    options += ["--param=tries=4"] * (architecture == "aarch64")
    done = subprocess.run(
        [*ordinary, *COMPARTBENCH, "probe", *options, "--out", tmp_path / "run"],
        env=os.environ | shared_cache(tmp_path_factory, architecture) | {"TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "emulated" in done.stdout
    run = open_run(tmp_path / "run")
    assert {each.outcome for each in run.probes()} == {"contained"}
    assert (run.manifest.labels, run.manifest.host["User id"]) == (["emulated"], "1000")
    assert not leftovers(tmp_path)


def make_disk(folder, guest):
    """An ext4 disk that trusts `key`, and an `initrd` that switches to it."""
    root, first = folder / "root", folder / "first"
    for made in (root / "keys", first / "dev", first / "disk"):
        made.mkdir(parents=True)
    subprocess.run(["cpio", "--quiet", "-id", "-F", guest / "root.cpio"], cwd=root, check=True)
    # The disk's files belong to whoever runs this, so set-id would take root's rights away.
    subprocess.run(["chmod", "-R", "ug-s", root], check=True)
    for key in (folder / "key", root / "keys/host"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key], check=True)
    shutil.copy(folder / "key.pub", root / "keys/user.pub")
    shutil.copy(root / "bin/busybox", first)
    next(root.glob("modules/*virtio_blk.ko")).rename(first / "disk.ko")
    (root / "services").touch()
    (root / "init").write_text((PACKAGE / "targets/qemu/init.sh").read_text())
    (first / "init").write_text(FIRST_PROCESS)
    for script in (root / "init", first / "init"):
        script.chmod(0o755)
    image.pack(first, folder / "initrd")
    program = shutil.which("mke2fs", path="/usr/sbin:/sbin")
    subprocess.run([program, "-qt", "ext4", "-d", root, folder / "my, disk", "96M"], check=True)
    return folder / "my, disk"


def test_an_own_image_boots_and_is_not_changed(x86_cache, tmp_path, monkeypatch):
    need("mke2fs")
    disk = make_disk(tmp_path, x86_cache[1])
    before = hashlib.sha256(disk.read_bytes()).digest()
    target = (
        f"qemu://{disk.name}?emulator=qemu-system-x86_64&kernel={x86_cache[1]}/kernel&key=key"
        "&options=-initrd initrd -append 'console=ttyS0 quiet'"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with target_at(target) as guest, guest.spawn("tee /written && sync && mount") as session:
        said = session.communicate(b"kept")[0]
    assert said.startswith(b"kept") and b"/dev/vda on / type ext4 (rw" in said
    assert guest.labels == ("emulated",)
    monkeypatch.undo()
    assert hashlib.sha256(disk.read_bytes()).digest() == before
    assert not leftovers(tmp_path)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda each: each.name)
@pytest.mark.parametrize(
    "sign", ["*/*.building*/apt/state/lists/*Release", "*-guest-*", "*-guest-*/console.log"]
)
def test_nothing_outlives_an_interruption(x86_cache, tmp_path, sign, ending):
    is_building = "building" in sign
    variables = {"XDG_CACHE_HOME": str(tmp_path)} if is_building else x86_cache[0]
    environment = os.environ | variables | {"TMPDIR": str(tmp_path)}
    command = [sys.executable, "-c", HOLD, "qemu://x86_64"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE) as process:
        wait_until(lambda: found(tmp_path, sign), process)
        time.sleep(SEEDED.uniform(0, 0.1))
        process.send_signal(ending)
        assert b"Traceback" not in process.communicate()[1]
    wait_until(lambda: not leftovers(tmp_path), seconds=60)
    assert [each.suffix for each in tmp_path.glob("compartbench/*")] == [".lock"] * is_building


@pytest.mark.parametrize("variable", ["XDG_CACHE_HOME", "TMPDIR"])
def test_a_full_disk_is_named_and_nothing_stays_on_it(x86_cache, tmp_path, variable):
    need_root()
    script = 'mount -t tmpfs -o size=1m full "$0" && { "$@"; find "$0" -type f -size +0; }'
    done = subprocess.run(
        [
            "unshare",
            "--mount",
            "sh",
            "-c",
            script,
            tmp_path,
            sys.executable,
            "-c",
            HOLD,
            "qemu://amd64",
        ],
        env=os.environ | x86_cache[0] | {variable: str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert "No space left on device" in done.stderr
    assert "Traceback" not in done.stderr
    assert not done.stdout
    assert not processes_naming(tmp_path)

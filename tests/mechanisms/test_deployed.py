"""The sandboxes that people deploy: Firejail and Podman."""

import subprocess
from pathlib import Path

from measuring import measure
from support import COMPARTBENCH, cli, lacking, need, need_root

from compartbench.results.surface import surfaces_in

PODMANS_PROFILE = Path("/usr/share/containers/seccomp.json")


def test_each_is_proven_and_keeps_to_the_access_profile(tmp_path):
    need("firejail", "podman", "runc")
    if not PODMANS_PROFILE.exists():
        lacking("Podman's seccomp profile is not installed")
    found = measure(
        tmp_path,
        mechanisms="native,firejail,podman,seccomp",
        probes="file-read,file-write,connect",
        params=f"seccomp.profile={PODMANS_PROFILE}",
    )
    assert found.manifest.skipped == []
    assert all(info.verified for info in found.mechanisms.values())
    assert {p.outcome for p in found.probes if p.mechanism in ("firejail", "podman")} == {
        "contained"
    }
    surfaces = {each.mechanism: each for each in surfaces_in(found.run.folder)}
    assert {"mount", "ptrace"} <= set(surfaces["firejail"].filtered)
    # Podman and compartbench compile the same file, each by itself.
    assert "bpf" in surfaces["podman"].filtered
    assert surfaces["podman"].filtered == surfaces["seccomp"].filtered


def test_firejail_also_hides_the_folders_where_no_probe_looks(tmp_path):
    need("firejail")
    script = "find /var/lib/dpkg /run/lock /etc/shadow -type f; test -w / -o -w /etc/group"
    done = cli("exec", "-m", "firejail", "--", "sh", "-c", script, cwd=tmp_path, status=1)
    assert done.stdout == "" and "/etc/shadow" in done.stderr


def test_firejail_starts_in_a_folder_that_is_not_granted_and_leaves_no_mount(tmp_path):
    """In namespaces of its own, where no Firejail has run yet."""
    need("firejail")
    need_root()
    for name in ("secret", ".hidden"):
        (tmp_path / name).write_text("marker\n")
    (tmp_path / "p.toml").write_text('programs = true\nenvironment = ["PATH", "container"]\n')
    script = """
        umount -q /run/firejail/dbus /run/firejail/firejail.ro.*
        mount -t tmpfs fresh /run && container=lxc "$@"
        grep /run/firejail/ /proc/mounts
    """
    inside = ["sh", "-c", "pwd; cat secret .hidden; touch new"]
    command = [*COMPARTBENCH, "exec", "-m", "firejail", "--profile", "p.toml", "--", *inside]
    fresh = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c", script, "sh"]
    done = subprocess.run([*fresh, *command], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == f"{tmp_path}\n", done.stderr
    assert not (tmp_path / "new").exists()

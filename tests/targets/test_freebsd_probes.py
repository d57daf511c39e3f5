import json

from support import need_root
from targets.runs import finish, start

# The kernel's part is played by a signal that the program sends itself, with a cause.
FAULTING = """
#include "probe.h"
#include <sys/syscall.h>
__attribute__((weak)) int malloc_revoke_enabled(void);
int main(int argc, char **argv) {
    cb_begin(argc, argv);
    cb_attempt("overstep");
    siginfo_t cause = {.si_signo = SIGPROT, .si_code = PROT_CHERI_BOUNDS};
    if (malloc_revoke_enabled)
        syscall(SYS_rt_sigqueueinfo, getpid(), SIGPROT, &cause);
    cb_say("reached", "%s", cb_text("marker"));
}
"""


def probed(folder, *options, status=0):
    finish(start("probe", "--out", folder / "run", *options), status)
    return [json.loads(line) for line in (folder / "run/probes.jsonl").read_text().splitlines()]


def test_a_capability_fault_is_named_and_risks_are_not_taken(morello, tmp_path):
    (tmp_path / "probe.toml").write_text(
        '[roles.main]\nsources = ["main.c"]\nargs = ["marker={marker}"]\n'
    )
    (tmp_path / "main.c").write_text(FAULTING)
    # It ends with 128 plus the signal's number, which is 34 for SIGPROT.
    (tmp_path / "wrapped.toml").write_text(
        """extends = "purecap"\nlaunch.prefix = ["sh", "-c", '"$@"; exit', "sh"]\n"""
    )
    names = f"aarch64,purecap,benchmark,{tmp_path}/wrapped.toml"
    found = probed(tmp_path, "-m", names, "-p", f"{tmp_path},residue-free")
    plain, purecap, benchmark, wrapped, *risky = found
    assert wrapped["outcome"] == "contained" and "killed by SIGPROT" in wrapped["evidence"]
    assert (plain["outcome"], purecap["outcome"]) == ("exposed", "contained")
    assert "killed by SIGPROT: outside the capability's bounds" in purecap["evidence"]
    assert benchmark["outcome"] == "not_applicable"
    assert "no claim about security" in benchmark["evidence"]
    assert [each["outcome"] for each in risky] == ["not_applicable"] * 4
    assert "--allow-crash-risk: reading another process's memory" in risky[0]["evidence"]


def test_the_trust_model_with_procstat(morello, tmp_path):
    need_root()
    options = [
        "-p",
        "memory-visibility,forged-pointer",
        "--param",
        "subject=pipe,reader=root,other-user",
    ]
    first, root, other = probed(tmp_path, "-m", "purecap-c18n", "--allow-crash-risk", *options)
    assert first["probe"] == "forged-pointer"
    assert (root["outcome"], other["outcome"]) == ("exposed", "contained")
    assert root["answers"] == {"access-granted": True, "data-visible": True}
    assert other["answers"] == {"access-granted": False, "data-visible": False}
    assert "(rw-RW)" in root["evidence"]
    assert "pipe: rw--- 2156920832 KiB the revocation bitmap" in root["regions"]


def test_an_empty_list_of_regions_contains_nothing(morello, tmp_path):
    morello.setenv("STANDIN_BROKEN", "procstat")
    options = ["-m", "native", "-p", "residue-free", "--allow-crash-risk"]
    (result,) = probed(tmp_path, *options, status=1)
    assert result["outcome"] == "error"
    assert "lists no region" in result["evidence"]

"""Counts for each request of a server, and the variables that it shares with its client."""

import platform
import socket
import subprocess

import pytest
from measure.runs import one_round, variant
from support import lacking, need

from compartbench.experiments.kinds import load_experiment
from compartbench.measure.instruments._passes import ServerPasses
from compartbench.measure.kinds import ShortLoad
from compartbench.targets.trial import Step, StepResult, Trial, TrialResult

# Each request takes a read, a write, five calls to rand and one to strlen, which is trusted.
SERVER = r"""
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int main(int argc, char **argv) {
    const char *reply = "HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\nx";
    struct sockaddr_in address = {AF_INET, htons(atoi(argv[1])), {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0), yes = 1;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 1))
        return 1;
    for (char request[999];;) {
        int end = accept(listener, 0, 0);
        while (read(end, request, sizeof request) > 0) {
            for (int call = 0; call < 5; call++)
                rand();
            write(end, reply, strlen(reply));
        }
        close(end);
    }
}
"""


def test_crossings_of_a_server_whose_calls_are_known(tmp_path):
    need("cc")
    build = ["cc", "-w", "-fno-builtin", "-x", "c", "-o", tmp_path / "server", "-"]
    subprocess.run(build, input=SERVER, text=True, check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "policy").write_text("Version 1\ncaller *\ntrust\n\trand\n")
    (tmp_path / "study.toml").write_text(
        'mechanisms = ["trampoline", "trampoline-policy", "trampoline-ungrouped"]\n'
        'settings.trampoline-policy.policy = "policy"\n'
        'optional_measure = { c18n-crossings = "", pmcstat = "" }\n'
        f'command = ["{tmp_path}/server", "{port}"]\nserve = "127.0.0.1:{port}"\n'
    )
    small = {"duration": "50ms", "warm_up": 0, "connections": 1}
    outcome = one_round(tmp_path, tmp_path / "study.toml", **small)
    cells = [cell for cell in outcome.manifest.cells if cell.counts]
    counted = {cell.mechanism: cell.counts["crossings per request"] for cell in cells}
    expected = {"trampoline": 7, "control": 7, "trampoline-policy": 2, "trampoline-ungrouped": 8}
    assert counted == pytest.approx(expected, abs=0.45)
    assert "needs FreeBSD" in outcome.skipped["--measure pmcstat"]


class Printed:
    def counted(self, cell, step):
        return [step, Step(["cat"])]

    def counts(self, result):
        return {"cycles": float(result.stdout)}


def test_a_whole_life_of_counts_leaves_out_the_start():
    def served(replies, untimed):
        texts = ("", f"{replies} {untimed}", str(9000 + 7 * (replies + untimed)))
        return TrialResult([StepResult("exit", 0, 0, 0, text, "") for text in texts], 0, 0, False)

    trial = Trial([Step(["server"]), Step(["load"])])
    load = ShortLoad(trial, 0, 1, lambda step: tuple(map(int, step.stdout.split())))
    passes = ServerPasses(Printed(), None, [load, load])
    assert passes.read([served(100, 10), served(300, 50)]) == {"cycles per request": 7}
    with pytest.raises(ValueError, match="hardly more replies"):
        passes.read([served(1, 0), served(1, 0)])


def test_a_trial_of_several_programs_says_that_it_was_not_counted(tmp_path):
    (tmp_path / "main.c").write_text(
        '#include "compartbench.h"\nint main(int c, char **v) { cb_begin(c, v); cb_prove(); }\n'
    )
    (tmp_path / "experiment.toml").write_text(
        'kind = "once"\nmetrics.wall = { unit = "ns", source = "wall" }\n'
        'roles.first.sources = ["main.c"]\nroles.second.sources = ["main.c"]\n'
    )
    outcome = one_round(tmp_path, "-m", "trampoline", "-e", tmp_path, "--measure", "c18n-crossings")
    (message,) = (each.message for each in outcome.manifest.warnings if each.code == "not-counted")
    assert "several programs" in message


def test_cryptographic_instructions_are_off_on_both_sides(tmp_path):
    need("nginx", "wrk", "openssl")
    if platform.machine() != "x86_64":
        lacking("this reads x86-64's flags")
    variables = load_experiment("nginx").variables_for({"crypto_instructions": "off"})
    assert variables == load_experiment("grpc").variables_for({"crypto_instructions": "off"})
    assert load_experiment("nginx").variables_for({}) == {}
    said = subprocess.check_output(["/usr/bin/openssl", "info", "-cpusettings"], env=variables)
    first, second = (int(word, 16) for word in said.split()[0].partition(b"=")[2].split(b":")[:2])
    aes, multiply, sha = first >> 57 & 1, first >> 33 & 1, second >> 29 & 1
    assert (aes, multiply, sha) == (0, 0, 0) and first >> 26 & 1

    has_them = 'test "$OPENSSL_armcap" = 0'
    start = f"{has_them} && exec $0 -e stderr -p $PWD -c nginx.conf"
    text = f"""[server]\ncommand = ["/bin/sh", "-c", '{start}', "{{nginx}}"]
    [client]\nload = '{has_them}; echo 1'\nread = '(?P<replies>(?P<rate>1))'"""
    experiment = variant(tmp_path, "nginx", text)
    outcome = one_round(tmp_path, "-m", "native", "-e", experiment, crypto_instructions="off")
    assert outcome.of("native").status == "ok"

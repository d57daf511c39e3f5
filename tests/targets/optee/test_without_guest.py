"""The TrustZone workloads as ordinary programs, and what is said where OP-TEE is missing."""

import pytest
from support import cli, report_json

from compartbench.results.run import open_run
from compartbench.targets.optee.target import hardware_of


def test_the_workloads_run_natively(tmp_path):
    experiments = "primes,world-switch,library-load,memory-access,storage"
    options = ("--param", "instances=1,3", "--param", "count=20000", "--quick", "--rounds", 1)
    cli("run", "-m", "native", "-e", experiments, *options, "--out", tmp_path)
    assert {c["experiment"] for c in report_json(tmp_path)["cells"]} == set(experiments.split(","))

    sieve = bytearray([0, 0]) + bytearray([1]) * 224_736
    for number in range(2, 475):
        sieve[number * number :: number] = bytes(len(sieve[number * number :: number]))
    primes = [number for number, is_prime in enumerate(sieve) if is_prime]
    assert len(primes) == 20_000
    cells = [cell for cell in open_run(tmp_path).manifest.cells if cell.experiment == "primes"]
    assert {cell.checksum for cell in cells} == {sum(primes), 3 * sum(primes)}


def test_a_machine_without_optee_is_pointed_to_the_guest(tmp_path):
    cli("run", "-m", "native,optee", "-e", "call", "--rounds", 1, "--out", tmp_path, status=1)
    assert "--target optee-qemu" in report_json(tmp_path)["skipped"][0]["reason"]


def test_the_guest_has_four_cores_unless_it_counts_instructions():
    assert hardware_of("optee-qemu").cores == 4
    assert hardware_of("optee-qemu?clock=instructions").cores == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("clock=instruction", "Did you mean 'instructions'"),
        ("cores=9", "1 to 4 cores"),
        ("cores=2&clock=instructions", "give cores=1"),
        ("core=2", "Did you mean 'cores'"),
    ],
)
def test_a_bad_option_of_the_guest_is_named(tmp_path, options, cause):
    command = ("run", "trustzone", "--target", f"optee-qemu?{options}", "--out", tmp_path)
    assert cause in cli(*command, status=2).stderr

from support import cli

from compartbench.results.run import open_run


def test_only_a_wall_between_the_two_libraries_keeps_the_key_from_chat(tmp_path):
    cli("probe", "-m", "native,library-process", "-p", "service-keys", "--out", tmp_path)
    outcomes = {(p.mechanism, p.params["by"]): p.outcome for p in open_run(tmp_path).probes()}
    assert outcomes == {
        ("native", "address"): "exposed",
        ("native", "stack"): "exposed",
        ("library-process", "address"): "contained",
        ("library-process", "stack"): "contained",
    }

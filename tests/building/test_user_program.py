from support import cli, need, report_json

BUILD = "$CC $CFLAGS -o $OUT main.c"


def test_a_program_that_each_mechanism_builds_need_not_exist(tmp_path):
    need("cc")
    (tmp_path / "main.c").write_text("int main(void) { return 0; }")
    run = ("run", "-m", "native,fortify", "--rounds", 1, "--build", f"fortify={BUILD}")
    said = cli(*run, "--out", "half", "--", "./main", cwd=tmp_path, status=2).stderr
    assert "./main: no such program" in said
    cli(*run, "--build", f"native={BUILD}", "--out", "run", "--", "./main", cwd=tmp_path)
    measured = {cell["mechanism"] for cell in report_json(tmp_path / "run")["cells"]}
    assert measured == {"native", "control", "fortify"}

import pytest
from support import cli

from compartbench.targets.optee.marking import STORAGE_SOURCE

CALLS = "mutex_lock get_dirh ree_fs_write_primitive tee_fs_htree_sync_to_storage"
FUNCTIONS = {
    "ree_fs_read": "mutex_lock",
    "ree_fs_create": f"{CALLS} tee_fs_dirfile_get_tmp ree_fs_open_primitive set_name",
    "ree_fs_write": f"{CALLS} tee_fs_dirfile_update_hash commit_dirh_writes",
}
SOURCE = "".join(
    f"static TEE_Result {name}(int x)\n{{\n\t{'(x); '.join(calls.split())}(x);\n}}\n"
    for name, calls in FUNCTIONS.items()
)


@pytest.fixture
def file(tmp_path):
    (tmp_path / STORAGE_SOURCE).parent.mkdir(parents=True)
    return tmp_path / STORAGE_SOURCE


def test_only_create_and_write_are_marked_and_only_once(tmp_path, file):
    file.write_text(SOURCE)
    for _ in range(2):
        cli("mark-optee", tmp_path)
    before, _, after = file.read_text().partition('#include "marks_core.h"\n')
    assert SOURCE.startswith(before)
    assert after.count("CB_TIMED(") == 13
    assert "CB_TIMED(CB_WRITE_LOCK, mutex_lock, x);" in after
    assert file.with_name("marks_core.h").is_file()


def test_a_source_that_cannot_be_marked_is_left_as_it_is(tmp_path, file):
    assert "Is this OP-TEE's source?" in cli("mark-optee", tmp_path, status=2).stderr
    changed = SOURCE.replace("commit_dirh_writes", "commit")
    file.write_text(changed)
    assert "does not call commit_dirh_writes" in cli("mark-optee", tmp_path, status=2).stderr
    assert file.read_text() == changed
    assert list(file.parent.iterdir()) == [file]

import pwd
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compartbench.access.calls import numbers_of
from compartbench.access.profile_file import (
    ProfileFile,
    anchored,
    own_comments,
    profile_text,
    read_profile,
)
from compartbench.access.secrets import secret_files, secret_variables
from compartbench.errors import InputError
from compartbench.learning.places import Places
from compartbench.study.options import Options

NAMES = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(NAMES, max_size=8))
def test_any_name_is_read_as_it_was_written(names):
    file = ProfileFile(command=names, read=names, environment=[], network=False)
    assert ProfileFile.model_validate(tomllib.loads(profile_text(file))) == file


def test_a_file_as_people_save_it(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    text = (
        '[Access]\r\nREAD = ["./in", "~/rc", "../up"]\r\n\r\nWrite = "out/"\r\ncalls = "Read"\r\n'
    )
    (tmp_path / "p").write_text(text, encoding="utf-8-sig", newline="")
    access = anchored(read_profile(tmp_path / "p"), "/a/b")
    assert access.read == ["/a/b/in", "/home/me/rc", "/a/up"]
    assert (access.write, access.calls, access.working_folder) == (["/a/b/out/"], ["read"], False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("reed = []", "Did you mean 'read'"),
        ('read = [""]', "a path has"),
        ("ports = [70000]", "65535"),
        ('environment = ["A=b"]', "only the name"),
        ('calls = ["a b"]', "system call"),
        (f"read = {['a'] * 5001}", "5000"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "p").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_profile(tmp_path / "p")


def test_a_mistyped_call_is_refused():
    assert numbers_of(["read", "syscall_0x1c3"], {"read": 0}) == [0, 451]
    with pytest.raises(InputError, match="Did you mean 'read'"):
        numbers_of(["reed"], {"read": 0})


def test_a_study_names_its_profile_relative_to_itself(tmp_path):
    (tmp_path / "p.toml").write_text('read = "/etc/hosts"\nports = 80')
    (tmp_path / "s.toml").write_text('command = "true"\nprofile = "p.toml"')
    access = Options(study=str(tmp_path / "s.toml")).to_study().access
    assert (access.read, access.ports) == (["/etc/hosts"], [80])


def test_a_persons_comments_are_kept(tmp_path):
    ours = profile_text(ProfileFile(read=["a#b"]))
    (tmp_path / "p").write_text(f"# it's mine\n{ours}ports = 80 # for tests\n")
    assert own_comments(tmp_path / "p") == ["# it's mine", "# ports = 80 # for tests"]


def test_secrets_are_known_by_name(tmp_path):
    (tmp_path / "deep").mkdir()
    for name in (".env", ".env.example", "deep/id_rsa", "deep/id_rsa.pub", "keyboard.txt"):
        (tmp_path / name).touch()
    assert secret_files([str(tmp_path)]) == [f"{tmp_path}/.env", f"{tmp_path}/deep/id_rsa"]
    names = ["PATH", "DEPLOY_TOKEN", "PGPASSWORD", "TOKENIZERS_PARALLELISM", "KEYBOARD"]
    assert secret_variables(names) == ["DEPLOY_TOKEN", "PGPASSWORD"]


def test_a_user_with_no_home(monkeypatch):
    monkeypatch.delenv("HOME", raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    assert Places("/usr/lib").as_written("/etc/hosts") == "/etc/hosts"
    with pytest.raises(InputError, match="~/rc: you have no home folder here"):
        anchored(ProfileFile(read=["~/rc"]), "/")

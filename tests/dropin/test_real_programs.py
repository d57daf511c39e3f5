"""Debian's own programs, unmodified, behind the walls that come with compartbench."""

import os
import re
import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest
from dropin.walls import compile_c, shell, walled
from support import lacking, need, wait_until

from compartbench.interfaces.description import shipped

PYTHON = "/usr/bin/python3"
GIT = """export GIT_AUTHOR_DATE='@1 +0000' GIT_COMMITTER_DATE='@1 +0000' HOME=$PWD
rm -rf g; git init -q g; cd g; git config user.name a; git config user.email a@example.org
for n in 1 2 3; do (cat ../text; echo $n) > text; git add text; git commit -qm $n; done
git -c pack.threads=1 gc -q; git fsck; cat .git/objects/pack/*.pack; git show HEAD~:text"""
PACKAGE = """mkdir -p p/DEBIAN; cp text p; export SOURCE_DATE_EPOCH=1
printf '%s\\n' 'Package: a' 'Version: 1' 'Architecture: all' 'Maintainer: a' 'Description: a' \\
  > p/DEBIAN/control; dpkg-deb -z1 -Z{} -b p p.deb; cat p.deb; dpkg-deb --fsys-tarfile p.deb"""
DLOPEN = """import ctypes, glob
for name in "libz.so.1", "libz.so", *glob.glob("/usr/lib/*/libz.so.1.*"):
    print(ctypes.CDLL(name).crc32(0, b"abc", 3))"""
ONE_SHOT = """from ctypes import *
zstd, text, room = CDLL("libzstd.so.1"), open("text", "rb").read(), create_string_buffer(1 << 20)
size = zstd.ZSTD_compress(room, c_size_t(1 << 20), text, c_size_t(len(text)), 3)
small = zstd.ZSTD_compress(room, c_size_t(1), text, c_size_t(len(text)), 3)
print(room[1:size], zstd.ZSTD_isError(c_long(small)), zstd.ZSTD_isError(c_long(size)))
print(list((c_int * 512).in_dll(CDLL("libbz2.so.1.0"), "BZ2_rNums")))"""


def python(code):
    return f"{PYTHON} - <<'END'\n{code}\nEND"


@pytest.fixture(scope="module")
def wall():
    with walled(shipped()) as wall:
        yield wall


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    (folder / "text").write_text("".join(f"{n * n % 7919} {n}\n" for n in range(30_000)))
    declarations = '<!DOCTYPE a [<!ELEMENT a (b|c)*><!ENTITY e "x">]>'
    (folder / "a.xml").write_text(f'{declarations}<a x="1">&e;<b/><!--c--><?p q?></a>')
    return folder


@pytest.mark.parametrize(
    ("program", "library", "script"),
    [
        ("git", "libz", GIT),
        ("pigz", "libz", "pigz -p3 -b32 -nc text | tee z; pigz -dc < z"),
        ("zstd", "libz", "zstd --format=gzip -c text | tee z; zstd -dc < z"),
        ("zstd", "liblzma", "zstd --format=xz -1 -c text | tee z; zstd -dc < z"),
        ("xz", "liblzma", "xz -T2 -0 --block-size=99999 <text >z; cat z; xz -T2 -d <z; xz -lvv z"),
        ("xz", "liblzma", "xz --x86 --delta --lzma2=preset=0 < text | tee z; xz -d < z"),
        ("bzip2", "libbz2", "(bzip2 -1 < text; echo a | bzip2) | tee z; bzip2 -d < z"),
        ("dpkg-deb", "libzstd", PACKAGE.format("zstd")),
        ("dpkg-deb", "libz", PACKAGE.format("gzip")),
        (
            "xmlwf",
            "libexpat",
            "mkdir -p o; for m in -m -r -n; do xmlwf $m -d o a.xml; cat o/*; done",
        ),
        (PYTHON, "libz", python(DLOPEN)),
        (PYTHON, "libzstd", python(ONE_SHOT)),
        (
            PYTHON,
            "liblzma",
            python("import lzma; print(lzma._encode_filter_properties({'id': 33}))"),
        ),
    ],
    ids=lambda value: re.sub(r"\W+", "-", value)[:14],
)
def test_it_gives_the_same_bytes(wall, folder, program, library, script):
    need(program)
    native, done = shell(f"set -e\n{script}", folder), wall.run(f"set -e\n{script}", folder)
    assert (native.returncode, done.returncode, done.stderr) == (0, 0, native.stderr)
    assert native.stdout and done.stdout == native.stdout
    use = wall.use(library)
    assert use.calls and Path(program).name in use.called_by
    assert not use.gaps and not use.troubles


def test_cpythons_own_tests_pass(wall, folder):
    if shell(f"{PYTHON} -c 'import test.test_zlib'", folder).returncode:
        lacking("CPython's tests are not installed (libpython3.11-testsuite)")
    # That one nests a value 500,000 deep, and a wall takes 600.
    done = wall.run(f"{PYTHON} -m test test_zlib test_pyexpat -i '*deeply_nested_content*'", folder)
    assert b"All 2 tests OK" in done.stdout, done.stdout + done.stderr
    assert wall.use("libz").calls > 1000 and wall.use("libexpat").callbacks > 100


def test_nginx_compresses_in_its_workers(wall, folder):
    need("nginx")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    paths = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(
        f"daemon off; pid pid; {'user root;' * (os.geteuid() == 0)} worker_processes 2; events {{}}"
        f"http {{ access_log off; {' '.join(f'{each}_temp_path temp;' for each in paths)}"
        f"gzip on; gzip_types *; server {{ listen 127.0.0.1:{port}; root .; }} }}"
    )
    address = f"http://127.0.0.1:{port}/text"
    request = urllib.request.Request(address, headers={"Accept-Encoding": "gzip"})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def fetch():
        try:
            with opener.open(request, timeout=60) as response:
                return response.read()
        except OSError:
            return None

    bodies = []
    for variables in ({}, wall.environment()):
        command = ["/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with subprocess.Popen(command, env=os.environ | variables) as server:
            try:
                bodies += [wait_until(fetch, server, seconds=60), fetch()]
            finally:
                server.terminate()
    wall.run(":", folder)
    assert bodies[0].startswith(b"\x1f\x8b") and len(set(bodies)) == 1
    assert wall.use("libz").called_by == ["nginx"]


def test_a_library_that_is_not_called_is_not_free(wall, folder):
    need("git")
    wall.run("git --version", folder)
    assert wall.use("libz").why_idle == "libz was loaded, but never called"
    assert wall.use("libbz2").why_idle == "libbz2 was never loaded or called"


def test_a_copy_in_the_program_is_named(wall, folder):
    need("zstd")
    wall.run("zstd -c text", folder)
    assert "a copy of it is built into /usr/bin/zstd" in wall.use("libzstd").why_idle


def test_static_and_set_id_children_are_named(wall, folder):
    (folder / "sum.c").write_text("#include <zlib.h>\nint main(void) { return inflateEnd(0) + 2; }")
    compile_c(folder, "-static", "-o", "static", "sum.c", "-lz")
    compile_c(folder, "-o", "set-id", "sum.c", "-lz")
    expected = [f"{folder}/static uses it and is statically linked"]
    if os.geteuid() == 0:
        os.chown(folder / "set-id", 65534, -1)
        (folder / "set-id").chmod(0o4755)
        expected.insert(0, f"{folder}/set-id uses it and is set-id, so the loader ignores the wall")
    wall.run("./static; ./set-id", folder)
    assert wall.use("libz").gaps == expected

"""What is installed and packaged, used from where it lands. `make check-package` does the rest."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from command_table import command_table
from harness import PROGRAMS, ROOT, Sear, need, tool
from rooflines import NEWEST

pytestmark = pytest.mark.once
BUILD = Path(os.environ.get("SEAR", ROOT / "build" / "sear")).resolve().parent


@pytest.fixture(scope="module")
def packages(shared_folder):
    need("dpkg-shlibdeps")
    return [Path(line) for line in tool(ROOT / "scripts" / "make-package", BUILD, shared_folder / "packages").splitlines()]


@pytest.fixture(scope="module")
def unpacked(packages):
    """The tarball, moved to a folder with an awkward name."""
    folder = packages[0].parent / "it's moved"
    folder.mkdir()
    tool("tar", "-xf", packages[0], "-C", folder, "--strip-components=1")
    return folder


def test_the_tarball_works_anywhere_and_through_a_link(unpacked, sear):
    (sear.folder / "bin").mkdir()
    (sear.folder / "bin" / "sear").symlink_to(unpacked / "bin" / "sear")
    linked = Sear(sear.folder / "bin" / "sear", sear.folder)
    assert linked.run("--include-dir").stdout == f"{unpacked}/include\n"
    tool("gcc", "-O2", "-g", "-finstrument-functions", f"-I{unpacked}/include", PROGRAMS / "installed.c", "-o", sear.folder / "program")
    cache = sear.program.parent / "roofs-cache"
    cache.mkdir(exist_ok=True)
    cache.chmod(0o777)
    script = shutil.copy(ROOT / "scripts" / "try-installed", sear.folder)
    done = subprocess.run([script, "./program"], capture_output=True, **sear.options(
        env={"PATH": f"{sear.folder}/bin:/usr/bin:/bin", "XDG_CACHE_HOME": str(cache)}))
    assert done.returncode == 0, done.stdout + done.stderr


def test_cc_finds_its_plugin_and_header(unpacked, sear):
    need(NEWEST)
    moved = Sear(unpacked / "bin" / "sear", sear.folder)
    assert moved.run("cc", "--print-flags").stdout.startswith(f"-fpass-plugin={unpacked}/lib/sear/")
    shutil.copy(PROGRAMS / "installed.c", sear.folder)
    assert f"{unpacked}/include/sear.h" in moved.run("cc", "-M", "installed.c").stdout.replace("\\ ", " ")


def test_a_lone_binary_says_what_it_lacks(sear):
    (sear.folder / "bin").mkdir()
    alone = Sear(shutil.copy(sear.program, sear.folder / "bin"), sear.folder)
    assert "make install" in alone.error("--include-dir")


def test_the_deb_names_every_library_that_sear_links_or_loads(packages, unpacked):
    fields = tool("dpkg-deb", "--field", packages[1], "Depends", "Recommends")
    named = set(re.findall(r"[\w.+-]+", fields))
    libraries = set(re.findall(rb"(lib[\w-]+\.so\.[\d.]+)(?=\0)", (unpacked / "bin" / "sear").read_bytes()))
    assert {b"libdw.so.1", b"libsqlite3.so.0"} <= libraries
    owners = subprocess.run(["dpkg", "--search", *(b"*/" + name for name in libraries)], capture_output=True, text=True).stdout
    # sear only looks for a trigger's name in this one, if it is there.
    for library in libraries - {b"libgcc_s.so.1"}:
        found = {line.split(":")[0] for line in owners.splitlines() if line.endswith("/" + library.decode())}
        assert found & named, library


def test_the_debs_files_are_roots_and_readable(packages):
    rows = [line.split(None, 5) for line in tool("dpkg-deb", "--contents", packages[1]).splitlines()]
    modes = ["drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--"]
    assert {(row[0], row[1]) for row in rows} - {("lrwxrwxrwx", "root/root")} == {(mode, "root/root") for mode in modes}
    assert {"./usr/share/man/man1/sear.1.gz", "./usr/share/zsh/vendor-completions/_sear"} <= {row[5] for row in rows}


def test_the_manual_page_has_every_command_and_flag(unpacked, sear):
    need("man")
    done = subprocess.run(["man", "--warnings", "-l", unpacked / "share/man/man1/sear.1"], capture_output=True,
                          encoding="utf-8", env={"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "MANWIDTH": "100"})
    assert (done.returncode, done.stderr) == (0, "")
    sections = dict(re.findall(r"^   sear (\w+)\n(.*?)(?=^ {0,3}\S)", done.stdout, re.M | re.S))
    for name, command in command_table(sear.program).items():
        assert {flag.name for flag in command.flags} - {"--help"} <= set(re.findall(r"--[\w-]+", sections[name]))
        for example in re.findall(r"^  (sear .*)", command.text.split("\nFlags:")[0], re.M):
            assert example in sections[name]


def test_install_and_uninstall_with_a_prefix_and_a_stage(tmp_path):
    """The Makefile's own rules, with this build in the place of build/."""
    (tmp_path / "build").symlink_to(BUILD)

    def make(*words):
        subprocess.run(["make", "-f", ROOT / "Makefile", "-o", "build", *words], cwd=tmp_path, check=True, umask=0o077,
                       env={"PATH": os.environ["PATH"], "HOME": tmp_path / "home"})

    for words, prefix in [(["DESTDIR=a stage", "PREFIX=/opt/it's"], "a stage/opt/it's"), (["PREFIX=~/.local"], "home/.local")]:
        make("install", *words)
        installed = tmp_path / prefix
        assert tool(installed / "bin" / "sear", "--include-dir") == f"{installed}/include\n"
        assert all(path.stat().st_mode & 0o004 for path in installed.rglob("*"))
        (installed / "bin" / "other").touch()
        make("uninstall", *words)
        assert [path.name for path in installed.rglob("*") if path.is_file()] == ["other"]


def test_the_commit_inside_and_outside_git(tmp_path, unpacked):
    def commit_of(source):
        tool("cmake", f"-DSOURCE={source}", f"-DBINARY={tmp_path}", "-P", ROOT / "cmake" / "commit.cmake")
        return (tmp_path / "commit.txt").read_text().strip()

    def git(*words):
        return tool("git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.invalid", *words)

    checkout = tmp_path / "checkout"
    for folder in [checkout, checkout / "copied"]:
        (folder / "cmake").mkdir(parents=True)
        shutil.copy(ROOT / ".gitattributes", folder)
        (folder / "cmake" / "commit.txt").write_text("$Format:%H$\n")
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    head = git("rev-parse", "HEAD")[:12]
    assert commit_of(checkout) == head
    assert commit_of(checkout / "copied") == "unknown"
    git("archive", "--prefix=archived/", "-o", tmp_path / "archive.tar", "HEAD")
    tool("tar", "-xf", tmp_path / "archive.tar", "-C", tmp_path)
    assert commit_of(tmp_path / "archived") == head
    (checkout / ".gitattributes").write_text("")
    assert commit_of(checkout) == head + "-modified"
    assert f"commit {commit_of(unpacked / 'share/sear/source')}," in tool(unpacked / "bin" / "sear", "--version")

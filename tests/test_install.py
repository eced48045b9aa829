"""What is installed and packaged, used from where it lands. `make check-package` does the rest."""

import os
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from command_table import command_table
from harness import PATIENCE, PROGRAMS, ROOT, Sear, need, tool
from manual import fenced
from rooflines import NEWEST

pytestmark = pytest.mark.once
BUILD = Path(os.environ.get("SEAR", ROOT / "build" / "sear")).resolve().parent


@pytest.fixture(scope="module")
def packages(shared_folder):
    need("micromamba")
    build = ROOT / "build" / "checked-portable"
    assert build.exists(), "run: make checked-portable"
    return [Path(line) for line in tool(ROOT / "scripts" / "make-package", build, shared_folder / "packages").splitlines()]


@pytest.fixture(scope="module")
def installed(shared_folder):
    """What `make install` makes of the build under test."""
    tool("cmake", "--install", BUILD, "--strip", "--prefix", shared_folder / "installed")
    return shared_folder / "installed"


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
    script = shutil.copy(ROOT / "scripts" / "try-installed", sear.folder)
    done = subprocess.run([script, "./program"], capture_output=True, **sear.options(
        env={"PATH": f"{sear.folder}/bin:/usr/bin:/bin", "XDG_CACHE_HOME": str(sear.folder / "cache")}))
    assert done.returncode == 0, done.stdout + done.stderr


def test_cc_finds_its_plugin_and_header(unpacked, sear):
    need(NEWEST)
    moved = Sear(unpacked / "bin" / "sear", sear.folder)
    assert moved.run("cc", "--print-flags").stdout.startswith(f"-fpass-plugin={unpacked}/lib/sear/")
    shutil.copy(PROGRAMS / "installed.c", sear.folder)
    assert f"{unpacked}/include/sear.h" in moved.run("cc", "-M", "installed.c").stdout.replace("\\ ", " ")


def test_the_packages_newer_libdw_reads_split_dwarf(unpacked, sear):
    tool("gcc", "-O2", "-g", "-gsplit-dwarf", PROGRAMS / "inlined.c", "-o", sear.folder / "program")
    packaged = Sear(unpacked / "bin" / "sear", sear.folder)
    packaged.run("record", "./program")
    assert {"inner", "middle", "outer"} <= set(packaged.report().names())


def test_a_lone_binary_says_what_it_lacks(sear):
    (sear.folder / "bin").mkdir()
    alone = Sear(shutil.copy(sear.program, sear.folder / "bin"), sear.folder)
    assert "make install" in alone.error("--include-dir")


def test_the_package_carries_every_library_that_sear_links_or_loads(unpacked):
    named = {name.decode() for name in re.findall(rb"(lib[\w-]+\.so\.[\d.]+)(?=\0)", (unpacked / "bin" / "sear").read_bytes())}
    assert {"libdw.so.1", "libsqlite3.so.0"} <= named
    of_glibc = {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1"}
    # The system's own knows its certificates and proxies.
    assert named - of_glibc - {path.name for path in (unpacked / "lib/sear/bundled").iterdir()} == {"libdebuginfod.so.1"}


def test_every_library_has_its_licence(unpacked):
    licences = unpacked / "share/doc/sear/licences"
    index = dict(line.split(": ", 1) for line in (licences / "INDEX").read_text().splitlines())
    for library in (unpacked / "lib/sear/bundled").iterdir():
        # SQLite is in the public domain.
        assert index[library.name].endswith("blessing") or any((licences / index[library.name].split()[0]).iterdir())


def test_what_runs_inside_the_program_has_no_search_path_and_needs_only_glibc(unpacked):
    for name in ["sampler", "tracer", "heap-tracer"]:
        dynamic = tool("readelf", "--dynamic", unpacked / f"lib/sear/libsear-{name}.so")
        assert "PATH)" not in dynamic
        assert set(re.findall(r"NEEDED.*\[(.*)\]", dynamic)) <= {"libc.so.6", "libdl.so.2", "libpthread.so.0"}


def search_paths(file):
    with open(file, "rb") as stream:
        dynamic = tool("readelf", "--dynamic", file) if stream.read(4) == b"\x7fELF" else ""
    return [folder for path in re.findall(r"PATH\).*\[(.*)\]", dynamic) for folder in path.split(":")]


def test_only_sear_has_a_search_path_and_it_is_its_own_folder(unpacked):
    """An empty entry would be the current folder, and an absolute one a folder of the machine that built it."""
    build = ROOT / "build" / "checked-portable"
    for files in [[unpacked / "bin/sear", *(unpacked / "lib").rglob("*")], [*build.glob("*sear*"), *build.glob("preload/*")]]:
        paths = {file.name: search_paths(file) for file in files if file.is_file()}
        assert all(folder.startswith("$ORIGIN") for folders in paths.values() for folder in folders), paths
        assert {name for name in paths if "sear" in name and paths[name]} - {"libsear-demangler.so"} == {"sear"}


@pytest.mark.parametrize("flags, fault", [([], "needs GLIBC_2.30"), (["-nostdlib"], "undefined symbol: gettid"),
                                          (["-Wl,--no-as-needed", "-lz"], "libz.so.1 => not found")])
def test_a_file_that_needs_more_than_the_old_glibc_is_refused(tmp_path, flags, fault):
    need("micromamba")
    (tmp_path / "new.c").write_text("int gettid(void); int id(void) { return gettid(); }")
    tool("gcc", "-shared", "-fPIC", tmp_path / "new.c", *flags, "-o", tmp_path / "libnew.so")
    sysroot = tool(ROOT / "scripts" / "fetch-portable").splitlines()[-1]
    done = subprocess.run([ROOT / "scripts" / "check-glibc", sysroot, tmp_path], capture_output=True, text=True)
    assert done.returncode == 1 and f"libnew.so: {fault}" in done.stderr


def test_the_packages_show_knows_the_users_own_terminal(unpacked, sear):
    """Its description clears the screen with a word that no other has."""
    (sear.folder / "own.src").write_text("own|a terminal,\n\tclear=WIPED, use=vt100,\n")
    tool("tic", "-o", sear.folder / ".terminfo", sear.folder / "own.src")
    shutil.copy(ROOT / "tests" / "fixtures" / "sample-v1.sear", sear.folder)
    done = subprocess.run(["script", "-qec", "exec bin/sear show $HOME/sample-v1.sear", "/dev/null"], input="q", capture_output=True,
                          timeout=PATIENCE, **sear.options(cwd=unpacked, env={"TERM": "own", "HOME": str(sear.folder), "SHELL": "/bin/sh"}))
    assert done.returncode == 0 and "WIPED" in done.stdout, done.stdout


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the job names an x86-64 CPU")
def test_the_manuals_ci_job_runs_as_written(packages, sear):
    need("curl")
    repository = sear.folder / "repository"
    repository.mkdir()

    def commit(rounds):
        (repository / "Makefile").write_text("bench: FORCE\n\tgcc bench.c -o bench\nFORCE:\n")
        (repository / "bench.c").write_text(f"int main(void) {{ for (volatile int i = 0; i < {rounds}; i++); }}")
        for words in [["init"], ["add", "Makefile", "bench.c"], ["commit", "-m", "Change"], ["rev-parse", "HEAD"]]:
            said = tool("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.invalid", *words)
        return said.strip()

    def run_job(base, head):
        values = {"vars.SEAR_URL": packages[0].as_uri(), "github.event.pull_request.base.sha": base, "github.sha": head}
        job = re.sub(r"\$\{\{ (\S+) \}\}", lambda found: values[found[1]], fenced("diff.md", "yaml")[0])
        temp = Path(tempfile.mkdtemp(dir=sear.folder))
        (temp / "path").touch()
        for step in re.findall(r"- run: \|\n((?: {8}.*\n)+)", job):
            env = {"PATH": ":".join([*(temp / "path").read_text().splitlines(), "/usr/bin:/bin"]), "HOME": temp,
                   "RUNNER_TEMP": temp, "GITHUB_PATH": temp / "path", "GITHUB_STEP_SUMMARY": temp / "summary"}
            done = subprocess.run(["bash", "-ec", step], cwd=repository, env=env, capture_output=True, text=True, timeout=PATIENCE)
        assert (temp / "summary").exists() and "main" in (temp / "summary").read_text(), done.stderr
        return done.returncode

    quick, slow = commit(100_000), commit(200_000)
    assert (run_job(quick, slow), run_job(slow, quick)) == (1, 0)


def test_the_image_gets_the_packages_own_files(unpacked, sear):
    """A stand-in for podman keeps what it is to build."""
    (sear.folder / "podman").write_text('#!/bin/sh\nfor word; do file=$flag flag=$word; done\ncp "$file" used; cp -RP "$word" context\n')
    (sear.folder / "podman").chmod(0o755)
    Sear(unpacked / "bin" / "sear", sear.folder).run("image", env={"SEAR_CONTAINER_TOOL": "./podman"})
    assert (sear.folder / "used").read_text() == (ROOT / "packaging" / "Containerfile.package").read_text()
    Sear(sear.folder / "context/bin/sear", sear.folder).run("stat", "true")
    assert (sear.folder / "context/share/sear/source/scripts/install-packages").exists()


def test_the_deb_needs_only_glibc_and_has_the_changelog(packages, tmp_path):
    assert tool("dpkg-deb", "--field", packages[1], "Depends").removesuffix(", valgrind\n").strip() == "libc6 (>= 2.28)"
    tool("dpkg-deb", "--extract", packages[1], tmp_path)
    done = subprocess.run(["dpkg-parsechangelog", "-l", tmp_path / "usr/share/doc/sear/changelog.gz"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert f"Version: {tool('dpkg-deb', '--field', packages[1], 'Version')}" in done.stdout
    newest = (ROOT / "CHANGELOG.md").read_text().split("\n## ")[1]
    assert done.stdout.count("\n   * ") == newest.count("\n- ") > 0


def test_cmake_names_all_that_is_missing_or_too_old(tmp_path):
    (tmp_path / "jansson.pc").write_text("Name: jansson\nDescription: old\nVersion: 2.7\n")
    (tmp_path / "microhttpd.h").write_text("#define MHD_VERSION 0x00096600\n")
    done = subprocess.run(["cmake", "-S", ROOT, "-B", tmp_path / "build", f"-DHTTP_HEADERS={tmp_path}"], capture_output=True,
                          text=True, env={**os.environ, "PKG_CONFIG_PATH": str(tmp_path)})
    assert done.returncode == 1
    assert re.findall(r"(\S+) [\d.]+ or later: install (\S+) \(Debian\)", done.stderr) == [
        ("jansson", "libjansson-dev"), ("libmicrohttpd", "libmicrohttpd-dev")]


def test_the_debs_files_are_roots_and_readable(packages):
    rows = [line.split(None, 5) for line in tool("dpkg-deb", "--contents", packages[1]).splitlines()]
    modes = ["drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--"]
    assert {(row[0], row[1]) for row in rows} - {("lrwxrwxrwx", "root/root")} == {(mode, "root/root") for mode in modes}
    assert {"./usr/share/man/man1/sear.1.gz", "./usr/share/zsh/vendor-completions/_sear"} <= {row[5] for row in rows}


def test_the_manual_page_has_every_command_and_flag(installed, sear):
    need("man")
    done = subprocess.run(["man", "--warnings", "-l", installed / "share/man/man1/sear.1"], capture_output=True,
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


def test_the_commit_inside_and_outside_git(tmp_path, installed):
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
    assert f"commit {commit_of(installed / 'share/sear/source')}," in tool(installed / "bin" / "sear", "--version")

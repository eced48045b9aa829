"""Runs the commands of the manual, page by page, and checks what the pages name."""

import os
import platform
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading

import pytest
from harness import PROGRAMS, ROOT, conda_tool, need, tool
from manual import PAGES, anchors, commands, examples, fenced, links, prose, sear_calls, spans
from traced import XRAY

pytestmark = pytest.mark.once

SESSIONS = {page: commands(page) for page in PAGES}
ON_PAGES = {line for lines in SESSIONS.values() for line in lines}
SESSIONS |= {name: lines for name, lines in examples().items() if not ON_PAGES.issuperset(lines)}
CANNOT_RUN = {
    r"^(sudo )?make(?! CC=)|pytest": "it builds, installs or tests sear itself",
    r"^sudo sear": "it needs root, and samples processes that are not the test's",
    r"^sear image|--container|^sear-container": "it fetches an image; test_containers.py makes one of local files",
    r"--topdown": "it needs a CPU with slot events",
    r"-p 4321": "that process is not the test's",
    r"sear (lake|cargo).*(1000000|Slow|parsing|input\.txt)": "it takes a project of the reader's, or many seconds",
    r"completions (zsh|fish)|\| man ": "it is for another shell, or for a pager",
}
if platform.machine() != "x86_64":
    CANNOT_RUN[r"sear (count|roofline)|sear \w+ .*(head|roofline|results)"] = "it needs the translator"
TOOLS = {"clang-19|sear cc": "clang-19", "^perf ": "perf", "callgrind": "valgrind", "node ": "node", "npm ": "npm",
         "sear cargo": "cargo"}

TWO_RUNS = "sear record -o old.sear ./app && sear record -o new.sear ./app && cp new.sear profile.sear"
PERF_DATA = "perf record -q -g -e cpu-clock:u --user-callchains ./app"
TWO_TAGS = "sear count --tag base ./app && sear count ./app"
BOARD = f"{PERF_DATA} && sear record -o board.sear ./app && sear export -o cpu.pprof && mkdir rootfs symbols"
ADDON = f"echo 'namespace addon {{ void f() {{}} }}' | clang -xc++ -shared {' '.join(XRAY)} - -o libaddon.so"
# What a page or an example expects its reader to have.
BEFORE = {
    **{f"{name} --help": "sear count ./app" for name in ["report", "show", "query", "list"]},
    **{f"{name} --help": "sear trace --allocs ./app" for name in ["memory", "open", "export", "convert"]},
    "annotate --help": "mkdir -p src/app && sear count ./app",
    "demangle --help": "cp app program",
    "diff --help": f"{TWO_RUNS} && {TWO_TAGS}",
    "filter --help": ADDON,
    "import --help": BOARD,
    "merge --help": f"{TWO_RUNS} && mkdir runs && mv *.sear runs",
    "total --help": TWO_TAGS,
    "diff.md": f"{TWO_RUNS} && {TWO_TAGS}",
    "exports.md": "sear record ./app",
    "fleets.md": TWO_RUNS,
    "importing.md": BOARD,
    "reports.md": "sear record ./app",
    "switching.md": PERF_DATA,
    "tracing.md": ADDON,
    "views.md": TWO_RUNS,
}
FILES = {
    "Makefile": "built: app.c\n\t$(CC) -O2 -g app.c -o built\n",
    "crate/Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
    "crate/src/main.rs": 'fn main() { println!("hello"); }\n',
    "crate/src/lib.rs": "mod parser { mod tests { #[test] fn parses() {} } }\n",
    "package.json": '{"scripts": {"test": "./app"}}\n',
    "app.js": "let sum = 0; for (let i = 0; i < 1e7; i++) sum += i;\n",
}


def obstacle(line):
    return next((reason for pattern, reason in CANNOT_RUN.items() if re.search(pattern, line)), None)


def check_flags(sear, line):
    """With --help in front, sear parses the rest and runs nothing."""
    for words in sear_calls(line):
        if words and words[0] != "COMMAND" and not words[0].startswith("-"):
            sear.run(words[0], "--help", *([] if words[0] == "cc" else words[1:]))


def run_line(line, options):
    """A command that serves gets the Ctrl+C that it asks for. Returns the status and the messages."""
    with subprocess.Popen(["bash", "-o", "pipefail", "-c", line], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, start_new_session=True, **options) as shell:
        watchdog = threading.Timer(600, os.killpg, [shell.pid, signal.SIGKILL])
        watchdog.daemon = True
        watchdog.start()
        messages = ""
        for message in shell.stderr:
            messages += message
            if "Press Ctrl+C to stop" in message:
                os.killpg(shell.pid, signal.SIGINT)
        watchdog.cancel()
    return shell.returncode, messages


@pytest.fixture
def desk(sear, build, shared_folder):
    """Options that run a command among the programs and files that the manual speaks of."""
    for name in ["app", "server", "solver", "compiler", "bench"]:
        shutil.copy(build("manual.c", "-g", *XRAY, compiler="clang"), sear.folder / name)
    for name in ["app.c", "solver.c"]:
        shutil.copy(PROGRAMS / "manual.c", sear.folder / name)
    for file in (ROOT / "examples" / "mergesort").glob("[!.]*.*"):
        shutil.copy(file, sear.folder)
    (sear.folder / "crate" / "src").mkdir(parents=True)
    for name, text in FILES.items():
        (sear.folder / name).write_text(text)
    for path in sear.folder.iterdir():
        path.chmod(0o777)
    cache = shared_folder / "roofs-cache"
    cache.mkdir(exist_ok=True)
    cache.chmod(0o777)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, **sear.options()) as running:
        yield sear.options(env={
            "PATH": f"{shared_folder}:/usr/bin:/bin", "HOME": str(sear.folder), "XDG_CACHE_HOME": str(cache),
            "PID": str(running.pid), "SERVE_PORT": "0", "GITHUB_STEP_SUMMARY": "summary.md", "MAKEFLAGS": "",
            "npm_config_update_notifier": "false", "npm_config_offline": "true"})


@pytest.mark.parametrize("page", [page for page, lines in SESSIONS.items() if not all(map(obstacle, lines))])
def test_the_commands_of_a_page_run(sear, desk, page):
    lines = [BEFORE.get(page, "true"), *(line for line in SESSIONS[page] if not obstacle(line))]
    for pattern, name in TOOLS.items():
        if any(re.search(pattern, line) for line in lines):
            need(name)
    if any(line.startswith("sear lake") for line in lines):
        desk["env"]["PATH"] += f":{conda_tool('lean4=4.33')}/bin"
    # Rust's toolchain may lie in the user's own home.
    for_cargo = sear.options(as_root=True, cwd=sear.folder / "crate",
                             env={"PATH": f"{sear.program.parent}:{os.environ['PATH']}", "SERVE_PORT": "0"})
    for line in lines:
        status, messages = run_line(line, for_cargo if line.startswith("sear cargo") else desk)
        may_be_one = "--fail-above" in line or "| grep" in line
        assert status == 0 or (status == 1 and may_be_one), f"{line}\n{messages}"


@pytest.mark.parametrize("line", sorted({line for lines in SESSIONS.values() for line in lines if obstacle(line)}))
def test_a_command_that_cannot_run_here_has_true_flags(sear, line):
    check_flags(sear, line.replace("sear-container ", "sear ").replace("sear run", "true"))
    words = shlex.split(line.removeprefix("sudo "))
    makefile = (ROOT / "Makefile").read_text()
    for word in words[1:] if words[0] == "make" else []:
        name, is_variable, value = word.partition("=")
        assert f"$({name})" in makefile if is_variable else f"\n{name}:" in makefile
        if name == "BENCH":
            subprocess.run([sys.executable, "-B", "-c", "import run; run.parse_options()", *value.split()],
                           cwd=ROOT / "bench", check=True)
    pytest.skip(obstacle(line))


def test_the_check_of_flags_can_fail(sear):
    for line in ["sear report --no-such-flag", "true && sudo A=1 sear reprot", "echo $(sear total a b)"]:
        with pytest.raises(AssertionError):
            check_flags(sear, line)


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_and_flags_in_the_text_exist(sear, page):
    text = prose(page)
    if page == "switching.md":
        text = re.sub(r"^\|.*? \| ", "", text, flags=re.MULTILINE)
    for line in {span for span in spans(text) if span.startswith("sear ")}:
        check_flags(sear, line)
    known = set(re.findall(r"--[\w-]+", PAGES["commands.md"].read_text()))
    assert {re.split("[ =]", span)[0] for span in spans(text) if re.match(r"--\w", span)} <= known


def test_the_command_reference_is_current(sear, tmp_path):
    copy = shutil.copy(PAGES["commands.md"], tmp_path / "commands.md")
    tool(sys.executable, ROOT / "scripts" / "make_reference.py", sear.program, copy)
    assert copy.read_text() == PAGES["commands.md"].read_text(), "run: make && python3 scripts/make_reference.py"


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    assert [(path, anchor) for path, anchor in links(page) if not path.exists() or anchor and anchor not in anchors(path)] == []


def test_the_readme_lists_every_page():
    assert set(PAGES.values()) - {path for path, _ in links("README.md")} == {PAGES["README.md"]}


@pytest.mark.parametrize("page", ["architecture.md", "benchmarks.md", "CONTRIBUTING.md"])
def test_the_source_files_that_a_page_names_exist(page):
    made_up = {"src/cli/commands/kind.c", "src/export/hot.c"}
    names = {span for span in spans(prose(page)) if re.fullmatch(r"[\w/*-]+(\.(c|h|S|cpp|py|cmake)|/)", span)}
    folders = ["src", "runtime", "plugin", "include", "tests"]
    files = [path for folder in folders for path in (ROOT / folder).rglob("*.*") if "node_modules" not in path.parts]
    assert [name for name in names - made_up
            if not any(ROOT.glob(name)) and not any(path.match(name) for path in files)] == []


def test_the_code_for_contributors_compiles(tmp_path):
    # test_count_tools.py builds the tool for the translator.
    blocks = [block for block in fenced("CONTRIBUTING.md", "c") if "struct tool " not in block]
    assert blocks
    for block in blocks:
        (tmp_path / "example.c").write_text(block)
        tool("gcc", "-fsyntax-only", "-Wall", "-Werror", "-D_GNU_SOURCE", f"-I{ROOT / 'src'}", tmp_path / "example.c")

"""Runs the commands of the manual, page by page, and checks their output and what the pages name."""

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
import transcripts
from harness import PROGRAMS, ROOT, conda_tool, need, tool
from manual import PAGES, anchors, examples, fenced, links, prose, sear_calls, spans, steps
from traced import XRAY

pytestmark = pytest.mark.once

SESSIONS = {page: steps(page) for page in PAGES}
ON_PAGES = {step.line for session in SESSIONS.values() for step in session}
SESSIONS |= {name: session for name, session in examples().items() if any(step.line not in ON_PAGES for step in session)}
# `make manual` sets this, to write the output into the pages.
RENEWS = bool(os.environ.get("SEAR_RENEW_MANUAL"))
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
    CANNOT_RUN[r"sear (count|roofline)|sear \w+ .*(base|head|roofline|results)"] = "it needs the translator"
TOOLS = {"clang-19|sear cc": "clang-19", "^perf ": "perf", "callgrind": "valgrind", "node ": "node", "npm ": "npm",
         "sear cargo": "cargo"}

WORDCOUNT = "cc -O2 -g wordcount.c -o wordcount && seq 50000 > words.txt"
TWO_RUNS = "sear record -o old.sear ./app && sear record -o new.sear ./app && cp new.sear profile.sear"
PERF_DATA = "perf record -q -o perf.data -g -e cpu-clock:u --user-callchains ./app"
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
    """A command that serves gets the Ctrl+C that it asks for. Returns the status and all that it printed."""
    with subprocess.Popen(["bash", "-o", "pipefail", "-c", line], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, start_new_session=True, **options) as shell:
        watchdog = threading.Timer(600, os.killpg, [shell.pid, signal.SIGKILL])
        watchdog.daemon = True
        watchdog.start()
        output = ""
        for printed in shell.stdout:
            output += printed
            if "Press Ctrl+C to stop" in printed:
                os.killpg(shell.pid, signal.SIGINT)
        watchdog.cancel()
    return shell.returncode, output


@pytest.fixture
def desk(sear, build, shared_folder):
    """Options that run a command among the programs and files that the manual speaks of."""
    for name in ["app", "server", "solver", "compiler", "bench"]:
        shutil.copy(build("manual.c", "-g", *XRAY, compiler="clang"), sear.folder / name)
    for name in ["app.c", "solver.c"]:
        shutil.copy(PROGRAMS / "manual.c", sear.folder / name)
    for file in [*ROOT.glob("examples/*.c"), *ROOT.glob("examples/mergesort/[!.]*.*")]:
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
            "COLUMNS": transcripts.COLUMNS, "npm_config_update_notifier": "false", "npm_config_offline": "true"})


@pytest.mark.parametrize("page", [page for page, session in SESSIONS.items()
                                  if not all(obstacle(step.line) for step in session)])
def test_the_commands_of_a_page_run(sear, desk, tmp_path, page):
    # What a view finds in a live run is left to chance, so the next test has those. The tutorial's must hold in any run.
    session = [step for step in SESSIONS[page] if not obstacle(step.line) and (not step.is_view or page == "tutorial.md")]
    keeps_runs = (RENEWS and page in PAGES and any(step.measures or step.depends_on_machine for step in session)
                  and not transcripts.folder_of(page).exists())
    if RENEWS and not keeps_runs:
        pytest.skip("it needs no new recordings")
    session.insert(0, transcripts.Step(BEFORE.get(page, "true")))
    if page != "tutorial.md" and any("./wordcount" in step.line for step in session):
        session.insert(0, transcripts.Step(WORDCOUNT))
    lines = [step.line for step in session]
    for pattern, name in TOOLS.items():
        if any(re.search(pattern, line) for line in lines):
            need(name)
    if any(line.startswith("sear lake") for line in lines):
        desk["env"]["PATH"] += f":{conda_tool('lean4=4.33')}/bin"
    # Rust's toolchain may lie in the user's own home.
    for_cargo = sear.options(as_root=True, cwd=sear.folder / "crate",
                             env={"PATH": f"{sear.program.parent}:{os.environ['PATH']}", "SERVE_PORT": "0"})
    for step in session:
        line = step.line
        before = transcripts.recordings_in(sear.folder)
        status, output = run_line(line, for_cargo if line.startswith("sear cargo") else desk)
        # The tutorial's limit is its proof, so it must pass.
        may_be_one = page != "tutorial.md" and ("--fail-above" in line or "| grep" in line)
        assert status == 0 or (status == 1 and may_be_one), f"{line}\n{output}"
        output = output.replace(str(sear.folder), transcripts.FOLDER)
        if keeps_runs:
            transcripts.take_figures(step, output)
        assert transcripts.missing_lines(step, output) == [], f"{line}\n{output}"
        if keeps_runs and step.measures:
            written = [path for path, _ in transcripts.recordings_in(sear.folder).items() - before.items()]
            for copy in transcripts.copy_recordings(written, sear.folder, tmp_path / transcripts.run_number(session, step)):
                transcripts.make_anonymous(copy, sear.folder, platform.node())
    if keeps_runs:
        if any(tmp_path.iterdir()):
            shutil.copytree(tmp_path, transcripts.folder_of(page))
        transcripts.rewrite(PAGES[page], SESSIONS[page])


@pytest.mark.parametrize("page", [page for page in PAGES if any(step.is_view for step in SESSIONS[page])])
def test_a_page_shows_what_its_views_print(sear, page):
    options = sear.options(env={"PATH": f"{sear.program.parent}:/usr/bin:/bin", "COLUMNS": transcripts.COLUMNS})
    session = SESSIONS[page]
    for number, step in enumerate(session):
        if step.measures:
            folder = transcripts.folder_of(page) / transcripts.run_number(session, step)
            # A view reads the newest recording, and the clock may not have moved since the last copy.
            for copy in transcripts.copy_recordings(transcripts.recordings_in(folder), folder, sear.folder):
                os.utime(copy, (number, number))
        elif step.is_view:
            status, output = run_line(step.line, options)
            assert status == 0 or (status == 1 and "--fail-above" in step.line), f"{step.line}\n{output}"
            printed = transcripts.excerpt(output, step.shown)
            assert RENEWS or printed == step.shown, f"{step.line}\nIf the new output is right, run: make manual"
            step.shown = printed
    if RENEWS:
        transcripts.rewrite(PAGES[page], session)


def test_the_recordings_of_the_manual_name_no_machine():
    for path in transcripts.recordings_in(transcripts.RECORDINGS):
        strings = [text for tag, payload in transcripts.chunks_of(path) if tag == "STRS"
                   for text in transcripts.strings_of(payload)]
        assert transcripts.HOST.encode() in strings and not any(b"sear-test-" in text for text in strings), path


def test_the_checks_of_output_can_fail():
    count, annotate = transcripts.steps_of("$ sear count ./app\n...\ntotal Ir = 12\n$ sear annotate f\nFunction f\n")
    assert transcripts.missing_lines(count, "Note\ntotal Ir = 3,456\n") == []
    assert transcripts.missing_lines(count, "total = 12\n") == ["total Ir = 12"]
    assert transcripts.missing_lines(annotate, "Name f\n") == ["Function f"]
    listing = "93.4% 279  30  while (list)  │  50 1290 test rdi, rdi"
    annotate.shown = [listing]
    assert transcripts.missing_lines(annotate, listing.replace("1290 test", "12a0 cmp")) == []
    assert transcripts.missing_lines(annotate, listing.replace("30", "31")) == [listing]
    doctor, roofs = transcripts.steps_of("$ sear doctor\nyes  Tracing  trace has its runtime\n$ sear roofs\nL2 (1 MiB)  7.0*  9.1  GB/s\n")
    assert transcripts.missing_lines(doctor, "NO   Tracing  no runtime\n") == []
    assert transcripts.missing_lines(doctor, "yes  Traces  trace has its runtime\n") == doctor.shown
    doctor.shown = ["yes  Tracing  sear never says this"]
    assert transcripts.missing_lines(doctor, "NO   Tracing  no runtime\n") == doctor.shown
    assert transcripts.missing_lines(roofs, "L1 (32 KiB)  300.5  GB/s\n") == []
    assert transcripts.missing_lines(roofs, "L1 (32 KiB)  300.5  GiB/s\n") == roofs.shown
    assert transcripts.excerpt("head\n\na\nb\nc\n", ["...", "x", "..."]) == ["...", "a", "..."]
    assert transcripts.excerpt("head\n\na\nb\n", ["...", "a"]) == ["...", "a", "b"]


@pytest.mark.parametrize("line", sorted({step.line for session in SESSIONS.values() for step in session
                                         if obstacle(step.line)}))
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
    assert copy.read_text() == PAGES["commands.md"].read_text(), "run: make manual"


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

"""The Tab key, in the real shells, with the scripts where each shell looks for them."""

import os
import pty
import select
import subprocess

import pytest
from command_table import command_table
from harness import need, wait_until

pytestmark = pytest.mark.once

# Ctrl+T appends the line to a file and clears it.
SHELLS = {
    "bash": ("bash-completion/completions/sear", """
        . /usr/share/bash-completion/bash_completion
        bind -x '"\\C-t": echo "$READLINE_LINE" >>"$HOME/lines"; READLINE_LINE='
        PS1=ready"""),
    "zsh": ("zsh/site-functions/_sear", """
        fpath=(~/share/zsh/site-functions $fpath); autoload compinit; compinit -u -D
        note() { print -r -- "$BUFFER" >>~/lines; BUFFER= }; zle -N note; bindkey -e '^T' note
        unsetopt automenu; PS1=ready"""),
    "fish": ("fish/vendor_completions.d/sear.fish", """
        function note; commandline >>~/lines; commandline ''; end; bind \\ct note
        function fish_prompt; echo ready; end"""),
}

# What is typed before Tab, and what Tab adds.
CASES = [
    ("sear roofl", "ine"), ("sear --vers", "ion"), ("sear help annot", "ate"), ("sear report --min-s", "hare"),
    ("sear report --by li", "ne"), ("sear report --by=li", "ne"), ("sear export -f spe", "edscope"),
    ("sear memory --by st", "ack"), ("sear count --engine cal", "lgrind"), ("sear annotate --sort ad", "dress"),
    ("sear list ta", "gs"), ("sear completions fi", "sh"), ("sear report prof", "ile.sear"), ("sear diff bas", "eline"),
    ("sear diff baseline --top 3 prof", "ile.sear"), ("sear report two", "\\ words.sear"),
    ("sear export -o prof", "ile.sear"), ("sear record --debug-dir de", "bugging/"), ("sear report --top prof", ""),
    ("sear doctor prof", ""), ("sear record -r 1k own-pro", "gram"), ("sear record -- own-pro", "gram"),
    ("sear record --label a=b --off-c", "pu"), ("sear stat own-program prof", "ile.sear"),
    ("sear record own-program --off-c", ""), ("sear count -- sear repo", "rt"),
]


@pytest.fixture(params=SHELLS)
def complete(request, sear):
    shell, home = request.param, sear.folder
    need(shell)
    place, startup = SHELLS[shell]
    script = home / "share" / place
    script.parent.mkdir(parents=True)
    script.write_text(sear.run("completions", shell).stdout)
    for folder in ["work/.sear", "work/debugging", "bin", ".local/share/fish/generated_completions"]:
        (home / folder).mkdir(parents=True)
    for name in ["work/profile.sear", "work/two words.sear", "work/.sear/baseline.sear", "work/debris", "bin/own-program", "lines"]:
        (home / name).touch(0o755)
    (home / "bin" / "sear").symlink_to(sear.program)
    (home / ".zshrc").write_text(startup)
    words = {"bash": ["--rcfile", home / ".zshrc"], "zsh": ["--no-globalrcs"], "fish": ["-C", startup]}[shell]
    master, terminal = pty.openpty()
    process = subprocess.Popen(
        ["setsid", "--ctty", shell, *words, "-i"], stdin=terminal, stdout=terminal, stderr=terminal, cwd=home / "work",
        env={"HOME": home, "PATH": f"{home}/bin:/usr/bin:/bin", "TERM": "xterm", "LANG": "C.UTF-8", "XDG_DATA_DIRS": home / "share"})
    screen = bytearray()

    def wait_for(condition):
        def look():
            while select.select([master], [], [], 0)[0]:
                screen.extend(os.read(master, 65536))
            return condition()
        wait_until(look, 200)

    def lines():
        return (home / "lines").read_text().splitlines()

    def press_tab(typed):
        count = len(lines())
        screen.clear()
        os.write(master, typed.encode() + b"\t\x14")
        wait_for(lambda: len(lines()) > count)
        return lines()[count].rstrip(" =")

    try:
        wait_for(lambda: b"ready" in screen)
        yield press_tab
    finally:
        process.kill()
        process.wait()
        os.close(master)
        os.close(terminal)


def test_tab_completes(complete, sear):
    assert [complete(typed) for typed, _ in CASES] == [typed + added for typed, added in CASES]
    for name in command_table(sear.program):
        assert complete(f"sear {name} --hel") == f"sear {name} --help"

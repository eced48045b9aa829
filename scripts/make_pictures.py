"""Makes the README's pictures, of sear's own profile while it exports a large recording.

It needs build/sear, and the packages of `make test`.
"""

import html
import re
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COLUMNS, ROWS = 110, 26
INK, PAPER = "#e6e6ea", "#1c1c20"
STYLE = f"""body {{ margin: 14px; background: {PAPER}; }} div {{ display: flex; height: 19px; }}
span {{ flex: none; width: 9px; font: 15px/19px "DejaVu Sans Mono", monospace; white-space: pre; }}"""


def colour(index: int) -> str:
    """Of the 6 by 6 by 6 cube, or the greys after it."""
    if index >= 232:
        return "#" + f"{8 + 10 * (index - 232):02x}" * 3
    levels = [(index - 16) // step % 6 for step in (36, 6, 1)]
    return "#" + "".join(f"{level and 55 + 40 * level:02x}" for level in levels)


def screen_as_html(screen: str) -> str:
    ink, paper = INK, PAPER
    modes: set[str] = set()
    cells = ["<div>"]
    for codes, character in re.findall(r"\033\[([\d;]*)m|(.)", screen, re.DOTALL):
        for code in re.findall(r"[34]8;5;\d+|\d+", codes):
            ink = colour(int(code[5:])) if code.startswith("38;") else INK if code in ("0", "39") else ink
            paper = colour(int(code[5:])) if code.startswith("48;") else PAPER if code in ("0", "49") else paper
            modes = set() if code == "0" else modes | {code}
        if character == "\n":
            cells.append("</div><div>")
        elif character:
            front, back = (paper, ink) if "7" in modes else (ink, paper)
            style = f"color:{front};background:{back};" + "font-weight:700;" * ("1" in modes) + "opacity:.6" * ("2" in modes)
            cells.append(f'<span style="{style}">{html.escape(character)}</span>')
    return f'<!doctype html><meta charset="utf-8"><style>{STYLE}</style>{"".join(cells)}</div>'


def capture_terminal(folder: Path, words: list[str], keys: list[str]) -> str:
    tmux = ["tmux", "-u", "-f", "/dev/null", "-S", str(folder / "tmux")]
    command = ["env", "TERM=tmux-256color", str(ROOT / "build" / "sear"), "show", *words]
    subprocess.run([*tmux, "new-session", "-d", "-x", str(COLUMNS), "-y", str(ROWS), *command], cwd=folder, check=True)
    try:
        deadline = time.monotonic() + 20
        while "? help" not in subprocess.check_output([*tmux, "capture-pane", "-p"], text=True):
            if time.monotonic() > deadline:
                raise SystemExit("sear show drew nothing")
            time.sleep(0.1)
        subprocess.run([*tmux, "send-keys", *keys], check=True)
        time.sleep(1)
        return subprocess.check_output([*tmux, "capture-pane", "-p", "-e", "-N"], text=True)
    finally:
        subprocess.run([*tmux, "kill-server"], check=False)


def photograph(page: Path, picture: Path, width: int, height: int) -> None:
    subprocess.run(["node", ROOT / "tests" / "viewers" / "picture.mjs", page, picture, str(width), str(height)],
                   check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    pictures = ROOT / "docs" / "pictures"
    pictures.mkdir(exist_ok=True)
    subprocess.run(["cmake", "--build", ROOT / "build", "--target", "generate"], check=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "sear").symlink_to(ROOT / "build" / "sear")
        subprocess.run([ROOT / "build" / "generate", "2000000", "big.sear"], cwd=folder, check=True)
        for command in ["record -o own.sear -- ./sear export big.sear -o big.html",
                        "export own.sear -o page.html"]:
            subprocess.run(["./sear", *command.split()], cwd=folder, check=True)
        photograph(folder / "page.html", pictures / "page.png", 1280, 1000)
        (folder / "terminal.html").write_text(screen_as_html(capture_terminal(folder, ["own.sear"], ["g"])))
        photograph(folder / "terminal.html", pictures / "terminal.png", 9 * COLUMNS + 28, 19 * ROWS + 28)


if __name__ == "__main__":
    main()

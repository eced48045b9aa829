import os
import re
import shlex
import subprocess

import pytest
from harness import PROGRAMS, STATISTICAL, need

MANIFEST = """
[package]
name = "generic"
version = "0.1.0"
edition = "2021"

[profile.release]
strip = true

[[bench]]
name = "speed"
harness = false
"""


@pytest.fixture
def cargo(sear):
    need("cargo")
    program = (PROGRAMS / "generic.rs").read_text()
    check = '#[test]\nfn runs_in_its_package() { assert!(std::path::Path::new("Cargo.toml").exists()); main(); }\n'
    files = {"Cargo.toml": MANIFEST, "src/main.rs": program, "examples/sample.rs": program, "benches/speed.rs": program,
             "tests/whole.rs": program + check}
    for name, text in files.items():
        (sear.folder / name).parent.mkdir(exist_ok=True)
        (sear.folder / name).write_text(text)
    # The toolchain may lie in the user's own home.
    return lambda *words, status=0: sear.run("cargo", "--no-serve", *words, status=status, as_root=True,
                                             env={"PATH": os.environ["PATH"]}, cwd=sear.folder / "src")


@pytest.mark.parametrize("flags, crate", [([], "generic"), (["--example", "sample"], "sample"),
                                          (["--bench", "speed"], "speed"), (["--test", "whole"], "whole")])
def test_each_kind_of_target_has_names_inline_frames_and_lines(sear, cargo, flags, crate):
    cargo(*flags, "--", "--nocapture")
    report = sear.report("src/profile-demangled.sear")
    assert report.share(f"{crate}::mix") > 0.9 and report.row(f"{crate}::mix")["line"] == 5
    assert "/release/" in report["run"]["command"][0] and report["run"]["command"][-1] == "--nocapture"
    assert (sear.folder / "src" / "profile-demangled.json.gz").exists()


def test_default_run_and_dynamic_linking(sear, cargo, monkeypatch):
    manifest = MANIFEST.replace("[profile", 'default-run = "generic"\n[profile', 1)
    (sear.folder / "Cargo.toml").write_text(manifest + '[[bin]]\nname = "other"\npath = "examples/sample.rs"\n')
    monkeypatch.setenv("RUSTFLAGS", "-C prefer-dynamic")
    cargo("--release", "-p", "generic")
    assert sear.report("src/profile-demangled.sear").share("generic::mix") > 0.9


def test_mistakes(sear, cargo):
    assert "absent" in cargo("--bin", "absent", status=125).stderr
    assert "one target" in cargo("--bin", "a", "--test", "b", status=125).stderr
    (sear.folder / "src" / "bin").mkdir()
    (sear.folder / "src" / "bin" / "second.rs").write_text("fn main() {}")
    assert "choose one with --bin" in cargo(status=125).stderr
    (sear.folder / "src" / "main.rs").write_text("fn main() { missing() }")
    text = cargo("--bin", "generic", status=125).stderr
    assert "cannot find function `missing`" in text and "the build failed" in text
    assert "cargo is not on the PATH" in sear.error("cargo", status=127, env={"PATH": str(sear.folder)})


def test_counting_a_target(sear, cargo):
    assert "TAG=base total Ir = " in cargo("--count", "--tag", "base", "--example", "sample").stderr
    assert sear.report("src/.sear/base.sear").share("sample::mix") > 0.9
    assert not list((sear.folder / "src").glob("profile*"))


UNIT_TESTS = """
#[inline(never)]
pub fn a_tiny_function_whose_name_is_far_longer_than_any_that_fits_in_a_column<T>(item: T) -> T {
    std::hint::black_box(item)
}

#[test]
fn shows_its_variables() {
    for name in ["PLAIN", "DATA", "PATH"] {
        println!("{}={}", name, std::env::var(name).unwrap());
    }
    println!("checks={}", cfg!(debug_assertions));
    for i in 0..200000 {
        a_tiny_function_whose_name_is_far_longer_than_any_that_fits_in_a_column(i);
    }
}
"""


@pytest.fixture
def library(sear, cargo):
    (sear.folder / "src" / "lib.rs").write_text(UNIT_TESTS)
    (sear.folder / "Cargo.toml").write_text(MANIFEST + '[profile.with-checks]\ninherits = "release"\ndebug-assertions = true\n')
    (sear.folder / ".cargo").mkdir()
    (sear.folder / ".cargo" / "config.toml").write_text(
        '[env]\nPLAIN = "a b"\nDATA = { value = "data", relative = true }\nPATH = "/kept"\n')
    return lambda *words, **options: cargo("--lib", *words, "--", "--nocapture", **options)


def test_unit_tests_with_a_profile_and_cargos_variables(sear, library):
    lines = library("--profile", "with-checks").stdout.splitlines()
    assert {f"DATA={sear.folder.resolve()}/data", f"PATH={os.environ['PATH']}", "checks=true"} <= set(lines)
    assert any(line.endswith("PLAIN=a b") for line in lines)
    assert "/with-checks/" in sear.report("src/profile-demangled.sear")["run"]["command"][0]
    assert "is a profile that the workspace defines" in library("--profile", "absent", status=125).stderr


@pytest.mark.parametrize("version", ["1.2.3+b-1", "1.20.3-rc.1+b"])
def test_the_package_variables_are_those_of_cargo_test(sear, library, version):
    (sear.folder / "src" / "lib.rs").write_text(
        '#[test] fn shows() { println!(); for (name, value) in std::env::vars() { println!("{}={}", name, value); } }')
    (sear.folder / "Cargo.toml").write_text(
        MANIFEST.replace('"0.1.0"', f'"{version}"\nauthors = ["one", "two"]\nlicense = "MIT"\ndescription = "a b"'))
    ours = library().stdout.splitlines()
    native = subprocess.check_output(["cargo", "test", "--lib", "--", "--nocapture"], cwd=sear.folder, text=True)
    wanted = {line for line in native.splitlines() if line.startswith(("CARGO_PKG_", "CARGO_MANIFEST_"))}
    assert f"CARGO_PKG_VERSION={version}" in wanted and wanted <= set(ours)


BUILD_SCRIPT = """
fn main() {
    let out = std::env::var("OUT_DIR").unwrap();
    let made = std::process::Command::new("cc").args(["-shared", "-fPIC", "answer.c", "-o"]).arg(format!("{out}/libanswer.so")).status();
    assert!(made.unwrap().success());
    println!("cargo:rustc-link-search=native={out}\\ncargo:rustc-link-lib=answer\\ncargo:rustc-env=FROM_SCRIPT=a b");
}
"""


def test_the_program_finds_the_library_and_variables_of_its_build_script(sear, cargo, monkeypatch):
    (sear.folder / "build.rs").write_text(BUILD_SCRIPT)
    (sear.folder / "answer.c").write_text("int answer(void) { return 42; }")
    (sear.folder / "src" / "main.rs").write_text(
        'extern "C" { fn answer() -> i32; }\n'
        'fn main() { println!("{} {:?} {:?}", unsafe { answer() }, std::env::var("FROM_SCRIPT"), std::env::var("OUT_DIR").is_ok()); }')
    native = subprocess.check_output(["cargo", "run", "--quiet", "--release"], cwd=sear.folder, text=True)
    monkeypatch.setenv("CARGO_INCREMENTAL", "0")
    ours = cargo()
    assert "CARGO_INCREMENTAL" not in ours.stderr
    assert ours.stdout == native and native.startswith('42 Ok("a b")')


@pytest.mark.timing
def test_the_suggested_skip_is_readable_and_works(sear, library):
    if "instrument-xray" not in subprocess.getoutput("RUSTC_BOOTSTRAP=1 rustc -Zhelp"):
        pytest.skip("this rustc is too old for XRay")
    found = re.search("leave them out with: (.*)", library("--trace").stderr)
    assert found, STATISTICAL
    advice = found[1]
    assert "generic::a_tiny_function_whose" in advice and "_ZN" not in advice
    library("--trace", *shlex.split(advice))
    names = sear.report("src/profile.sear").names()
    assert names and "a_tiny_function" not in " ".join(names)

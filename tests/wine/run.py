"""Install pull2push from a wheel under Wine, and run tests there with the Windows Python.

    .venv/bin/python -m tests.wine.run [pytest arguments]

Needs micromamba, npm, and Debian's wine, wine64 and binutils-mingw-w64-x86-64.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

from pull2push.languages.typescript.compiler import VERSION
from tests.support import npm

ROOT = Path(__file__).parents[2]
WORK = npm.TOOLS / "wine"
DRIVE = WORK / "prefix" / "drive_c"
PYTHON = "3.11"  # Wine 8 cannot run a later one
ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "HOME": str(WORK),
    "LANG": "C.UTF-8",
    "WINEPREFIX": str(DRIVE.parent),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe=",
    "WINEPATH": r"C:\python;C:\python\Library\bin",
    "PULL2PUSH_TEST_TOOLS": r"C:\tools",
}
# With a space, as in most people's profiles.
VENV = "my venv"
# As much as takes about five minutes on two cores. Wine has no links, and no git for Windows runs in it.
TESTS = [
    *(
        "tests/wine",
        "tests/real/test_letter_case.py",
        "tests/unit/test_disk.py",
        "tests/unit/test_journal.py",
    ),
    *("tests/scenario/test_hook.py", "tests/scenario/test_watching.py", "tests/scenario/test_relaying.py"),
    "tests/real/test_mcp_network.py::test_the_sdks_client[http-auto]",
    "tests/real/test_mcp_network.py::test_a_websocket_client_gets_a_publish_from_the_backend_that_mcp_uses",
    "tests/scenario/test_hub.py::test_stop_ends_a_hub_that_hangs",
    "tests/scenario/test_hub.py::test_a_pipe_gets_utf8_whatever_the_code_page",
]


def run(*command, **options):
    subprocess.run(command, check=True, **options)


def quietly(*command):
    """Wine's services keep the streams that they were started with."""
    nothing = subprocess.DEVNULL
    subprocess.run(command, env=ENVIRONMENT, stdin=nothing, stdout=nothing, stderr=nothing)


def wine(*command):
    """Python under Wine can write only to a pipe."""
    with subprocess.Popen(
        ["wine", *command], cwd=DRIVE / "checkout", env=ENVIRONMENT,
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
    ) as process:  # fmt: skip
        while data := process.stdout.read1():
            os.write(1, data)
    if process.returncode:
        sys.exit(process.returncode)


def make_windows():
    quietly("wineboot", "--init")
    quietly("wine", "winecfg", "-v", "win10")
    # Programs in Go and Rust need this function, which Wine 8 has only under an older name.
    exports = WORK / "random.def"
    exports.write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
    library = DRIVE / "windows" / "system32" / "bcryptprimitives.dll"
    run("x86_64-w64-mingw32-ld", "--shared", "--entry=0", "-o", library, exports)
    conda = {"HOME": str(WORK), "MAMBA_ROOT_PREFIX": str(WORK / "conda"), "CONDA_OVERRIDE_WIN": "10"}
    options = [
        "--yes",
        "--quiet",
        "--platform=win-64",
        "--channel=conda-forge",
        f"--prefix={DRIVE / 'python'}",
    ]
    run("micromamba", "create", *options, f"python={PYTHON}", env=os.environ | conda)
    shutil.rmtree(DRIVE / "python" / "lib", ignore_errors=True)  # it would hide `Lib`
    (DRIVE / "checkout").mkdir(exist_ok=True)
    wine(r"C:\python\python.exe", "-m", "venv", rf"C:\{VENV}")
    (WORK / "made").touch()


def install():
    uv, packages = find_uv_bin(), DRIVE / VENV / "Lib" / "site-packages"
    checkout = DRIVE / "checkout"
    shutil.rmtree(checkout)
    run(uv, "build", "--quiet", "--wheel", f"--out-dir={checkout}", ROOT)
    for name in ("tests", "fixtures"):
        shutil.copytree(ROOT / name, checkout / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", checkout)
    # uv, unlike pip, can choose the dependencies for another system.
    windows = ["--python-platform=windows", f"--python-version={PYTHON}", f"--target={packages}"]
    needed = [
        "--requirements",
        ROOT / "pyproject.toml",
        "pytest",
        "pytest-timeout",
        "pytest-xdist",
        "hypothesis",
    ]
    run(uv, "pip", "install", "--quiet", "--link-mode=copy", *windows, *needed)
    [wheel] = checkout.glob("*.whl")
    options = ["--quiet", "--no-index", "--no-deps", "--force-reinstall", "--no-warn-script-location"]
    wine(rf"C:\{VENV}\Scripts\python.exe", "-m", "pip", "install", *options, wheel.name)
    shutil.copy(Path(__file__).with_name("shims.py"), packages / "wine_shims.py")
    (packages / "wine_shims.pth").write_text("import wine_shims\n")
    compiler = npm.install("typescript-windows", f"typescript@{VERSION}", "--os=win32", "--cpu=x64")
    place = DRIVE / "tools" / "typescript"  # where the tests would install it themselves
    shutil.copytree(compiler, place, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".bin"))
    (place / "installed.txt").write_text(f"typescript@{VERSION}")


def main(words):
    DRIVE.parent.mkdir(parents=True, exist_ok=True)
    quietly("wineserver", "--persistent")
    try:
        if (WORK / "made").exists():
            quietly("wineboot")
        else:
            make_windows()
        install()
        wine(
            rf"C:\{VENV}\Scripts\python.exe",
            "-m",
            "pytest",
            *(words or ["--quiet", "--numprocesses=2", *TESTS]),
        )
    finally:
        quietly("wineserver", "--kill")  # the processes of this prefix, and no others


if __name__ == "__main__":
    main(sys.argv[1:])

"""A checker that the user describes, run for real."""

import json
import sys

import pytest

# Reports each line that holds "bad", as gcc would. A file that says "crash" ends it with a stack trace.
LINT = """import sys
print("12:30:45: started")
failed = False
for name in sys.argv[1:]:
    for number, line in enumerate(open(name, encoding="utf-8"), 1):
        if "crash" in line:
            sys.exit(f"{sys.executable}:1: out of memory")
        if "bad" in line:
            failed = True
            print(f"\\x1b[1m{name}:{number}:{line.index('bad') + 1}:\\x1b[0m Error: no {line.strip()}")
sys.exit(failed)
"""
TABLE = f"""[checkers.words]
command = {json.dumps([sys.executable, "-X", "utf8", "lint.py", "{files}"])}
files = ["*.words"]
"""


@pytest.fixture(autouse=True)
def project(world):
    world.write(
        {"lint.py": LINT, "old.words": "bad already\n", "-a é.words": "fine\n", ".gitignore": "out/\n"}
    )
    world.write({"out/made.words": "bad\n"})
    world.commit()


def told(agent, files):
    return agent.shell(files) + agent.stop()


def test_an_agent_is_told_its_new_errors_and_a_failure_is_never_clean(world):
    world.configure(TABLE + "runs_project_code = false\n", enable=["typescript"])
    agent = world.agent().start()
    text = told(
        agent, {"-a é.words": "fine\n😀 bad\n", "old.words": "\nbad already\n", "new.words": "so bad\n"}
    )
    assert "-a é.words:2:3 error" in text and "new.words:1:4 error" in text
    assert "old.words" not in text and "made.words" not in text
    assert "out of memory" in told(agent, {"new.words": "crash\n", "-a é.words": "", "old.words": ""})
    done = world.run("check", "--all")
    assert done.returncode == 2 and "no problems" not in done.stdout


def test_it_runs_only_with_trust_and_config_show_says_so(world):
    world.write({"pull2push.toml": TABLE})
    assert "needs trust; skipped checkers.words" in world.run("config", "show").stdout
    world.write({"pull2push.toml": None})
    world.configure(TABLE)
    [part] = [
        p
        for p in json.loads(world.run("config", "show", "--json").stdout)["parts"]
        if p["language"] == "words"
    ]
    assert part["checker"] is None and "pull2push trust" in part["gap"]
    assert "old.words:1" not in world.run("check", "--all").stdout
    world.run("trust")
    assert "words in .: checked by words; found by [checkers.words]" in world.run("config", "show").stdout
    assert "old.words:1:1 error" in world.run("check", "--all").stdout


def test_a_pattern_reads_another_format_and_a_missing_program_is_named(world):
    pattern = r"(?P<file>.+):(?P<line>\d+):\d+: (?P<code>\w+): (?P<message>.*)"
    world.configure(f"{TABLE}runs_project_code = false\npattern = '{pattern}'\n")
    assert "old.words:1:1 error Error" in world.run("check", "old.words").stdout
    world.configure(
        '[checkers.words]\ncommand = ["no-such"]\nfiles = ["*.words"]\nruns_project_code = false\n'
    )
    done = world.run("check", "old.words")
    assert done.returncode == 2 and "'no-such' was not found" in done.stdout + done.stderr

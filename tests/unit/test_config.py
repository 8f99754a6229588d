import json
import os
import re
import subprocess
import sys

import pytest

from pull2push.config.load import load
from pull2push.config.presets import PRESETS
from pull2push.config.write import replace
from pull2push.home import UserError
from tests.support import projects
from tests.support.projects import write

project, cli = projects.project, projects.cli


def with_user_file(project, text):
    write(project.parent / "home/pull2push.toml", text)
    return load(str(project))


def test_defaults(project):
    config = load(str(project))
    assert (config.enabled, config.severity, config.idle_seconds({})) == (("typescript",), 2, 600)
    assert (config.trusted, config.notices) == (False, ())
    assert config.servers["ruff"] == PRESETS["ruff"]


def test_without_a_file_no_heavy_library_is_imported(project):
    code = "import sys, pull2push.config.launch, pull2push.config.load as m; m.load('.'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"cattrs", "tomlkit", "yaml", "filelock"} & set(loaded.split())


def test_the_same_object_until_an_edit_even_one_that_keeps_size_and_time(project):
    path = write(project / "pull2push.toml", "idle_minutes = 1")
    first, before = load(str(project)), os.stat(path)
    assert load(str(project)) is first
    write(project / "pull2push.toml", "idle_minutes = 2")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert load(str(project)).idle_minutes == 2
    os.unlink(path)
    assert load(str(project)).idle_minutes == 10


def test_the_project_beats_the_user_and_tables_enable(project):
    write(project / "pull2push.toml", 'severity = "hint"\nenable = ["ty"]')
    config = with_user_file(project, 'severity = "error"\nidle_minutes = 0\n[servers.ruff]')
    assert (config.severity, config.idle_minutes, config.enabled) == (4, 0, ("ty", "ruff"))


def test_a_table_extends_its_preset(project):
    text = '[servers.pyright]\nlanguage_ids = { PYW = "python" }\nsettings = { "python.analysis.x" = [1] }'
    server = with_user_file(project, text).servers["pyright"]
    assert server.settings == {"python": {"analysis": {"autoSearchPaths": True, "x": [1]}}}
    assert (server.files, server.command) == (("*.py", "*.pyi", "*.pyw"), PRESETS["pyright"].command)
    assert "x" not in PRESETS["pyright"].settings["python"]["analysis"]


def test_a_known_executable_keeps_its_preset_under_another_name(project):
    server = with_user_file(project, '[servers.rust]\ncommand = ["/x/rust-analyzer"]').servers["rust"]
    assert (server.name, server.files, server.runs_project_code) == ("rust", ("*.rs",), True)


def test_a_file_as_windows_saves_it(project):
    config = with_user_file(project, '\ufeffseverity = "Error"\r\nenable = ["TY"]\r\n[servers.Ruff]\r\n')
    assert (config.severity, config.enabled, config.errors) == (1, ("ty", "ruff"), ())


MISTAKES = {
    "idle_minute = 1": "unknown key 'idle_minute'. Did you mean 'idle_minutes'?",
    "[servers.ty]\ncomand = []": "servers.ty: unknown key 'comand'. Did you mean 'command'?",
    "[servers.ty]\nseverity = 'hint'": "Move it above",
    "command = ['a']": "belongs in a [servers.NAME] table",
    "[servers.pyrite]": "Did you mean 'pyright'?",
    "enable = ['ruf']": "enable: unknown server 'ruf'. Did you mean 'ruff'?",
    "enable = 'ty'": "enable: must be a list of strings",
    "severity = 'warn'": "Did you mean 'warning'?",
    "idle_minutes = -1": "idle_minutes: must be a number",
    "idle_minutes = nan": "idle_minutes: must be a number",
    "idle_minutes = true": "idle_minutes: must be a number",
    "memory_limit_mb = 1.5": "memory_limit_mb: must be a whole number",
    "servers = []": "servers: must be a table",
    "servers.ty = 1": "servers.ty: must be a table",
    "[servers.ty]\n[servers.TY]": "differ only in letter case",
    "servers.ty.command = 'ty server'": "command: must be a list of strings",
    "servers.ty.command = []": "must start with the name of a program",
    "servers.ty.command = ['ruff', 'server']": "Use [servers.ruff]",
    "servers.ty.root = 1": "root: must be a string",
    "servers.ty.env.A = 1": "env: must be a table of strings",
    "servers.ty.runs_project_code = 'false'": "must be true or false",
    "servers.ty.files = ['*.{py']": "'*.{py' is not a valid glob",
    "servers.ty.language_ids.'a/b' = 'c'": "is not an extension",
    "servers.ty.settings.day = 2020-01-01": "JSON has no dates",
    "servers.ty.dialect = 'clang'": "dialect: unknown value 'clang'. Did you mean 'clangd'?",
    "servers.ty.importable = ['[z-a]']": "importable: '[z-a]' is not a valid glob",
    "servers.ty.settle_seconds = -1": "settle_seconds: must be a number",
    "servers.ty.build_folders = 'out'": "build_folders: must be a list of strings",
    "servers.ty.pulls_workspace = 0": "pulls_workspace: must be true or false",
    "servers.ty.agent_options.a = inf": "agent_options: JSON has no dates, inf or nan",
    "servers.ty.env.'A=B' = 'c'": "cannot be the name of a variable",
    "servers.ty.extensions = []": "servers.ty.extensions: must be a table",
    "servers.ty.extensions.a = []": "servers.ty.extensions.a: must be a table",
    "servers.new.command = ['x']": "give `files` or `language_ids`",
    'servers.ty.root = "C:\\Users"': "'single quotes'",
    "a\n": "line 1",
    "severity =\xa0'hint'": "no-break space",
    "severity = 'hint'\ridle_minutes = 1": "not CR",
    "servers.ty.language_ids.py = ' '": "a language id is empty",
    "a = " + "[" * 5000: "nested more than 32",
    "a." * 20_000 + "a = 1": "limit of 1000 dots",
    "#" * 70_000: "limit of 64000 characters",
    "#" * 2_000_000: "limit of 1 MB",
}


@pytest.mark.parametrize(("text", "message"), MISTAKES.items(), ids=range(len(MISTAKES)))
def test_a_mistake_is_named_and_the_last_good_file_stays(project, text, message):
    with_user_file(project, "idle_minutes = 3")
    config = with_user_file(project, text)
    [error] = config.errors
    assert error.startswith(str(project.parent / "home/pull2push.toml"))
    assert message in error
    assert "\n" not in error
    assert (config.idle_minutes, config.notices) == (3, config.errors)
    assert with_user_file(project, "").errors == ()


def test_an_unreadable_project_file_leaves_the_users_in_force(project):
    (project / "pull2push.toml").write_text("idle_minutes = 1", encoding="utf-16")
    config = with_user_file(project, "idle_minutes = 3")
    assert config.idle_minutes == 3
    assert "not UTF-8" in config.errors[0]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_a_pipe_in_place_of_the_file_is_not_opened(project):
    os.mkfifo(project / "pull2push.toml")
    assert "not a regular file" in load(str(project)).errors[0]


@pytest.mark.parametrize(("text", "seconds"), [("0.5", 30), (" 0 ", 0), ("", 600)])
def test_idle_minutes_from_the_environment(project, text, seconds):
    assert load(str(project)).idle_seconds({"PULL2PUSH_IDLE_MINUTES": text}) == seconds


@pytest.mark.parametrize("text", ["ten", "-1", "inf", "nan", "0,5"])
def test_bad_idle_minutes(project, text):
    with pytest.raises(UserError, match=f"PULL2PUSH_IDLE_MINUTES is '{text}'"):
        load(str(project)).idle_seconds({"PULL2PUSH_IDLE_MINUTES": text})


def test_show_says_where_each_value_came_from(project, cli, monkeypatch):
    user = write(project.parent / "home/pull2push.toml", "servers.ty.env.A = 'b'")
    own = write(project / "pull2push.toml", "severity = 'error'")
    monkeypatch.setenv("PULL2PUSH_IDLE_MINUTES", "2")
    values = json.loads(cli("config", "show", "--json")[1])["values"]
    assert values["severity"] == {"value": "error", "from": own}
    assert values["servers.ty.env.A"] == {"value": "b", "from": user}
    assert values["servers.ty.command"] == {"value": ["ty", "server"], "from": "preset"}
    assert values["idle_minutes"] == {"value": 2, "from": "PULL2PUSH_IDLE_MINUTES"}
    assert "servers.ruff.command" not in values
    assert 'servers.ruff.command = ["ruff", "server"]  # preset' in cli("config", "show", "--all")[1]


def test_show_fails_on_a_mistake(project, cli):
    write(project / "pull2push.toml", "severty = 'error'")
    code, output = cli("config", "show")
    assert code == 1
    assert "Did you mean 'severity'?" in output


@pytest.mark.skipif(sys.platform == "win32", reason="needs file modes")
def test_replace_keeps_the_mode_and_the_link(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    write(real, "old")
    real.chmod(0o640)
    link.symlink_to(real)
    replace(str(link), b"new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o640)


def test_a_failed_replace_leaves_nothing_behind(tmp_path):
    write(tmp_path / "folder/kept")
    with pytest.raises(OSError):
        replace(str(tmp_path / "folder"), b"new")
    assert os.listdir(tmp_path) == ["folder"]


def test_feedback_and_detection_follow_the_files(project):
    config = with_user_file(project, 'feedback = " Turn"\n[servers.ruff]')
    assert (config.feedback, config.detects) == ("turn", True)
    write(project / "pull2push.toml", 'feedback = "none"\nenable = []')
    config = load(str(project))
    assert (config.feedback, config.detects) == ("none", False)
    assert "Did you mean 'step'" in with_user_file(project, 'feedback = "steps"').errors[0]


@pytest.mark.parametrize(
    ("line", "groups"),
    [
        ("a b.x:3:4: bad: very", ("a b.x", "3", "4", None, "bad: very")),
        ("C:\\a.x:3: warning: odd", ("C:\\a.x", "3", None, "warning", "odd")),
    ],
)
def test_a_checker_reads_the_usual_lines_by_default(project, line, groups):
    checker = with_user_file(project, 'checkers.Lint = { command = ["l"], files = ["*.x"] }').checkers["lint"]
    assert re.match(checker.pattern, line).groups() == groups


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('command = ["l"]', "checkers.lint: give a `command`, and the `files`"),
        ('pattern = "("', "checkers.lint.pattern: not a valid regular expression"),
        ('pattern = "(?P<file>.)(?P<line>.)"', "needs a group (?P<message>...)"),
        ('pattern = "(?P<col>.)"', "Did you mean 'column'?"),
        ("settings = {}", "checkers.lint: unknown key 'settings'"),
    ],
)
def test_a_mistake_in_a_checker_is_named(project, table, message):
    assert message in with_user_file(project, f"[checkers.lint]\n{table}").errors[0]

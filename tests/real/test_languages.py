"""Go, Rust, linters and the languages that have no checker, each found with no configuration of ours."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.bench.apps import Session
from tests.support import npm, samples, servers
from tests.support.samples import files_in

LIB = "module example.test/lib\n\ngo 1.22\n"
SVC = "module example.test/svc\n\ngo 1.22\n"
FEE = "package lib\n\nfunc Fee(n int) {}\n"
MAIN = 'package main\n\nimport "example.test/lib"\n\nfunc main() { lib.Fee(1) }\n'
CRATE = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'


def begin(world, files, *, uses=None, trusted=False):
    if uses:
        samples.find(world, uses)
    world.write(files)
    world.commit()
    if trusted:
        assert world.run("trust").returncode == 0
    return world.agent().start()


def by_the_end(agent, files):
    """The places that the agent is told of in one turn, and all that is said."""
    agent.send("UserPromptSubmit", prompt="go on")
    text = agent.shell(files)
    answer = agent.send("Stop", stop_hook_active=False)
    text += f"\n{answer.get('reason', '')}\n{answer.get('systemMessage', '')}"
    assert "may be older" not in text, text
    return sorted(set(files_in(text))), text


@pytest.fixture
def go(world, tmp_path):
    """The go command without gopls."""
    (folder,) = (each for each in servers.own_folders("gopls") if os.path.exists(f"{each}/go"))
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "go").symlink_to(f"{folder}/go")
    world.home.env |= {"PATH": f"{tmp_path / 'bin'}{os.pathsep}{world.home.env['PATH']}"} | servers.GO


@pytest.mark.large
@pytest.mark.parametrize("joined_by", ["replace", "absolute replace", "go.work"])
def test_a_change_reaches_another_go_module(world, go, joined_by):
    place = f'"{world.root / "lib"}"' if joined_by == "absolute replace" else "../lib"
    replace = f"require example.test/lib v0.0.0\nreplace example.test/lib => {place}\n"
    files = {"lib/go.mod": LIB, "lib/fee.go": FEE, "svc/main.go": MAIN, "svc/go.mod": SVC + replace}
    if joined_by == "go.work":
        files |= {"go.work": "go 1.22\n\nuse (\n\t./lib\n\t./svc\n\t// ./gen\n)\n", "svc/go.mod": SVC}
    files |= {"svc/old/old.go": 'package old\n\nvar N int = "old"\n'}
    agent = begin(world, files | {"gen/go.mod": "module gen\n", "gen/a.go": "package gen\n"})
    assert by_the_end(agent, {"lib/fee.go": FEE.replace("int", "string")})[0] == ["svc/main.go"]
    assert by_the_end(agent, {"lib/fee.go": FEE, "gen/a.go": "package gen\nvar A = b\n"})[0] == ["gen/a.go"]
    assert world.git("status", "--porcelain", "--ignored") == " M gen/a.go\n"


@pytest.mark.large
def test_a_go_file_whose_import_does_not_compile_is_not_called_clean(world, go):
    replace = "require example.test/lib v0.0.0\nreplace example.test/lib => ../lib\n"
    files = {"lib/go.mod": LIB, "lib/fee.go": FEE + "var A = old\n", "svc/go.mod": SVC + replace}
    text = begin(world, files | {"svc/main.go": MAIN}).shell({"svc/main.go": MAIN + "var B = unknown\n"})
    assert "svc/main.go: go stops at an error in what this imports" in text


@pytest.mark.large
@pytest.mark.parametrize("server", ["gopls", None])
def test_go_tests_vet_new_packages_and_build_tags(world, go, server):
    files = {"go.mod": LIB, "fee.go": FEE, "Makefile": "check:\n\tgo vet ./...\n"}
    agent = begin(world, files, uses=server)
    test = 'package lib\n\nimport "testing"\n\nfunc TestFee(t *testing.T) {\n\tFee()\n\tFee("é")\n}\n'
    assert files_in(agent.shell({"fee_test.go": test})) == ["fee_test.go"] * 2
    assert files_in(agent.shell({"fee_test.go": None, "new/a.go": "package a\nvar A int = true\n"})) == [
        "new/a.go"
    ]
    text = by_the_end(agent, {"new/a.go": 'package a\n\nimport "fmt"\n\nvar A = fmt.Sprintf("%d", "a")\n'})[1]
    assert "new/a.go:5:22 error printf" in text
    places, text = by_the_end(agent, {"new/a.go": 'package a\n\nimport _ "example.test/lib/absent"\n'})
    assert places == ["new/a.go"], text
    tagged = {"new/a.go": None, "b.go": "//go:build special\n\npackage lib\n", "testdata/c.go": "no Go"}
    places, text = by_the_end(agent, tagged)
    assert (places, "b.go: no package of this build has it" in text, "c.go" in text) == ([], True, False), (
        text
    )
    assert world.run("check").returncode == 2


@pytest.mark.large
def test_cargo_judges_a_workspace_and_writes_nothing_into_it(world):
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["fees", "bill"]\nresolver = "2"\n',
        "fees/Cargo.toml": CRATE.format("fees"),
        "fees/src/lib.rs": "pub fn fee(_n: u8) {}\nfn old() {}\n",
        "bill/Cargo.toml": CRATE.format("bill") + '[dependencies]\nfees = { path = "../fees" }\n',
        "bill/src/main.rs": 'fn main() { println!("{:?}", fees::fee(1)); }\n',
        "bill/examples/old.rs": "fn main() { old }\n",
    }
    agent = begin(world, files, uses="rust-analyzer")
    text = agent.shell({"fees/src/lib.rs": "pub fn fee(_n: u8, _rate: u8) {}\nfn old() {}\n"})
    assert "cargo check runs the project's own code" in text
    assert world.run("trust").returncode == 0
    assert files_in(agent.shell({"README": ""}) + agent.stop())[:1] == ["bill/src/main.rs"]
    # This hides the old warning and the old error for a while.
    assert by_the_end(agent, {"fees/src/lib.rs": "pub fn fee(_n: u9) {}\nfn old() {}\n"})[0] == [
        "fees/src/lib.rs"
    ]
    assert (
        by_the_end(agent, {"fees/src/lib.rs": files["fees/src/lib.rs"], "bill/examples/old.rs": None})[0]
        == []
    )
    assert "fees/src/loose.rs: no crate has it" in agent.shell({"fees/src/loose.rs": "fn f() {}\n"})
    assert (
        world.git("status", "--porcelain", "--ignored")
        == " D bill/examples/old.rs\n?? README\n?? fees/src/loose.rs\n"
    )


@pytest.mark.large
def test_a_broken_cargo_manifest_is_not_clean(world):
    agent = begin(
        world, {"Cargo.toml": CRATE.format("a"), "src/lib.rs": ""}, uses="rust-analyzer", trusted=True
    )
    assert "could not check with cargo check" in agent.shell({"Cargo.toml": "[package"})
    assert world.run("check", "--all").returncode == 2


@pytest.mark.large
@pytest.mark.parametrize("name", ["eslint", "biome", "oxlint"])
def test_a_linter_that_the_project_has_installed_checks_edited_files(world, name, tmp_path_factory):
    sample = (samples.SAMPLES | samples.MORE_SAMPLES)[name]
    world.home.env["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("c"))  # short enough for Biome's socket
    # The project has ESLint but not its server, of which the private copy is laid out beforehand.
    (world.home.own / "eslint-4.10.0").symlink_to(servers.node_modules().parent)
    installed = (
        servers.node_modules()
        if name == "eslint"
        else npm.install("more-npm", *servers.MORE_NPM) / "node_modules"
    )
    (world.root / "node_modules/.bin").mkdir(parents=True)
    (world.root / "node_modules/.bin" / name).symlink_to((installed / ".bin" / name).resolve())
    (world.root / "node_modules/eslint").symlink_to(servers.node_modules() / "eslint")
    agent = begin(
        world,
        {".gitignore": "node_modules\n", sample.file: sample.text, "other.js": sample.text} | sample.others,
    )
    assert files_in(agent.shell({sample.file: sample.reworded})) == []
    assert name not in [backend["server"] for backend in world.running()]
    assert world.run("trust").returncode == 0
    assert files_in(agent.shell({sample.file: sample.broken})) == [sample.file]


@pytest.mark.parametrize(
    ("manifest", "source", "remedy"),
    [
        ("Package.swift", "Sources/a.swift", "swift build"),
        ("app/pom.xml", "app/src/A.java", "install jdtls"),
        ("Gemfile", "lib/a.rb", "gem install ruby-lsp"),
        ("CMakeLists.txt", "src/a.cpp", "CMAKE_EXPORT_COMPILE_COMMANDS"),
    ],
)
def test_a_source_file_that_nothing_checks_is_said_once(world, manifest, source, remedy):
    agent = begin(world, {manifest: "", source: ""})
    assert (
        agent.shell({"notes.md": "a", "data.json": "{", "run.sh": "a", "loose.py": "a", "loose.dart": "a"})
        == ""
    )
    assert world.run("check").returncode == 0
    text = agent.shell({source: "a"})
    assert (source in text, remedy in text) == (True, True), text
    assert agent.shell({source: "b"}) == ""
    done = world.run("check")
    assert (done.returncode, "no problems" in done.stdout) == (2, False)


@pytest.mark.large
def test_clangd_is_found_by_its_flags_and_follows_an_included_c_file(world):
    files = {"compile_flags.txt": "-std=c11\n", "fee.c": "static int fee(int n) { return n; }\n"}
    agent = begin(
        world, files | {"test.c": '#include "fee.c"\nint main(void) { return fee(1); }\n'}, uses="clangd"
    )
    assert "test.c" in files_in(agent.shell({"fee.c": "static int fee(int n, int m) { return n + m; }\n"}))


def test_comments_are_errors_only_in_plain_json(world):
    world.configure(enable=["json"])
    text = '{\n  // why\n  "a": [1,],\n}\n'
    names = ["tsconfig.app.json", ".vscode/settings.json", "data.json"]
    agent = begin(world, {"README": ""}, uses="json")
    assert set(files_in(agent.shell(dict.fromkeys(names, text)))) == {"data.json"}


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [
        ("json", "a.json", '{"$schema": "URL", "n": "one"}\n'),
        pytest.param(
            "yaml", "a.yaml", "# yaml-language-server: $schema=URL\nn: one\n", marks=pytest.mark.large
        ),
    ],
)
def test_only_a_trusted_file_has_its_schema_downloaded(world, name, file, text):
    requests = []

    class Schema(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                json.dumps({"type": "object", "properties": {"n": {"type": "integer"}}}).encode()
            )

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Schema) as mock:
        threading.Thread(target=mock.serve_forever, args=[0.01]).start()
        try:
            world.configure(enable=[name])
            url = f"http://127.0.0.1:{mock.server_port}/schema.json"
            begin(
                world,
                {file: text.replace("URL", url)},
                uses=name,
            )
            done = world.run("check", file)
            assert (done.returncode, files_in(done.stdout), requests) == (0, [], []), done.stdout
            assert world.run("trust").returncode == 0
            assert (files_in(world.run("check", file).stdout), set(requests)) == ([file], {"/schema.json"})
        finally:
            mock.shutdown()


@pytest.mark.large
@pytest.mark.parametrize(("name", "edits"), [("go", 6), ("rust", 10)])
def test_an_agent_is_told_the_new_errors_of_a_stock_application(world, name, edits):
    world.home.env |= servers.GO
    trials = list(Session(world, name, seed=1).play(edits))
    assert any(trial.new for trial in trials)
    assert [str(trial) for trial in trials if trial.missed or trial.false or trial.old] == []

"""The presets whose servers are not run here, on scripted servers that behave as their source says."""

import json

import pytest

from tests.support.samples import files_in
from tests.support.scripted import PULL, diagnose

OPEN, CHANGE, SAVE = (f"textDocument/did{name}" for name in ("Open", "Change", "Save"))
LOADED = "workspace/projectInitializationComplete"


def use(world, name, server, extra="", **values):
    world.configure(
        f"[servers.{name}]\ncommand = {json.dumps(server.command)}\n{extra}", enable=[name], **values
    )
    assert world.run("trust").returncode == 0


def break_and_fix(world, file):
    world.write({file: "BAD old"})
    agent = world.agent().start()
    assert agent.shell({file: "BAD old\nBAD new"}).splitlines()[1] == f"{file}:2:1 error: BAD new"
    assert "1 fixed, none" in agent.shell({file: "BAD old"})
    assert world.run("check", file).stdout == f"{file}:1:1 error: BAD old\n"


def test_ruby_lsp_is_only_pulled_and_may_answer_null(world, server):
    def pull(process, params):
        items = diagnose(server.text(process, params))
        return {"kind": "full", "items": items} if items else None

    server.capabilities["diagnosticProvider"] = {"interFileDependencies": False, "documentSelector": None}
    server.handlers[PULL] = pull
    use(world, "ruby-lsp", server)
    break_and_fix(world, "a.rb")
    world.write({"b.rb": "fine"})
    assert world.run("check", "b.rb").returncode == 0
    assert server.process().all(OPEN)[0]["textDocument"]["languageId"] == "ruby"


def test_ruby_lsp_is_not_clean_when_it_fails_or_passes_over_a_template(world, server):
    def pull(process, params):
        if params["textDocument"]["uri"].endswith(".rb"):
            process.notify("window/showMessage", {"type": 1, "message": "Error running diagnostics: no cop"})

    server.handlers[PULL] = pull
    use(world, "ruby-lsp", server)
    world.write({"a.rb": "BAD", "a.erb": "BAD"})
    for file, cause in {"a.rb": "no cop", "a.erb": "does not check ERB"}.items():
        done = world.run("check", file)
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_bsl_finds_the_callers_of_a_common_module_by_its_folder(world, server):
    use(world, "bsl", server)
    module = "CommonModules/{}/Ext/Module.bsl".format
    world.write({module("Цены"): "", module("Заказы"): "Цены.Итог()", module("Склад"): "Module"})
    world.agent().start().shell({module("Цены"): "changed"})
    opened = {params["textDocument"]["text"] for params in server.process().all(OPEN)}
    assert opened == {"changed", "Цены.Итог()"}


@pytest.mark.parametrize("release", ["pulled", "older"])
def test_bsl_is_pulled_or_pushes_on_open_and_save(world, server, release):
    if release == "older":
        server.push_only(versions=False)
        server.handlers[SAVE] = server.handlers.pop(CHANGE)
    use(world, "bsl", server)
    break_and_fix(world, "a.bsl")


@pytest.fixture
def roslyn(world, server):
    """It registers several providers, and reports nothing until `loaded` is set."""
    del server.capabilities["diagnosticProvider"]
    server.loaded = False

    def register(process, _):
        options = [{"identifier": name, "workspaceDiagnostics": True} for name in ("syntax", "semantic")]
        items = [{"id": each["identifier"], "method": PULL, "registerOptions": each} for each in options]
        process.request("client/registerCapability", {"registrations": items})

    def pull(process, params):
        reports = server.loaded and params["identifier"] == "semantic"
        return {"kind": "full", "items": diagnose(server.text(process, params)) if reports else []}

    server.handlers |= {"initialized": register, PULL: pull}
    use(world, "roslyn", server)
    return server


def load(process, _=None):
    process.server.loaded = True
    process.notify(LOADED)


def test_roslyn_gets_its_solution_and_only_ranged_changes(world, roslyn):
    world.write({"shop.sln": "", "app/app.csproj": ""})
    roslyn.handlers["solution/open"] = load
    world.commit()
    break_and_fix(world, "app/A.cs")
    process = roslyn.process()
    assert process.all("solution/open") == [{"solution": (world.root / "shop.sln").as_uri()}]
    assert {"range" in change for each in process.all(CHANGE) for change in each["contentChanges"]} == {True}
    assert not process.all("workspace/diagnostic")


def test_roslyn_is_not_clean_before_its_projects_have_loaded(world, roslyn):
    world.write({"app.csproj": ""})
    use(world, "roslyn", roslyn, warm_budget_seconds=1, cold_budget_seconds=1)
    agent = world.agent().start()
    assert "still" in agent.shell({"A.cs": "BAD"})
    process = roslyn.process()
    assert process.expect("project/open")["params"] == {"projects": [(world.root / "app.csproj").as_uri()]}
    load(process)
    assert files_in(agent.stop()) == ["A.cs"]


def test_roslyn_publishes_no_empty_list_while_it_loads(world, roslyn, mode):
    world.write({"app.csproj": "", "A.cs": "BAD"})
    client = world.lsp(mode, "--server", "roslyn")
    client.open("A.cs", language="csharp")
    process = roslyn.process()
    process.expect(PULL)
    client.hover("A.cs")
    load(process)
    client.sees("A.cs", "BAD")
    assert client.history("A.cs") == [["BAD"]]


def test_roslyn_is_not_clean_after_a_failed_load(world, roslyn):
    def fail(process, _):
        process.notify("window/_roslyn_showToast", {"messageType": 1, "message": "Problems with app.csproj."})
        process.notify(LOADED)

    roslyn.handlers["project/open"] = fail
    world.write({"app.csproj": "", "A.cs": "BAD"})
    done = world.run("check", "A.cs")
    assert (done.returncode, "Problems with app.csproj" in done.stderr) == (2, True)


def test_roslyn_without_a_project_is_not_clean(world, roslyn):
    world.write({"A.cs": "BAD"})
    done = world.run("check", "A.cs")
    assert (done.returncode, "no solution or project file" in done.stderr) == (2, True)


def test_metals_compiles_the_disk_on_save_and_is_silent_about_clean_files(world, server):
    del server.capabilities["diagnosticProvider"]
    reported = set()

    def compile(process, _):
        process.work("compiling", "begin")
        for path in world.root.glob("*.scala"):
            items = diagnose(path.read_text())
            if items or path in reported:
                process.push(path.as_uri(), items)
            (reported.add if items else reported.discard)(path)
        process.work("compiling", "end")

    server.handlers[SAVE] = compile
    use(world, "metals", server, "settle_seconds = 0.02")
    world.write({"build.sbt": "", "A.scala": "BAD old", "B.scala": "fine"})
    agent = world.agent().start()
    # No earlier compilation was seen, so the old error comes once, with a caution.
    text = agent.shell({"B.scala": "finer"})
    assert (files_in(text), text.count("may be older")) == (["A.scala"], 1)
    text = agent.shell({"C.scala": "fine"}) + agent.shell({"B.scala": "BAD new"})
    assert "B.scala:1:1 error: BAD new" in text.splitlines()
    assert files_in(text) == ["B.scala"]
    assert world.run("check", "C.scala").returncode == 0
    settings = server.process().call("workspace/configuration", {"items": [{"section": "metals"}]})
    assert settings == [{"autoImportBuilds": "all"}]


def test_metals_is_not_clean_after_a_failed_import(world, server):
    def fail(process, _):
        process.work("import", "begin")
        process.notify("window/showMessage", {"type": 1, "message": "Import project failed"})
        process.work("import", "end")

    del server.capabilities["diagnosticProvider"]
    server.handlers[SAVE] = fail
    use(world, "metals", server, "settle_seconds = 0.02")
    world.write({"A.scala": "BAD"})
    done = world.run("check", "A.scala")
    assert (done.returncode, "Import project failed" in done.stderr) == (2, True)


def test_metals_that_never_builds_is_not_clean(world, server):
    del server.capabilities["diagnosticProvider"]
    use(world, "metals", server, "settle_seconds = 0.02\npush_seconds = 0.2")
    world.write({"A.scala": "BAD"})
    done = world.run("check", "A.scala")
    assert (done.returncode, "metals began no build" in done.stderr) == (2, True)

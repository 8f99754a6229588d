"""The SDK's own client over each transport, and what `pull2push serve` lets network clients reach."""

import contextlib
import http.client
import json
import os
import shutil
import subprocess
import sys

import anyio
import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect as open_socket

from pull2push.mcp import stdio
from tests.support import mcp
from tests.support.mcp import HELLO, Unframed, snapshot
from tests.support.peer import Refusal, wait_until
from tests.support.scripted import PUBLISH
from tests.support.world import COMMAND, descendants, ended

connect = mcp.connect
FILES = {
    "open/a.ts": "export function price(n: number) { return n; }\n",
    "open/b.ts": 'import { price } from "./a";\nprice("x");\n',
    "closed/secret.ts": 'import { price } from "../open/a";\nconst hidden: string = price(1234);\n',
}


class Served:
    def __init__(self, world, *arguments, **env):
        command, pipe = [*COMMAND, "serve", "--port", "0", *arguments], subprocess.PIPE
        self.process = subprocess.Popen(
            command, cwd=world.root, env=world.home.env | env, stdout=pipe, stderr=subprocess.STDOUT
        )
        self.said = [self.process.stdout.readline().decode() for _ in range(4)]
        self.url = self.said[0].split()[1]
        self.place = self.url.split("/")[2]
        self.token = env.get("PULL2PUSH_TOKEN") or (world.home.own / "serve-token").read_text()
        self.headers = {"Authorization": f"Bearer {self.token}"}

    def post(self, message, path="/mcp", **headers):
        kinds = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        with contextlib.closing(http.client.HTTPConnection(self.place)) as connection:
            body = json.dumps({"jsonrpc": "2.0", "id": 1, **message})
            connection.request("POST", path, body, kinds | self.headers | headers)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def use(self, tool, **arguments):
        _, body = self.post({"method": "tools/call", "params": {"name": tool, "arguments": arguments}})
        return json.loads(body)["result"]["content"][0]["text"]

    @contextlib.contextmanager
    def lsp(self, path="/lsp", **options):
        options.setdefault("additional_headers", self.headers)
        with open_socket(f"ws://{self.place}{path}", proxy=None, **options) as socket:
            yield Socket(socket)


class Socket(Unframed):
    def __init__(self, socket):
        super().__init__(socket, socket)

    def send(self, message):
        self.writer.send(json.dumps({"jsonrpc": "2.0", **message}))

    def open(self, path, text):
        item = {"uri": path.as_uri(), "languageId": "typescript", "version": 1, "text": text}
        self.notify("textDocument/didOpen", {"textDocument": item})

    def errors(self, path):
        params = self.expect(PUBLISH, lambda params: params["uri"] == path.as_uri())["params"]
        return [item["code"] for item in params["diagnostics"] if item["severity"] == 1]


@pytest.fixture
def serve(world):
    world.typescript(FILES, git=bool(shutil.which("git")))
    started = []
    yield lambda *arguments, **env: started.append(Served(world, *arguments, **env)) or started[-1]
    for each in started:
        each.process.terminate()
        rest = each.process.communicate(timeout=20)[0].decode()
        assert each.process.returncode == 0 or sys.platform == "win32", rest
        log = world.home.own / "pull2push.log"
        assert each.token not in "".join([*each.said, rest, log.read_text() if log.exists() else ""])


@pytest.mark.parametrize("era", ["auto", "legacy"])
@pytest.mark.parametrize("transport", ["stdio", "http", "sse"])
def test_the_sdks_client(world, serve, transport, era):
    served = None if transport == "stdio" else serve("--path", "/my/mcp")

    async def session():
        async with contextlib.AsyncExitStack() as stack:
            if transport == "stdio":
                arguments = [*COMMAND[1:], "mcp"]
                target = StdioServerParameters(
                    command=COMMAND[0], args=arguments, env=world.home.env, cwd=world.root
                )
            elif transport == "http":
                web = httpx2.AsyncClient(headers=served.headers, timeout=60, trust_env=False)
                target = streamable_http_client(served.url, http_client=await stack.enter_async_context(web))
            else:
                target = sse_client(f"http://{served.place}/sse", headers=served.headers)
            client = await stack.enter_async_context(Client(target, mode=era))
            assert (client.protocol_version == stdio.STATELESS_VERSION) == (era == "auto")
            assert "diagnostics" in [tool.name for tool in (await client.list_tools()).tools]
            answer = await client.call_tool("diagnostics", {"files": ["open"]})
            assert "open/b.ts:2:7 error TS2345" in answer.content[0].text
            assert (await client.call_tool("hover", {})).is_error
            [folder] = (await client.list_resources()).resources
            assert "2 errors" in (await client.read_resource(folder.uri)).contents[0].text
            [template] = (await client.list_resource_templates()).resource_templates
            one = await client.read_resource(template.uri_template.replace("{+path}", "open/b.ts"))
            assert "1 error in 1 checked file" in one.contents[0].text
            [prompt] = (await client.list_prompts()).prompts
            text = (await client.get_prompt(prompt.name)).messages[0].content.text
            assert "rank" in text and "TS2322" in text

    anyio.run(session)


@pytest.mark.large
@pytest.mark.parametrize("version", [*stdio.HANDSHAKE_VERSIONS, stdio.STATELESS_VERSION])
def test_the_answers_given_without_the_sdk_are_the_sdks(serve, connect, version):
    meta = {"protocolVersion": version, "clientCapabilities": {}, "clientInfo": HELLO["clientInfo"]}
    stateless = version == stdio.STATELESS_VERSION
    params = (
        {"_meta": {f"io.modelcontextprotocol/{key}": each for key, each in meta.items()}} if stateless else {}
    )
    opening = (
        ("server/discover", params) if stateless else ("initialize", HELLO | {"protocolVersion": version})
    )
    lists = [(f"{name}/list", params) for name in ("tools", "prompts", "resources", "resources/templates")]
    early, served = connect(ready=False), serve()
    for method, given in (opening, *lists):
        headers = {"MCP-Protocol-Version": version, "Mcp-Method": method}
        expected = json.loads(served.post({"method": method, "params": given}, **headers)[1])["result"]
        expected.get("capabilities", {}).pop("experimental", None)
        assert early.call(method, given) == expected


def test_a_wrong_token_host_origin_or_path_is_refused(world, serve):
    served = serve("--allow-host", "Tools.example", "--allow-origin", "https://ide.example/")
    ping = {"method": "ping"}
    wrong = [
        (401, {"Authorization": ""}),
        (401, {"Authorization": f"Bearer {served.token[:-1]}"}),
        (421, {"Host": "other.example"}),
        (421, {"Host": "localhost.other.example:80"}),
        (403, {"Origin": "https://other.example"}),
        (403, {"Origin": "http://localhost:1"}),
        (403, {"Origin": "null"}),
    ]
    for status, headers in wrong:
        assert [served.post(ping, path, **headers)[0] for path in ("/mcp", "/sse", "/sse/messages")] == [
            status
        ] * 3
        if "Host" not in headers:
            with (
                pytest.raises(InvalidStatus, match=str(status)),
                served.lsp(additional_headers=served.headers | headers),
            ):
                pass
    assert [served.post(ping, path)[0] for path in ("/", "/mcpx", "/lsp", "/mcp")] == [404, 404, 404, 200]
    with pytest.raises(InvalidStatus, match="404"), served.lsp("/mcp"):
        pass
    assert served.post(ping, Host="tools.example:8443", Origin="https://ide.example")[0] == 200
    assert served.place.startswith("127.0.0.1:")
    assert sys.platform == "win32" or (world.home.own / "serve-token").stat().st_mode & 0o077 == 0


@pytest.mark.skipif(sys.platform == "win32", reason="symbolic links need a privilege there")
def test_mcp_clients_reach_only_the_given_folders(world, serve):
    (world.root / "open/link").symlink_to(world.root / "closed")
    served, before = serve("open"), snapshot(world.root)
    secret = world.root / "closed/secret.ts"
    for name in (str(secret), secret.as_uri(), "../closed/secret.ts", "link/secret.ts", "link/missing.ts"):
        for tool, arguments in (("symbols", {"file": name}), ("diagnostics", {"files": [name]})):
            assert "outside the folders" in served.use(tool, **arguments)
    assert "outside the folders" in served.use("workspace_folders", register="..")
    answers = [
        served.use("references", symbol="price"),
        served.use("call_hierarchy", symbol="price"),
        served.use("symbols", query="hidden"),
        served.use("diagnostics", all=True),
    ]
    assert "b.ts:2:1" in answers[0] and "left out" in answers[0] and "1 error" in answers[3]
    assert not [text for text in answers if "secret" in text or "1234" in text]
    assert "outside" in served.use("rename", symbol="price", new_name="cost", apply=True)
    for target in ("../b.ts", "link/b.ts", str(world.folder / "b.ts")):
        assert "outside" in served.use("rename_file", file="b.ts", new_path=target, apply=True)
    assert snapshot(world.root) == before


def test_a_websocket_client_gets_a_publish_from_the_backend_that_mcp_uses(world, serve):
    served, file = serve(PULL2PUSH_TOKEN="a-token-of-the-users-own"), world.root / "open/b.ts"
    with served.lsp(additional_headers={}, subprotocols=["lsp", f"bearer.{served.token}"]) as client:
        client.call("initialize", {"capabilities": {}, "rootUri": (world.root / "open").as_uri()})
        client.open(file, FILES["open/b.ts"])
        assert client.errors(file) == [2345]
        world.write({"open/a.ts": "export function price(n: string) { return n; }\n"})
        assert client.errors(file) == []
        assert "No problems" in served.use("diagnostics", files=["open/b.ts"])
        status = served.use("status")
        assert status.count(": running") == 1 and "an LSP client" in status
        assert not client.all("window/showMessage")
        client.open(file, "unsaved")
        assert "--editor" in client.expect("window/showMessage")["params"]["message"]
    children = descendants(served.process.pid, "environ")
    assert children and not any("PULL2PUSH_TOKEN" in environment for environment in children.values())
    served.process.terminate()
    wait_until(lambda: all(map(ended, children)))


def test_with_editor_unsaved_text_counts(world, serve):
    with serve("--editor").lsp() as client:
        client.call("initialize", {"capabilities": {}})
        client.open(world.root / "open/a.ts", "export const a: string = 1;\n")
        assert client.errors(world.root / "open/a.ts") == [2322]


@pytest.mark.skipif(sys.platform == "win32", reason="symbolic links need a privilege there")
@pytest.mark.parametrize("flags", [[], ["--editor"]])
def test_lsp_clients_reach_only_the_given_folders(world, serve, flags):
    (world.root / "open/link").symlink_to(world.root / "closed")
    inner, outer = (world.root / "open").as_uri(), (world.root / "closed").as_uri()
    with serve("open", *flags).lsp() as client:
        for params in (
            {"rootUri": outer},
            {"rootPath": os.sep},
            {"workspaceFolders": [{"uri": outer, "name": ""}]},
        ):
            with pytest.raises(Refusal, match="outside"):
                client.call("initialize", {"capabilities": {}, **params})
        client.call("initialize", {"capabilities": {}, "rootUri": inner})
        ways = ("../closed", "%2E%2E/closed", "link", "..%5Cclosed")
        for uri in (f"{outer}/secret.ts", *(f"{inner}/{way}/secret.ts" for way in ways), "untitled:a.ts"):
            with pytest.raises(Refusal, match="outside"):
                client.call("textDocument/documentSymbol", {"textDocument": {"uri": uri}})
        client.open(world.root / "open/a.ts", FILES["open/a.ts"])
        at = {"textDocument": {"uri": f"{inner}/a.ts"}, "position": {"line": 0, "character": 17}}
        found = client.call("textDocument/references", at | {"context": {"includeDeclaration": False}})
        assert {each["uri"] for each in found} == {f"{inner}/b.ts"}
        with pytest.raises(Refusal, match="outside"):
            client.call("textDocument/rename", at | {"newName": "cost"})
        assert "secret" not in json.dumps(client.received)


@pytest.mark.parametrize("flags", [[], ["--editor"]])
def test_options_settings_and_commands_of_lsp_clients_reach_no_server(world, serve, server, flags):
    world.enable({"fake": server})
    world.write({"a.x": "BAD"})
    with serve(*flags).lsp() as client:
        client.handlers["workspace/configuration"] = lambda *_: [{"tool": "FROM_CLIENT"}]
        capabilities = {"workspace": {"configuration": True}}
        client.call(
            "initialize", {"capabilities": capabilities, "initializationOptions": {"tool": "FROM_CLIENT"}}
        )
        client.notify("workspace/didChangeConfiguration", {"settings": {"tool": "FROM_CLIENT"}})
        for method in ("workspace/executeCommand", "custom/anything"):
            with pytest.raises(Refusal, match="not offered"):
                client.call(method, {"command": "FROM_CLIENT"})
        client.open(world.root / "a.x", "BAD")
        client.expect(PUBLISH)
        server.process().call("workspace/configuration", {"items": [{}]})
        assert "FROM_CLIENT" not in json.dumps(server.process().received)


@pytest.mark.large
@pytest.mark.parametrize(
    ("arguments", "env", "cause"),
    [
        (["missing"], {}, "there is no folder"),
        (["--path", "/lsp"], {}, "is taken"),
        (["--port", "70000"], {}, "could not listen"),
        (["--server", "tyy"], {}, "no server named"),
        ([], {"PULL2PUSH_TOKEN": "short"}, "16 or more"),
    ],
)
def test_bad_options_are_named(world, arguments, env, cause):
    done = world.run("serve", "--port", "0", *arguments, **env)
    assert done.returncode == 2 and cause in done.stderr

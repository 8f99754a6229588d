"""The tools and extensions on real servers other than TypeScript 7."""

import json

import pytest

from tests.support import mcp, servers
from tests.support.mcp import places

connect = mcp.connect
GO = """package main

import "fmt"

type Shape interface{ Area() int }

type Box struct{ Side int }

func (b *Box) Area() int { return b.Side }

func main() {
\tbox := Box{}
\tfmt.Println(box.Area())
}
"""
RUST = """macro_rules! twice { ($x:expr) => { $x + $x }; }
pub fn double(n: i32) -> Option<i32> {
    Some(twice!(n))
}
#[test]
fn doubles() { double(1); }
"""


@pytest.fixture
def using(world, connect):
    def start(*names, **env):
        world.configure(enable=list(names))
        return connect(PATH=servers.path_for(names[0]), **env)

    return start


def trust(world):
    assert world.run("trust").returncode == 0


@pytest.mark.large
def test_gopls(world, using):
    needless = "require unused.invalid/x v0.0.0\n\nreplace unused.invalid/x => ./x\n"
    world.write(
        {
            "go.mod": f"module demo\n\ngo 1.22\n\n{needless}",
            "x/go.mod": "module unused.invalid/x\n",
            "m.go": GO,
        }
    )
    database = world.folder / "vulnerabilities"
    (database / "index").mkdir(parents=True)
    (database / "index/db.json").write_text(json.dumps({"modified": "2026-01-01T00:00:00Z"}))
    (database / "index/modules.json").write_text("[]")
    client = using("gopls", GOPROXY="off", GOVULNDB=database.as_uri(), GOFLAGS="-modcacherw")

    assert "- archive/tar" in client.use("go_known_packages", file="m.go")
    assert "Path: fmt" in client.use("go_imports", file="m.go")
    assert "Path: demo" in client.use("go_modules", file="m.go")
    assert "[interface Shape]" in client.use("type_hierarchy", file="m.go", symbol="Box")
    assert places(client.use("references", file="m.go", symbol="Box.Area")) == ["m.go:9:15", "m.go:13:18"]
    assert places(client.use("hover", file="m.go", symbol="box", members=True))[1:] == [
        "m.go:7:18",
        "m.go:9:15",
    ]
    assert "+\t\tSide: 0," in client.use("code_actions", file="m.go", line=12, column=10, title="Fill Box")
    assert "Move it yourself" in client.refused("rename_file", file="m.go", new_path="n.go")
    assert '+\t"os"' in client.use("go_add_import", file="m.go", import_path="os")
    assert (world.root / "m.go").read_text() == GO

    for tool in ("go_mod_tidy", "go_vulncheck"):
        assert "pull2push trust" in client.refused(tool, file="m.go")
    assert "pull2push trust" in client.refused(
        "code_actions", file="m.go", line=12, title="Add test", apply=True
    )
    trust(world)
    assert "Result" in client.use("go_vulncheck", file="m.go")
    client.use("go_mod_tidy", file="m.go", apply=True)
    assert "require" not in (world.root / "go.mod").read_text()
    assert '"os" imported and not used' in client.use(
        "go_add_import", file="m.go", import_path="os", apply=True
    )


@pytest.mark.large
def test_rust_analyzer(world, using):
    manifest = '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n'
    world.write(
        {
            "Cargo.toml": manifest,
            "src/lib.rs": "pub mod maths;\n",
            "src/maths.rs": RUST,
            ".gitignore": "target\n",
        }
    )
    client, file = using("rust-analyzer", CARGO_NET_OFFLINE="true"), "src/maths.rs"
    assert "pull2push trust" in client.refused("rust_runnables", file=file)
    trust(world)

    assert "expansion: n+n" in client.use("rust_expand_macro", file=file, symbol="twice", line=3)
    assert "src/lib.rs" in client.use("rust_parent_module", file=file)
    assert "Cargo.toml" in client.use("rust_cargo_toml", file=file)
    assert "enum.Option.html" in client.use("rust_external_docs", file=file, symbol="Option")
    assert "test maths::doubles" in client.use("rust_related_tests", symbol="double")
    assert "MACRO_RULES" in client.use("rust_syntax_tree", file=file)
    assert "test maths::doubles" in client.use("rust_runnables", file=file)
    assert "name: core" in client.use("rust_dependencies")
    client.use("rename", file="src/lib.rs", symbol="maths", new_name="sums", apply=True)
    assert (world.root / "src/lib.rs").read_text() == "pub mod sums;\n"
    client.use("rename_file", file="src/sums.rs", new_path="src/adds.rs", apply=True)
    assert (world.root / "src/lib.rs").read_text() == "pub mod adds;\n"
    assert (world.root / "src/adds.rs").read_text() == RUST
    assert client.use("rust_reload_workspace").startswith("Done.")


@pytest.mark.large
def test_clangd(world, using):
    header = "struct Base { int id; };\nstruct Kid : Base {};\nint area(int side);\n"
    source = '#include "s.h"\nint area(int side) { return side * side; }\n'
    world.write({"compile_flags.txt": "-xc++\n", "s.h": header, "s.cpp": source})
    client, at = using("clangd"), {"file": "s.cpp", "symbol": "area"}
    assert client.use("clangd_switch_source_header", file="s.cpp") == "s.h"
    assert "usr: c:@F@area#I#" in client.use("clangd_symbol_info", **at)
    assert "FunctionDecl" in client.use("clangd_ast", **at)
    assert places(client.use("definition", **at, kind="declaration")) == ["s.h:3:5"]
    assert "[struct Kid]" in client.use("type_hierarchy", file="s.h", symbol="Base", direction="subtypes")


def test_two_servers_for_one_file(world, using):
    text = "import os\nclass A: ...\nA( )\n"
    world.write({"pyproject.toml": "", "a.py": text, "b.py": "from a import A\n\nx: int = A()\n"})
    client = using("ty", "ruff")
    found = client.use("diagnostics", files=["a.py", "b.py"])
    assert "F401" in found and "invalid-assignment" in found
    client.use("code_actions", file="a.py", title="Remove unused import", apply=True)
    client.use("format", file="a.py", apply=True)
    assert "Wrote 2 files" in client.use("rename", symbol="A", new_name="Z", apply=True)
    assert (world.root / "a.py").read_text() == "class Z: ...\n\n\nZ()\n"
    assert (world.root / "b.py").read_text() == "from a import Z\n\nx: int = Z()\n"


@pytest.mark.large
@pytest.mark.parametrize(
    ("name", "files"),
    [
        (
            "pyright",
            {"pyproject.toml": "", "a.py": "def price(): ...\n", "b.py": "from a import price\nprice()\n"},
        ),
        (
            "typescript-language-server",
            {
                "tsconfig.json": "{}",
                "a.ts": "export function price() {}\n",
                "b.ts": 'import { price } from "./a";\nprice();\n',
            },
        ),
    ],
)
def test_the_first_answer_of_a_server_covers_unopened_files(world, connect, name, files):
    world.write(files)
    client, (_, first, second) = connect("--server", name, PATH=servers.path_for(name)), files
    assert f"{second}:2:1" in places(client.use("references", file=first, symbol="price"))
    assert "No new errors." in client.use("rename", symbol="price", new_name="cost", apply=True)
    assert (world.root / second).read_text() == files[second].replace("price", "cost")


def test_python_needs_no_configuration(world, connect):
    world.write(
        {
            "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n',
            "shop/__init__.py": "",
            "shop/fees.py": "def fee(n):\n    return n\n",
            "shop/cart.py": "from shop.fees import fee\n\ntotal = fee(1)\n",
            "tests/test_fees.py": 'from unittest import mock\n\nmock.patch("shop.fees.fee")\n',
        }
    )
    world.commit()
    client = connect()
    assert places(client.use("definition", symbol="fee")) == ["shop/fees.py:1:5"]
    answer = client.use("rename", file="shop/cart.py", symbol="fee", new_name="charge", apply=True)
    assert "Wrote 2 files" in answer and "No new errors." in answer
    assert places(answer) == ["tests/test_fees.py:3:23"]
    assert "Python in .: checked by" in client.use("status")


@pytest.mark.large
def test_go_needs_no_configuration_and_a_rename_crosses_modules(world, connect):
    world.write(
        {
            "fees/go.mod": "module x.invalid/fees\n\ngo 1.22\n",
            "fees/fees.go": "package fees\n\nfunc Fee() int { return 1 }\n",
            "go.mod": "module x.invalid/shop\n\ngo 1.22\n\n"
            "require x.invalid/fees v0.0.0\n\nreplace x.invalid/fees => ./fees\n",
            "main.go": 'package main\n\nimport "x.invalid/fees"\n\nfunc main() { _ = fees.Fee() }\n',
        }
    )
    world.commit()
    client = connect(PATH=servers.path_for("gopls"))
    assert "go_imports" in client.tools()
    at = {"file": "fees/fees.go", "symbol": "Fee"}
    assert client.use("references", **at).startswith("2 references:\nfees/fees.go:3:6")
    answer = client.use("rename", **at, new_name="Charge", apply=True)
    assert "Wrote 2 files" in answer and answer.endswith("No new errors.")

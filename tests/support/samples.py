"""A small project for each real server, with an edit that breaks it."""

import json
import os
import re
from dataclasses import dataclass, field, replace

from tests.support import servers


@dataclass
class Sample:
    # The file that is edited. Its `text` has one old problem, and `mistake` adds another as its last line.
    file: str
    language: str
    text: str
    mistake: str
    # A change to a word that breaks nothing.
    harmless: tuple[str, str]
    others: dict[str, str] = field(default_factory=dict)
    # A file without problems that `file` and `caller` use, and a text for it that breaks both.
    library: str = ""
    changed_library: str = ""
    caller: str = ""

    @property
    def broken(self):
        return self.text + self.mistake

    @property
    def reworded(self):
        return self.text.replace(*self.harmless)


_PYTHON = Sample(
    "main.py",
    "python",
    'from price import price\n\nold: str = 1\ntotal = price(1)\nword = "one"\n',
    "new: int = missing\n",
    ("one", "two"),
    {
        "price.py": "def price(cents: int) -> int:\n    return cents\n",
        "cart.py": "from price import price\n\ntotal = price(2)\n",
    },
    "price.py",
    "def price(cents: str) -> str:\n    return cents\n",
    "cart.py",
)

SAMPLES = {
    "ty": _PYTHON,
    "pyright": _PYTHON,
    "ruff": Sample("main.py", "python", 'old = absent\nword = "one"\n', "new = missing\n", ("one", "two")),
    "typescript-language-server": Sample(
        "main.ts",
        "typescript",
        'import { price } from "./price";\nexport const old: string = 1;\nprice(1);\nconsole.log("one");\n',
        "missing;\n",
        ("one", "two"),
        {
            "tsconfig.json": json.dumps({"compilerOptions": {"strict": True, "noEmit": True}}),
            "price.ts": "export function price(cents: number) { return cents; }\n",
            "cart.ts": 'import { price } from "./price";\nprice(2);\n',
        },
        "price.ts",
        "export function price(cents: string) { return cents; }\n",
        "cart.ts",
    ),
    "json": Sample("data.json", "json", '{"word": "one", "old": 01}\n', "]\n", ("one", "two")),
    "css": Sample(
        "site.css", "css", 'a { colr: red; content: "one"; }\n', "b { widht: 0; }\n", ("one", "two")
    ),
    "eslint": Sample(
        "main.js",
        "javascript",
        'absent("one");\n',
        "missing();\n",
        ("one", "two"),
        {"eslint.config.mjs": 'export default [{ rules: { "no-undef": "error" } }];\n'},
    ),
    "clangd": Sample(
        "main.c",
        "c",
        '#include "price.h"\nint old(void) { return absent; }\n'
        'int total(void) { return price(1); }\nconst char *word = "one";\n',
        "int fresh(void) { return missing; }\n",
        ("one", "two"),
        {
            "compile_flags.txt": "-std=c11\n",
            "price.h": "int price(int cents);\n",
            "cart.c": '#include "price.h"\nint cart(void) { return price(2); }\n',
        },
        "price.h",
        "int price(int cents, int tax);\n",
        "cart.c",
    ),
    "gopls": Sample(
        "main.go",
        "go",
        'package shop\n\nimport "shop/price"\n\nvar Old string = 1\n'
        'var Total = price.Of(1)\nvar Word = "one"\n',
        "var Fresh = missing\n",
        ("one", "two"),
        {
            "go.mod": "module shop\n\ngo 1.22\n",
            "price/price.go": "package price\n\nfunc Of(cents int) int { return cents }\n",
            "cart/cart.go": 'package cart\n\nimport "shop/price"\n\nvar Total = price.Of(2)\n',
        },
        "price/price.go",
        "package price\n\nfunc Of(cents string) string { return cents }\n",
        "cart/cart.go",
    ),
    "rust-analyzer": Sample(
        "src/lib.rs",
        "rust",
        "pub mod cart;\npub mod price;\npub fn old() -> bool { 1 }\n"
        'pub fn total() { price::of(1); }\npub const WORD: &str = "one";\n',
        "pub fn fresh() -> u8 { true }\n",
        ("one", "two"),
        {
            ".gitignore": "target\nCargo.lock\n",
            "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/price.rs": "pub fn of(cents: u8) -> u8 { cents }\n",
            "src/cart.rs": "pub fn total() { crate::price::of(2); }\n",
        },
        "src/price.rs",
        "pub fn of(cents: bool) -> bool { cents }\n",
        "src/cart.rs",
    ),
}

_LINTED = Sample("main.js", "javascript", 'debugger;\nconsole.log("one");\n', "debugger;\n", ("one", "two"))
# Their tests are marked as large.
MORE_SAMPLES = {
    "basedpyright": replace(
        _PYTHON, others=_PYTHON.others | {"pyrightconfig.json": '{"typeCheckingMode": "basic"}'}
    ),
    "pyrefly": replace(_PYTHON, others=_PYTHON.others | {"pyrefly.toml": ""}),
    "zuban": _PYTHON,
    "biome": replace(_LINTED, others={"biome.json": "{}"}),
    "oxlint": replace(_LINTED, others={".oxlintrc.json": "{}"}),
    "yaml": Sample("a.yaml", "yaml", "old: 1\nold: 2\nword: one\n", "word: 3\n", ("one", "two")),
    "tombi": Sample("a.toml", "toml", 'old = 1\nold = 2\nword = "one"\n', "word = 3\n", ("one", "two")),
    "bash": Sample("a.sh", "shellscript", "#!/bin/sh\nold=1\necho one\n", "new=2\n", ("one", "two")),
    "intelephense": Sample(
        "main.php",
        "php",
        "<?php\nabsent();\nprice(1);\necho 'one';\n",
        "missing();\n",
        ("one", "two"),
        {
            "composer.json": "{}",
            "price.php": "<?php\nfunction price($cents) { return $cents; }\n",
            "cart.php": "<?php\nprice(2);\n",
        },
        "price.php",
        "<?php\nfunction price($cents, $tax) { return $cents + $tax; }\n",
        "cart.php",
    ),
    "jdtls": Sample(
        "Main.java",
        "java",
        'class Main { String old = 1; }\nclass Total { int total = Price.of(1); String word = "one"; }\n',
        "class Fresh { int fresh = missing; }\n",
        ("one", "two"),
        {
            "Price.java": "class Price { static int of(int cents) { return cents; } }\n",
            "Cart.java": "class Cart { int total = Price.of(2); }\n",
        },
        "Price.java",
        "class Price { static int of(String cents) { return 1; } }\n",
        "Cart.java",
    ),
}


def files_in(text):
    """The file of each diagnostic in a report."""
    return sorted(re.findall(r"^(.+?):\d+:\d+ (?:error|warning)\b", text, re.MULTILINE))


def find(world, name):
    """Put a real server on this user's PATH."""
    world.home.env["PATH"] = os.pathsep.join([*servers.own_folders(name), world.home.env["PATH"]])
    world.home.env |= servers.GO


def install(world, name):
    """Make the world's project this server's sample, with that server enabled and the project trusted."""
    sample = (SAMPLES | MORE_SAMPLES)[name]
    find(world, name)
    world.write({sample.file: sample.text, ".gitignore": "node_modules\n"} | sample.others)
    if name in ("eslint", "typescript-language-server"):
        (world.root / "node_modules").symlink_to(servers.node_modules(), target_is_directory=True)
    world.commit()
    world.configure(enable=[name])
    assert world.run("trust").returncode == 0
    return sample

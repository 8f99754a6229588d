"""What a move does to the links in a web project, and which mentions it leaves, without any server."""

import json
import os

import pytest

from pull2push.languages.typescript.moves import relink
from pull2push.mcp import mentions

ALIASES = '// a comment\n{"compilerOptions": {"paths": {"@/*": ["./src/*"],}}}'


@pytest.fixture
def move(tmp_path):
    """Gives the texts that change, with None for an import that cannot follow, and the lines left over."""

    def run(old, new, files):
        files = {"package.json": '{"name": "app"}', "tsconfig.json": ALIASES} | files
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        paths = {str(tmp_path / name): name for name in files}
        old, new, changed = str(tmp_path / old), str(tmp_path / new), {}
        for each in reversed(relink(old, new, list(paths), {})):
            name = paths[each.path]
            changed[name] = each.new and each.applied(changed.get(name, files[name]))
        edited = {str(tmp_path / name): text for name, text in changed.items() if text}
        left = mentions.OfPath(str(tmp_path), old, new, list(paths)).find(edited)
        return changed, [f"{paths[at.path]}:{at.line + 1}" for at in left]

    return run


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("./a", "src/a.ts", "lib/b.ts", "../lib/b"),
        ("./a.js", "src/a.ts", "src/x/b.ts", "./x/b.js"),
        ("./a.js", "src/a.ts", "src/a.mts", "./a.mjs"),
        ("./a.ts", "src/a.ts", "src/b.tsx", "./b.tsx"),
        ("./a.test", "src/a.test.ts", "src/.b.ts", "./.b"),
        ("./a", "src/a.d.ts", "src/b.d.ts", "./b"),
        ("./a", "src/a/index.ts", "src/b/index.ts", "./b"),
        ("./a/index.js", "src/a/index.ts", "src/b/index.ts", "./b/index.js"),
        (".", "src/index.ts", "src/main.ts", "./main"),
        ("./a.svg?raw", "src/a.svg", "src/é f/a.svg", "./é f/a.svg?raw"),
        ("@/x/a", "src/x/a.ts", "src/y/b.ts", "@/y/b"),
        ("@/A.vue", "src/A.vue", "src/y/B.vue", "@/y/B.vue"),
        ("@/x/a", "src/x/a.ts", "lib/b.ts", None),
        ("./a", "src/a.ts", "src/it's.ts", None),
        ("package", "src/index.ts", "lib/main.ts", "package"),
    ],
)
def test_an_import_keeps_its_style(move, name, old, new, expected):
    text = f"/* 😀 */ import '{name}';\r\n"
    changed, left = move(old, new, {old: "", "src/use.ts": text})
    assert changed.get("src/use.ts", text) == (expected and text.replace(name, expected))
    assert not left or expected is None


USERS = {
    "a.ts": "new URL('@', import.meta.url); vi.mock('@'); jest.requireActual('@'); import(`@`);",
    "b.ts": "@Component({ templateUrl: '@', styleUrls: ['@'] }) class A {}".replace("@C", "C"),
    "a.css": "/* é */\r\na { b: url(@); c: URL( '@#x' ); d: image-set('@' 1x); composes: e from '@' }",
    "a.html": '<link href="@">\n<img\n  alt="😀" src=@ ><style>a { b: url("@") }</style>',
    "A.vue": '<script setup lang="ts" generic="T extends A<B>">\r\nimport a from "@"\r\n</script>\n'
    '<template><img v-if="a > 1" src="@" /></template><style src="@"></style>',
    "A.svelte": "<script>import a from '@';</script>{#if a < b}<p>it's</p>{/if}<style>a{b:url(@)}</style>",
    "A.astro": "---\nimport a from '@';\nconst b = <T,>(c) => '<script>';\n---\n<script>import '@';</script>",
}


@pytest.mark.parametrize("user", USERS)
@pytest.mark.parametrize("moves", ["the user", "the picture"])
def test_links_of_each_kind_follow(move, user, moves):
    files = {"src/logo.svg": "", f"src/{user}": USERS[user].replace("@", "./logo.svg")}
    name, expected = (user, "../logo.svg") if moves == "the user" else ("logo.svg", "./in/logo.svg")
    assert move(f"src/{name}", f"src/in/{name}", files) == (
        {f"src/{user}": USERS[user].replace("@", expected)},
        [],
    )


def test_style_sheets_keep_their_own_ways_of_naming(move):
    sheet = "// it's a comment\n@use 'vars' as v;\n@import \"base.css\", './vars';\na { b: url(a%20b.png) }\n"
    files = {"s/_vars.scss": "", "s/base.css": "", "s/a b.png": "", "s/main.scss": sheet}
    changed, _ = move("s/main.scss", "main.scss", files)
    assert changed == {
        "s/main.scss": "// it's a comment\n@use 's/vars' as v;\n@import \"s/base.css\", './s/vars';\n"
        "a { b: url(s/a%20b.png) }\n"
    }


def test_a_page_names_files_from_the_root(move):
    page = '<link href="/icon.svg">\n<script type="module" src="/src/main.tsx"></script>'
    files = {"index.html": page, "public/icon.svg": "", "src/main.tsx": '<use href="/icon.svg#a" />'}
    assert move("src/main.tsx", "app/start.tsx", files) == (
        {"index.html": page.replace("src/main", "app/start")},
        [],
    )
    changed, left = move("public/icon.svg", "public/i/icon.svg", files)
    assert (changed, left) == ({"index.html": page.replace("/icon", "/i/icon")}, ["src/main.tsx:1"])
    assert move("public/icon.svg", "src/icon.svg", files) == ({}, ["index.html:1", "src/main.tsx:1"])


def test_a_manifest_follows_and_its_aliases_stay(move):
    manifest = json.dumps(
        {"main": "src/a.ts", "exports": {".": ["./src/a.ts"]}, "imports": {"#a": "./src/a.ts"}}
    )
    files = {"package.json": manifest, "src/a.ts": "", "src/use.ts": "import '#a';"}
    assert move("src/a.ts", "lib/b.ts", files) == ({"package.json": manifest.replace("src/a", "lib/b")}, [])


def test_aliases_come_from_an_extended_configuration(move):
    files = {
        "tsconfig.json": '{"extends": "./.kit/tsconfig"}',
        ".kit/tsconfig.json": '{"compilerOptions": {"paths": {"$lib/*": ["../src/lib/*"]}}}',
        "src/lib/A.svelte": "",
        "src/page.svelte": "<script>import A from '$lib/A.svelte'</script>",
    }
    changed, _ = move("src/lib/A.svelte", "src/lib/ui/B.svelte", files)
    assert changed == {"src/page.svelte": "<script>import A from '$lib/ui/B.svelte'</script>"}


def test_a_folder_keeps_its_inner_links_and_a_hidden_file_is_named_in_full(move):
    files = {"src/a/x.ts": "import './y'; import '../z';", "src/a/y.ts": "", "src/z.ts": "import './a/x';"}
    changed, left = move("src/a", "src/b/c", files)
    assert changed == {"src/a/x.ts": "import './y'; import '../../z';", "src/z.ts": "import './b/c/x';"}
    assert not left
    files = {"lib/p/index.ts": "", "lib/q.ts": "", "lib/use.ts": "import './p';"}
    assert move("lib/q.ts", "lib/p.ts", files)[0] == {"lib/use.ts": "import './p/index';"}


def test_a_glob_and_a_template_keep_their_folder(move):
    text = "import.meta.glob<A>(['@p/*.ts', '!@p/a.ts', '@{a,b}.ts']);"
    text += "import(`@p/${a}.ts`); require.context('@p')"
    files = {"src/use.ts": text.replace("@", "./"), "src/p/a.ts": ""}
    assert move("src/use.ts", "src/in/use.ts", files) == ({"src/use.ts": text.replace("@", "../")}, [])
    assert move("src/p", "src/q/p", files) == (
        {"src/use.ts": files["src/use.ts"].replace("./p", "./q/p")},
        [],
    )


def test_what_only_looks_like_a_link_is_named_and_not_changed(move):
    files = {
        "src/App.ts": "// import './data.json'\nread('./parts/a.ts');\nload(`./parts/${a}`);\n",
        "src/data.json": "",
        "src/parts/a.ts": "",
        "notes.mdx": "import A from './src/App'\n<App></App>\nSee src/App.ts.\nother/App.ts\n@/App\n",
        "other/App.ts": "import './App';",
    }
    lines = ["src/App.ts:1", "src/App.ts:2", "src/App.ts:3", "notes.mdx:1", "notes.mdx:3", "notes.mdx:5"]
    assert move("src/App.ts", os.path.join("src", "in", "App.ts"), files) == ({}, lines)

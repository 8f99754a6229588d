import json
import os

import pytest

from pull2push.engine.detection import describe


@pytest.fixture
def parts(tmp_path, monkeypatch):
    monkeypatch.setenv("PULL2PUSH_HOME", str(tmp_path / "home"))
    root = tmp_path.resolve() / "my [projé]"

    def parts(files):
        for name, content in ({"package.json": {}} | files).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return describe(str(root), {"PATH": os.defpath})

    parts.root = root
    return parts


def judged(parts):
    return sorted(part.reason.partition(", with")[0] for part in parts if part.checker)


def refers(*paths, **more):
    return {"references": [{"path": path} for path in paths], **more}


def test_projects_that_only_a_solution_joins_are_judged_apart(parts):
    found = parts(
        {
            "tsconfig.json": refers("./tsconfig.app.json", "./tsconfig.node.json", files=[]),
            "tsconfig.app.json": {"include": ["src"]},
            "tsconfig.node.json": {"include": ["vite.config.ts"]},
        }
    )
    assert judged(found) == ["tsconfig.app.json", "tsconfig.node.json"]


def test_projects_that_need_each_other_are_one_part_in_the_order_of_their_build(parts):
    files = {"app/tsconfig.json": refers("../ui"), "ui/tsconfig.json": refers("../z/build.json")}
    found = parts(files | {"z/build.json": {}, "alone/tsconfig.json": {}})
    assert judged(found) == ["alone/tsconfig.json", "z/build.json, ui/tsconfig.json, app/tsconfig.json"]


def test_a_base_and_a_linters_file_are_no_projects_but_the_base_is_an_input(parts):
    found = parts(
        {
            "tsconfig.base.json": {"compilerOptions": {}},
            "tsconfig.eslint.json": {"include": ["**/*"]},
            "tsconfig.json": '\ufeff{\r\n  // as people write it\r\n  "extends": "./tsconfig.base",\r\n}',
            "tsconfig.test.json": {"extends": "./tsconfig.json", "include": ["tests"]},
        }
    )
    assert judged(found) == ["tsconfig.json", "tsconfig.test.json"]
    assert all("./tsconfig.base.json" in part.inputs for part in found if part.checker)


def test_a_root_that_packages_extend_leaves_their_files_to_them(parts):
    root, _ = parts({"tsconfig.json": {}, "a/tsconfig.json": {"extends": "../tsconfig.json"}})
    assert root.checker.leaves_out == (str(parts.root / "a"),)


def test_references_in_a_circle_and_to_nothing_end(parts):
    found = parts({"a/tsconfig.json": refers("../b", "../gone"), "b/tsconfig.json": refers("../a")})
    assert len(judged(found)) == 1


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({"node_modules/typescript/package.json": {"version": "5.4.5"}}, "5.4.5"),
        ({"package-lock.json": {"packages": {"node_modules/typescript": {"version": "5.6.3"}}}}, "5.6.3"),
        ({"package.json": {"devDependencies": {"typescript": "~4.9.5"}}}, "4.9.5"),
        ({"node_modules/typescript/package.json": {"version": "npm:other; rm -r"}}, "7.1.2"),
    ],
)
def test_without_trust_the_projects_version_is_a_private_copy(parts, files, version):
    (part,) = parts({"tsconfig.json": {}} | files)
    assert part.reason.endswith(f"a private copy of TypeScript {version}")


@pytest.mark.parametrize(
    ("files", "language", "mend"),
    [
        ({"deno.json": {}, "a.ts": ""}, "Deno", "deno check"),
        ({".flowconfig": "", "a.js": ""}, "Flow", "flow check"),
        ({".pnp.cjs": "", "tsconfig.json": {}}, "TypeScript", "yarn tsc"),
        ({"a.js": ""}, "JavaScript", "--checkJs"),
        ({"a.ts": ""}, "TypeScript", "tsc --init`"),
    ],
)
def test_what_cannot_be_judged_is_named_with_its_command(parts, files, language, mend):
    (part,) = parts(files)
    assert (part.language, part.checker) == (language, None)
    assert mend in part.gap

import os
import sys

import pytest

from pull2push.disk import mirror

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="making a symbolic link takes a privilege")


@pytest.fixture
def project(tmp_path):
    root = tmp_path.resolve() / "my projé"
    names = ("src/a.ts", "lib/b.ts", "gen/c.ts", "node_modules/dep/index.js", ".git/HEAD", "env/pyvenv.cfg")
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)
    (root / "node_modules/@my").mkdir()
    (root / "node_modules/@my/lib").symlink_to("../../lib")
    return root


def update(root, *arguments, **options):
    copy = root.parent / "copy"
    own = [str(root / name) for name in ("src/a.ts", "lib/b.ts")]
    return copy, mirror.update(str(root), str(copy), own, *arguments, **options)


def test_sources_are_copied_packages_linked_and_a_workspace_link_stays_inside(project):
    copy, _ = update(project)
    assert all(mirror.holds(str(copy), str(copy / name)) for name in ("src/a.ts", "gen/c.ts"))
    assert (copy / "node_modules/@my/lib/b.ts").resolve() == copy / "lib/b.ts"
    assert (copy / "node_modules/dep").resolve() == project / "node_modules/dep"
    assert (copy / "env").resolve() == project / "env"
    assert not (copy / ".git").exists()


def test_a_later_update_follows_edits_and_deletions_and_keeps_what_was_built(project):
    copy, had = update(project)
    (copy / "lib/b.d.ts").write_text("built")
    (project / "src/a.ts").write_text("edited")
    (project / "lib/b.ts").unlink()
    update(project, had)
    assert (copy / "src/a.ts").read_text() == "edited"
    assert os.listdir(copy / "lib") == ["b.d.ts"]


def test_nothing_is_written_through_a_link(project):
    copy, _ = update(project, is_written=lambda path: path.endswith("env"))
    mirror.write(str(copy), str(copy / "node_modules/dep/index.js"), b"earlier")
    mirror.remove(str(copy / "node_modules/dep"))
    assert (project / "node_modules/dep/index.js").read_text() == "node_modules/dep/index.js"
    assert not (copy / "env").exists()

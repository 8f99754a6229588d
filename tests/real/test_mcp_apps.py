"""Refactorings of stock applications with no configuration, judged by each one's own checker and build."""

import pytest

from tests.support import mcp
from tests.support.apps import APPS, settle_in
from tests.support.mcp import places

connect = mcp.connect
pytestmark = [pytest.mark.large, pytest.mark.timeout(600)]
LABEL = "export function label(count: number) {\n  return `${count} clicks`;\n}\n"


class Stock:
    def __init__(self, world, connect, name, files):
        self.app, self.root = APPS[name], world.root
        self.app.copy(world.root)
        world.write(files)
        if files:
            world.commit()
        settle_in(world, self.app)
        world.configure(stop_budget_seconds=55, cold_budget_seconds=55)
        assert world.run("trust").returncode == 0
        self.client = connect()

    def rename(self, file, symbol, new_name, **place):
        return self._clean("rename", file=file, symbol=symbol, new_name=new_name, **place)

    def move(self, file, new_path):
        return self._clean("rename_file", file=file, new_path=new_path)

    def _clean(self, tool, **arguments):
        answer = self.client.use(tool, **arguments, apply=True)
        assert "No new errors" in answer, answer
        return answer

    def builds(self):
        self.app.run(self.app.build, self.root)
        assert self.app.errors(self.root) == []


@pytest.fixture
def stock(world, connect):
    return lambda name, files=(): Stock(world, connect, name, dict(files))


def test_vite(stock):
    app = stock("vite")
    app.rename("src/App.tsx", "setCount", "setClicks")
    app.rename("src/App.tsx", "App", "Shop")
    app.move("src/App.tsx", "src/pages/home/Home.tsx")
    app.move("src/assets", "src/static/pictures")
    app.move("src/index.css", "src/styles/base.css")
    app.move("src/main.tsx", "src/start.tsx")
    assert "possible use" not in app.move("src/App.css", "src/pages/home/Home.css")
    app.builds()
    # JSX names the pictures of `public` by an address, which only the answer can point to.
    answer = app.client.use("rename_file", file="public/icons.svg", new_path="public/i/", apply=True)
    assert "src/pages/home/Home.tsx" in answer.split("possible use")[1] and "No new errors" not in answer


def test_vue(stock):
    view = "<script setup lang='ts'>\nimport { label } from '@/label'\n</script>\n\n"
    view += "<template>\n  <p :title='label(1)'>{{ label(2) }}</p>\n</template>\n"
    app = stock("vue", {"src/label.ts": LABEL, "src/views/AboutView.vue": view})
    found = app.client.use("references", file="src/label.ts", symbol="label").split("possible use")[0]
    assert [place for place in places(found) if ".vue" in place] == [
        f"src/views/AboutView.vue:{at}" for at in ("2:10", "6:14", "6:27")
    ]
    app.rename("src/label.ts", "label", "caption")
    app.rename("src/components/HelloWorld.vue", "msg", "greeting", line=3)
    app.move("src/label.ts", "src/text/caption.ts")
    app.move("src/components/HelloWorld.vue", "src/widgets/Hello.vue")
    app.move("src/App.vue", "src/shell/App.vue")
    app.move("src/assets", "src/static")
    app.builds()


def test_next(stock):
    # The stock layout downloads its fonts at build time.
    layout = 'import "./globals.css";\nimport { label } from "@/label";\n'
    layout += "export default function Layout({ children }: { children: React.ReactNode }) {\n"
    layout += "  return <html><body title={label(1)}>{children}</body></html>;\n}\n"
    app = stock("next", {"src/label.ts": LABEL, "src/app/layout.tsx": layout})
    app.rename("src/label.ts", "label", "caption")
    app.move("src/label.ts", "src/lib/caption.ts")
    app.move("src/app/globals.css", "src/styles/globals.css")
    answer = app.client.use("rename_file", file="src/app/page.tsx", new_path="src/app/shop/", apply=True)
    # Next's generated types name each page until its next build, and are not ours to write.
    assert "Wrote 1 file" in answer and not any(place.startswith("src/") for place in places(answer))
    app.builds()


def test_nest(stock):
    app = stock("nest")
    app.rename("src/app.service.ts", "AppService", "GreetingService")
    app.rename("src/app.service.ts", "getHello", "greet")
    app.move("src/app.service.ts", "src/greeting/greeting.service.ts")
    app.move("src/app.module.ts", "src/modules/root.module.ts")
    app.builds()


def test_a_rename_crosses_the_packages_of_a_workspace(stock):
    use = 'import { cents } from "@shop/money";\nexport const price = cents(1);\n'
    app = stock("pnpm", {"apps/web/src/price.ts": use})
    assert "Wrote 3 files" in app.rename("packages/money/src/index.ts", "cents", "toCents")
    # Its users know it by the package's name, and the manifests follow.
    assert "Wrote 1 file" in app.move("packages/money/src/index.ts", "packages/money/src/money.ts")
    assert "Wrote 2 files" in app.move("packages/money/src", "packages/money/lib")
    app.builds()

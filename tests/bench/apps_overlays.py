"""The sources that the benchmark lays over each stock application, and the edits that it makes to them.

A file with `thing` in its name is written for each of the goods, with `other` for the one before.
A line with `legacy` in it has an error from the start, which no edit touches.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

GOODS = ["apple", "bread", "cheese", "fig", "grape", "honey", "lemon", "mango", "olive", "plum"]


class Swap(NamedTuple):
    """Replace every `old` in a file."""

    old: str
    new: str


class Move(NamedTuple):
    target: str


@dataclass
class Overlay:
    files: dict = field(default_factory=dict)
    # By kind, and then by file: a Swap, a Move, a whole text, or None to delete it.
    breaking: dict = field(default_factory=dict)
    harmless: dict = field(default_factory=dict)

    def __or__(self, more):
        return Overlay(self.files | more.files, self.breaking | more.breaking, self.harmless | more.harmless)

    def texts(self):
        return {
            spelled(name, good): spelled(text, good) for name, text in self.files.items() for good in GOODS
        }


def spelled(text, good):
    for word, name in {"thing": good, "other": GOODS[GOODS.index(good) - 1]}.items():
        text = text.replace(word, name).replace(word.title(), name.title())
    return text


def _each(line):
    return "".join(spelled(line, good) for good in GOODS)


def _typescript(low, alias, high=None):
    """`low` holds the prices, and is imported as `alias`. `high` holds what uses them."""
    price, label, stock = f"{low}/thing/price.ts", f"{low}/thing/label.ts", f"{high or low}/thing-stock.ts"
    files = {
        f"{low}/index.ts": _each('export * from "./thing/price";\n'),
        price: """\
export interface Thing {
  name: string;
  cents: number;
}

export type ThingSize = "small" | "large";

export function thingPrice(cents: number) {
  return cents * 2;
}
""",
        label: """\
import { thingPrice, type Thing } from "./price";

export function thingLabel(item: Thing): string {
  const text: string = item.name;
  return text + thingPrice(item.cents).toFixed(2);
}
""",
        stock: f"""\
import {{ otherPrice }} from "{alias}";
import type {{ Other, OtherSize }} from "{alias}";

export const thingNeighbour: Other = {{ name: "other", cents: 1 }};
export const thingSize: OtherSize = "large";
export const thingTotal: number = otherPrice(3);
""",
    }
    breaking = {
        "parameter added": {price: Swap("(cents: number)", "(cents: number, _rate: number)")},
        "inferred return type": {price: Swap("return cents * 2", "return String(cents)")},
        "field renamed": {price: Swap("  name: string", "  title: string")},
        "union narrowed": {price: Swap('"small" | "large"', '"small"')},
        "export renamed": {price: Swap("function thingPrice", "function thingCost")},
        "local mistake": {label: Swap("text: string", "text: boolean")},
        "file deleted": {price: None},
        "file moved": {price: Move(f"{low}/thing/cost.ts")},
        "file added": {f"{low}/thing/extra.ts": 'import { thingPrice } from "./price";\nthingPrice("1");\n'},
    }
    harmless = {
        "body changed": {label: Swap("toFixed(2)", "toFixed(3)")},
        "export added": {price: Swap("export type", "export const thingTax = 7;\n\nexport type")},
        "unused file moved": {stock: Move(stock.replace("-stock", "-store"))},
    }
    return Overlay(files, breaking, harmless)


def _old_errors(path, head, line, tail=""):
    """A file with an old error for each of the goods, and edits that shift them."""
    first, _, rest = (head + _each(line) + tail).partition("\n")
    shift = {path: Swap(first, f"{first}\n")}
    return Overlay(
        {path: f"{first}\n{rest}"}, harmless={f"old errors shifted in {path.split('.')[-1]}": shift}
    )


def _old_typescript(folder, alias):
    head = f'import * as shop from "{alias}";\n\nexport const all = shop;\n'
    return _old_errors(f"{folder}/debts.ts", head, 'export const legacyThing: number = "thing";\n')


def _components(card, page, texts, prop, required, used, passed):
    """A card with one property, and a page that fills it. The last four are Swaps."""
    breaking = {
        "property's type changed": {card: prop},
        "property required": {card: required},
        "unknown name in a template": {card: used},
        "wrong value in a template": {page: passed},
        "component deleted": {card: None},
        "component moved": {card: Move(card.replace("Card", "Tile").replace("-card", "-tile"))},
    }
    harmless = {"markup changed": {page: Swap("section>", "article>")}}
    return Overlay(dict(zip((card, page), texts, strict=True)), breaking, harmless)


_REQUIRED = Swap("count: number", "count: number; unit: string")
_RETYPED = Swap("count: number", "count: boolean")
_UNKNOWN = Swap("{count}", "{count + amount}")
_PASSED = Swap("count={2}", 'count={"2"}')


def _react(alias):
    card = """\
export default function ThingCard({ count }: { count: number }) {
  return <b>{count}</b>;
}
"""
    page = f"""\
import {{ thingPrice }} from "{alias}";
import ThingCard from "./ThingCard";

export const ThingPage = () => (
  <section>
    <ThingCard count={{2}} />
    {{thingPrice(1).toFixed(2)}}
  </section>
);
"""
    names = "src/views/ThingCard.tsx", "src/views/ThingPage.tsx"
    return _components(*names, (card, page), _RETYPED, _REQUIRED, _UNKNOWN, _PASSED)


def _vue():
    card = """\
<script setup lang="ts">
defineProps<{ count: number }>();
</script>

<template><b>{{ count }}</b></template>
"""
    page = """\
<script setup lang="ts">
import { thingPrice } from "@/shop";
import ThingCard from "./ThingCard.vue";
</script>

<template>
  <section>
    <ThingCard :count="2" />
    {{ thingPrice(1).toFixed(2) }}
  </section>
</template>
"""
    names = "src/views/ThingCard.vue", "src/views/ThingPage.vue"
    swaps = _RETYPED, _REQUIRED, Swap("{{ count", "{{ amount"), Swap(':count="2"', 'count="2"')
    head = '<script setup lang="ts">\nimport * as shop from "@/shop";\n</script>\n<template>\n'
    old = _old_errors("src/views/Debts.vue", head, "  {{ shop && legacyThing }}\n", "</template>\n")
    routes = {"src/views/thing-route.ts": 'export { default as ThingPage } from "./ThingPage.vue";\n'}
    return _components(*names, (card, page), *swaps) | old | Overlay(routes)


def _svelte():
    card = """\
<script lang="ts">
  let { count }: { count: number } = $props();
</script>

<b>{count}</b>
"""
    page = """\
<script lang="ts">
  import { thingPrice } from "$lib/shop";
  import ThingCard from "$lib/ThingCard.svelte";

  let { data } = $props();
</script>

<section>
  <ThingCard count={2} />
  {thingPrice(1).toFixed(2)}
  {data.heading}
</section>
"""
    names = "src/lib/ThingCard.svelte", "src/routes/thing/+page.svelte"
    load = "src/routes/thing/+page.ts"
    route = Overlay(
        {load: "export function load({ url }) {\n  return { heading: url.pathname };\n}\n"},
        {"loaded data renamed": {load: Swap("heading:", "title:")}},
        {"route added": {"src/routes/thing/[id]/+page.ts": _SVELTE_ROUTE}},
    )
    head = '<script lang="ts">\n  import * as shop from "$lib/shop";\n</script>\n'
    old = _old_errors("src/lib/Debts.svelte", head, "{shop && legacyThing}\n")
    return _components(*names, (card, page), _RETYPED, _REQUIRED, _UNKNOWN, _PASSED) | route | old


_SVELTE_ROUTE = """\
import type { PageLoad } from "./$types";

export const load: PageLoad = ({ params }) => ({ id: params.id });
"""


def _astro():
    card = """\
---
type Props = { count: number };
const { count } = Astro.props;
---

<b>{count}</b>
"""
    page = """\
---
import { thingPrice } from "../shop";
import ThingCard from "../components/ThingCard.astro";
---

<section>
  <ThingCard count={2} />
  {thingPrice(1).toFixed(2)}
</section>
"""
    names = "src/components/ThingCard.astro", "src/pages/thing.astro"
    head = "<h1>Debts</h1>\n"
    old = _old_errors("src/pages/debts.astro", head, "<p>{legacyThing}</p>\n")
    return _components(*names, (card, page), _RETYPED, _REQUIRED, _UNKNOWN, _PASSED) | old


def _angular():
    """Its old errors are in a template, as one elsewhere would keep `ngc` from checking templates."""
    card, page, template = (f"src/app/thing-{name}" for name in ("card.ts", "page.ts", "page.html"))
    component = 'import { Component } from "@angular/core";\n'
    files = {
        card: """\
import { Component, input } from "@angular/core";

@Component({
  selector: "thing-card",
  template: "<b>{{ count() }}</b>",
})
export class ThingCard {
  count = input<number>();
}
""",
        page: f"""{component}\
import {{ thingPrice }} from "../shop";
import {{ ThingCard }} from "./thing-card";

@Component({{
  selector: "thing-page",
  imports: [ThingCard],
  templateUrl: "./thing-page.html",
}})
export class ThingPage {{
  heading = "Thing";
  price = thingPrice;
}}
""",
        template: """\
<section>
  <h1>{{ heading }}</h1>
  <thing-card [count]="2" />
  {{ price(1).toFixed(2) }}
</section>
""",
        "src/app/debts.ts": component
        + '\n@Component({ templateUrl: "./debts.html" })\nexport class Debts {}\n',
    }
    breaking = {
        "input's type changed": {card: Swap("input<number>", "input<boolean>")},
        "input required": {card: Swap("  count =", "  unit = input.required<string>();\n  count =")},
        "selector renamed": {card: Swap('"thing-card"', '"thing-tile"')},
        "member renamed": {page: Swap("heading =", "title =")},
        "unknown name in an inline template": {card: Swap("count() }}", "amount() }}")},
        "wrong value in a template": {template: Swap('[count]="2"', 'count="2"')},
        "template deleted": {template: None},
    }
    harmless = {"markup changed": {template: Swap("section>", "article>")}}
    old = _old_errors("src/app/debts.html", "<h1>Debts</h1>\n", "<p>{{ legacyThing }}</p>\n")
    return Overlay(files, breaking, harmless) | old


def _nest():
    service, controller = "src/goods/thing.service.ts", "src/goods/thing.controller.ts"
    files = {
        service: """\
import { Injectable } from '@nestjs/common';
import { thingPrice } from 'src/shop';

@Injectable()
export class ThingService {
  find(id) {
    return { id, price: thingPrice(1) };
  }
}
""",
        controller: """\
import { Controller, Get } from '@nestjs/common';
import { ThingService } from './thing.service';

@Controller('thing')
export class ThingController {
  constructor(private readonly service: ThingService) {}

  @Get()
  id(): string {
    return this.service.find(process.env.SHOP).id;
  }
}
""",
    }
    breaking = {
        "method renamed": {service: Swap("find(id)", "findOne(id)")},
        "method made private": {service: Swap("  find(id)", "  private find(id)")},
        "decorator not imported": {controller: Swap("Controller, Get", "Controller")},
    }
    test = "import * as request from 'supertest';\n\nit('thing', () => request('/').get('/thing'));\n"
    return Overlay(files, breaking, {"test added": {"test/thing.e2e-spec.ts": test}})


def _shop(folder, alias):
    return _typescript(folder, alias) | _old_typescript(folder, alias)


def _pnpm():
    view = 'import { thingPrice } from "@shop/money/shop";\n\ndocument.title = thingPrice(1).toFixed(2);\n'
    manifest = """\
{
  "name": "@shop/money",
  "type": "module",
  "exports": { ".": "./src/index.ts", "./shop": "./src/shop/index.ts" },
  "devDependencies": { "typescript": "5.9.3" }
}
"""
    files = {"apps/web/src/thing.ts": view, "packages/money/package.json": manifest}
    alias, orders = "@shop/money/shop", "packages/orders/src"
    shop = _typescript("packages/money/src/shop", alias, orders)
    return shop | _old_typescript(orders, alias) | Overlay(files)


OVERLAYS = {
    "vite": _shop("src/shop", "../shop") | _react("../shop"),
    "next": _shop("src/shop", "@/shop") | _react("@/shop"),
    "nest": _shop("src/shop", "src/shop") | _nest(),
    "vue": _shop("src/shop", "@/shop") | _vue(),
    "sveltekit": _shop("src/lib/shop", "$lib/shop") | _svelte(),
    "astro": _shop("src/shop", "../shop") | _astro(),
    "angular": _typescript("src/shop", "../shop") | _angular(),
    "pnpm": _pnpm(),
}

"""What the benchmark lays over the applications in Python, Go and Rust. See apps_overlays.py."""

from tests.bench.apps_overlays import Move, Overlay, Swap, _each


def _python(folder, package, *, typed):
    """Without `typed`, only what fails at run time counts as breaking."""
    price, label, stock = (f"{folder}/thing_{name}.py" for name in ("price", "label", "stock"))
    debts = f"{folder}/debts.py"
    files = {
        f"{folder}/__init__.py": _each("from .thing_price import thing_cost as thing_cost\n"),
        price: """\
from dataclasses import dataclass


@dataclass
class Thing:
    name: str
    cents: int


def thing_cost(cents: int) -> int:
    return cents * 2
""",
        label: """\
from .thing_price import Thing, thing_cost


def thing_label(item: Thing) -> str:
    text: str = item.name
    return text + format(thing_cost(item.cents), "d")
""",
        stock: f"""\
from {package} import other_cost
from {package}.other_price import Other

NEIGHBOUR = Other(name="other", cents=1)
TOTAL: int = other_cost(3)
""",
        debts: '"""Debts."""\n' + _each("THING = legacy_thing\n"),
    }
    breaking = {
        "parameter added": {price: Swap("(cents: int)", "(cents: int, rate: int)")},
        "field renamed": {price: Swap("    name: str", "    title: str")},
        "function renamed": {price: Swap("def thing_cost", "def thing_fee")},
        "unknown name": {label: Swap("return text", "return txt")},
        "file deleted": {price: None},
        "file moved": {price: Move(f"{folder}/thing_fee.py")},
        "file added": {
            f"{folder}/thing_extra.py": "from .thing_price import thing_cost\n\nthing_cost(1, 2)\n"
        },
    }
    if typed:
        breaking["return type changed"] = {
            price: Swap("-> int:\n    return cents * 2", "-> str:\n    return str(cents)")
        }
        breaking["local mistake"] = {label: Swap("text: str", "text: bool")}
    harmless = {
        "body changed": {label: Swap('"d"', '"3d"')},
        "comment added": {price: Swap("@dataclass", "# One of the goods.\n@dataclass")},
        "unused file moved": {stock: Move(stock.replace("_stock", "_store"))},
        "old errors shifted": {debts: Swap('"""Debts."""', '"""Debts."""\n')},
    }
    return Overlay(files, breaking, harmless)


def _go():
    price, label, test = (f"lib/thing/{name}.go" for name in ("price", "label", "price_test"))
    stock, debts = "svc/thingstock/stock.go", "svc/debts/debts.go"
    files = {
        price: """\
package thing

type Item struct {
\tName  string
\tCents int
}

func Price(cents int) int { return cents * 2 }

func Tax(cents int) int { return cents / 5 }
""",
        label: """\
package thing

import "strconv"

func Label(item Item) string {
\tvar text string = item.Name
\treturn text + strconv.Itoa(Price(item.Cents))
}
""",
        test: 'package thing\n\nimport "testing"\n\nfunc TestLabel(t *testing.T) { t.Log("fine") }\n',
        stock: """\
package thingstock

import "example.test/lib/other"

var Neighbour = other.Item{Name: "other", Cents: 1}
var Total int = other.Price(3)
var Due int = other.Tax(3)
var Text = other.Label(Neighbour)
""",
        debts: "package debts\n" + _each('var legacyThing int = "thing"\n'),
    }
    breaking = {
        "parameter added": {price: Swap("Price(cents int)", "Price(cents int, rate int)")},
        "parameter added for another module": {price: Swap("Tax(cents int)", "Tax(cents int, rate int)")},
        "return type for another module": {price: Swap("int { return cents / 5 }", "bool { return true }")},
        "field renamed": {price: Swap("\tName ", "\tTitle")},
        "local mistake": {label: Swap("text string", "text bool")},
        "unused import": {stock: Swap("import ", 'import "os"\nimport ')},
        "file deleted": {label: None},
        "package added": {"lib/thing/extra/extra.go": 'package extra\n\nvar Count int = "one"\n'},
    }
    harmless = {
        "body changed": {price: Swap("cents * 2", "cents*2 + 1")},
        "file moved": {stock: Move(stock.replace("stock.go", "store.go"))},
        "old errors shifted": {debts: Swap("package debts", "package debts\n")},
    }
    return Overlay(files, breaking, harmless)


def _rust():
    price, label, debts = "src/thing_price.rs", "src/thing_label.rs", "examples/debts.rs"
    test = "tests/thing.rs"
    files = {
        "src/lib.rs": _each("pub mod thing_label;\npub mod thing_price;\n"),
        price: """\
pub struct Thing {
    pub name: String,
    pub cents: u32,
}

pub fn price(cents: u32) -> u32 {
    cents * 2
}

pub fn tax(cents: u32) -> u32 {
    cents / 5
}
""",
        label: """\
use crate::other_price::{Other, price};

pub fn label(item: Other) -> String {
    let text: String = item.name.clone();
    format!("{text} {} {}", price(item.cents), item.name)
}
""",
        test: "#[test]\nfn taxes() {\n    assert_eq!(shop::thing_price::tax(5), 1);\n}\n",
        debts: "fn main() {}\n" + _each('pub const LEGACY_Thing: u8 = "thing";\n'),
    }
    breaking = {
        "parameter added": {price: Swap("price(cents: u32)", "price(cents: u32, _rate: u32)")},
        "parameter added for a test": {price: Swap("tax(cents: u32)", "tax(cents: u32, _rate: u32)")},
        "field renamed": {price: Swap("pub name", "pub title")},
        "function made private": {price: Swap("pub fn price", "fn price")},
        "use after a move": {label: Swap(".clone()", "")},
        "local mistake": {label: Swap("text: String", "text: bool")},
        "file deleted": {price: None},
    }
    harmless = {
        "body changed": {price: Swap("cents * 2", "cents * 2 + 1")},
        "comment added": {label: Swap("pub fn label", "/// For the shelf.\npub fn label")},
        "old errors shifted": {debts: Swap("fn main() {}", "fn main() {}\n")},
    }
    return Overlay(files, breaking, harmless)


OVERLAYS = {
    "flask": _python("src/flask/shop", "flask.shop", typed=True),
    "django": _python("django/shop", "django.shop", typed=False),
    "go": _go(),
    "rust": _rust(),
}

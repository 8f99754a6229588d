"""Draws an agent's step and an editor's edit: python -m tests.bench.chart FILE.json OUT.svg"""

import argparse
import json
from pathlib import Path

from tests.bench.proxy import EDIT, FLOOR
from tests.bench.turns import EXPORTED, FULL, INCREMENTAL, PRIVATE

# Both have a contrast of about 4:1 on white and on a near-black page, so the chart needs no background.
_GREY, _BLUE = "#767d86", "#2f7df6"
_WIDTH, _LEFT, _RIGHT, _LINE, _GAP = 680, 310, 70, 19, 14
_OURS = "pull2push"


def _steps(rows):
    groups = {}
    for row in rows:
        if row["measure"] in (PRIVATE, EXPORTED) and row["against"] in (INCREMENTAL, FULL):
            name = row["measure"].partition(", ")[2]
            groups.setdefault(name, {_OURS: row["figure"]})[row["against"]] = row["baseline"]
    return groups


def _edits(rows):
    groups = {}
    for row in rows:
        name, _, measure = row["measure"].partition(": ")
        if measure == EDIT:
            label = "one bare pull (the floor)" if row["against"] == FLOOR else row["against"]
            groups.setdefault(name, {_OURS: row["figure"]})[label] = row["baseline"]
    return groups


# For each section of the benchmark: its title, and what gives its milliseconds by group and subject.
_PANELS = {
    "turns": ("An agent's step, on a project of 1,223 files (median; shorter is better)", _steps),
    "proxy": ("In an editor, from an edit to its error, with 20 files open", _edits),
}


def draw(panels):
    """Each panel has a scale of its own."""
    parts, y = [f"<title>{'. '.join(panels)}</title>"], 0
    for title, groups in panels.items():
        scale = (_WIDTH - _LEFT - _RIGHT) / max(value for each in groups.values() for value in each.values())
        parts.append(f'<text x="4" y="{y + 18}" font-weight="bold">{title}</text>')
        y += _LINE + _GAP
        for name, values in groups.items():
            parts.append(f'<text x="4" y="{y + 12}" font-weight="bold">{name}</text>')
            for label, value in values.items():
                parts.append(_bar(label, value, value * scale, y))
                y += _LINE
            y += _GAP
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{y}" viewBox="0 0 {_WIDTH} {y}" '
        f'role="img" font-family="sans-serif" font-size="13" fill="{_GREY}">\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )


def _bar(label, value, width, y):
    style = f' fill="{_BLUE}" font-weight="bold"' if label == _OURS else ""
    return (
        f'<g{style}><text x="{_LEFT - 8}" y="{y + 12}" text-anchor="end">{label}</text>'
        f'<rect x="{_LEFT}" y="{y + 1}" width="{width:.1f}" height="13"/>'
        f'<text x="{_LEFT + width + 6:.1f}" y="{y + 12}">{value:,.{int(value < 20)}f} ms</text></g>'
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("picture", type=Path)
    args = parser.parse_args()
    results = json.loads(args.results.read_text())
    panels = {
        title: read(results[section]) for section, (title, read) in _PANELS.items() if section in results
    }
    if not panels:
        parser.error(f"{args.results} has no figures of the sections {' or '.join(_PANELS)}")
    args.picture.write_text(draw(panels))


if __name__ == "__main__":
    main()

"""Puts a run's results in the docs: a headline and a chart on one page, and all the tables on another."""

import math
from html import escape
from pathlib import Path

from results import Speedup

DOCS = Path(__file__).parents[2] / "docs"
WIDTH, LEFT, RIGHT, TOP, ROW = 760, 190, 700, 84, 34
SERIES = {"parquetfs cat": "#0b62a4", "first read through a mount": "#e08a1e"}


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.0f}" width="{width:.1f}" height="{height:.0f}" fill="{colour}"/>'


def chart(groups: dict[str, list[Speedup]]) -> str:
    """Bars on a logarithmic axis that start at 1, so that a loss points left."""
    ratios = [1, 4, *(ratio for group in groups.values() for each in group for ratio in (each.cat, each.mount))]
    low, high = math.floor(math.log2(min(ratios) / 1.1)), math.ceil(math.log2(max(ratios)))
    bottom = TOP + ROW * sum(len(group) + 1 for group in groups.values())

    def x_of(ratio: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log2(ratio) - low) / (high - low)

    parts = [box(0, 0, WIDTH, bottom + 36, "white")]
    parts.append(text(16, 28, "Speed-up over the fastest peer", 'font-size="17" font-weight="bold"'))
    for n, (name, colour) in enumerate(SERIES.items()):
        parts += [box(16 + 130 * n, 44, 12, 12, colour), text(34 + 130 * n, 55, name)]
    for tick in (2.0**power for power in range(low, high + 1)):
        parts.append(box(x_of(tick), TOP, 1, bottom - TOP, "#333" if tick == 1 else "#ddd"))
        parts.append(text(x_of(tick), bottom + 20, f"{tick:g}×", 'text-anchor="middle"'))
    y = TOP
    for title, group in groups.items():
        parts.append(text(16, y + 20, title, 'font-weight="bold" font-size="12"'))
        for each in group:
            y += ROW
            parts.append(text(16, y + 17, each.workload))
            for top, ratio, colour in zip((y, y + 13), (each.cat, each.mount), SERIES.values(), strict=True):
                start, end = sorted((x_of(1), x_of(ratio)))
                parts.append(box(start, top, end - start, 12, colour))
                parts.append(text(end + 5, top + 10, f"{ratio:.2f}", 'font-size="11"'))
        y += ROW
    frame = f'width="{WIDTH}" height="{bottom + 36}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *parts, "</svg>\n"])


def replace_part(page: Path, part: str, lines: list[str]) -> None:
    begin, end = f"<!-- begin {part}: written by tests/bench/run.sh -->", f"<!-- end {part} -->"
    before, rest = page.read_text().split(begin)
    page.write_text("\n".join([before + begin, "", *lines, "", end + rest.split(end)[1]]))


def publish_tables(lines: list[str], part: str) -> None:
    replace_part(DOCS / "benchmark.md", part, lines)


def publish_headline(lines: list[str], speedups: dict[str, list[Speedup]]) -> None:
    (DOCS / "performance.svg").write_text(chart(speedups))
    picture = "![Each workload's speed-up over the fastest peer](performance.svg)"
    replace_part(DOCS / "performance.md", "headline", [*lines, "", picture])

"""The table as Markdown, and as a bar chart in SVG."""

import math
from dataclasses import dataclass
from xml.sax.saxutils import escape

SERIES = [("-O1", "#9ecae1"), ("-O2", "#08519c"), ("ceiling", "#bdbdbd")]
_LEFT, _WIDTH, _TOP, _BAR, _GAP = 170, 520, 56, 11, 10


@dataclass(frozen=True)
class Row:
    name: str
    microseconds: float
    barriers: dict[str, int]
    speedups: dict[str, float]
    """By the labels of `SERIES`; a kernel may have no ceiling."""
    restructured_by: str
    racecheck: str


def markdown(rows: list[Row]) -> str:
    lines = [
        "| Kernel | Time, µs | Barriers: as built, `-O1`, `-O2` | `-O1` | `-O2` | Ceiling | Restructured by |",
        "|---|--:|--:|--:|--:|--:|---|",
    ]
    for row in rows:
        barriers = ", ".join(str(row.barriers[label]) for label in ("original", "-O1", "-O2"))
        speedups = " | ".join(f"{row.speedups[label]:.3f}" if label in row.speedups else "" for label, _ in SERIES)
        lines.append(f"| `{row.name}` | {row.microseconds:.1f} | {barriers} | {speedups} | {row.restructured_by} |")
    return "\n".join(lines) + "\n"


def svg(rows: list[Row], title: str) -> str:
    """Bars start at 1, so a loss points left."""
    values = [value for row in rows for value in row.speedups.values()]
    low, high = math.floor(min(*values, 0.95) * 10) / 10, math.ceil(max(*values, 1.05) * 10) / 10
    pitch = len(SERIES) * _BAR + _GAP
    bottom = _TOP + len(rows) * pitch

    def x(value: float) -> float:
        return round(_LEFT + (value - low) / (high - low) * _WIDTH, 1)

    def text(at: float, y: float, content: str, style: str = "") -> str:
        return f'<text x="{at}" y="{y}" {style}>{escape(content)}</text>'

    parts = ['<rect width="100%" height="100%" fill="white"/>', text(12, 20, title, 'font-weight="bold"')]
    for index, (label, colour) in enumerate(SERIES):
        left = _LEFT + 70 * index
        parts.append(f'<rect x="{left}" y="32" width="10" height="10" fill="{colour}"/>')
        parts.append(text(left + 14, 41, "ceiling: every barrier narrowed, racy" if label == "ceiling" else label))
    for tenth in range(round(low * 10), round(high * 10) + 1):
        at, colour = x(tenth / 10), "black" if tenth == 10 else "#e5e5e5"
        parts.append(f'<line x1="{at}" x2="{at}" y1="{_TOP - 4}" y2="{bottom}" stroke="{colour}"/>')
        parts.append(text(at, bottom + 14, f"{tenth / 10:.1f}x", 'text-anchor="middle"'))
    for number, row in enumerate(rows):
        top = _TOP + number * pitch
        parts.append(text(_LEFT - 8, top + 2 * _BAR - 2, row.name, 'text-anchor="end"'))
        for index, (label, colour) in enumerate(SERIES):
            if label not in row.speedups:
                continue
            value, y = row.speedups[label], top + index * _BAR
            start, end = sorted((x(1), x(value)))
            parts.append(f'<rect x="{start}" y="{y}" width="{end - start:.1f}" height="{_BAR - 1}" fill="{colour}"/>')
            parts.append(text(end + 4, y + _BAR - 2, f"{value:.2f}", 'font-size="10"'))
    size = f'width="{_LEFT + _WIDTH + 50}" height="{bottom + 24}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([opening, *parts, "</svg>"]) + "\n"

"""Draws docs/performance.svg from the table of training steps in docs/performance.md."""

import re
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"
# A row's workload, Cornu's time, and the fastest peer's time and name.
ROW = re.compile(r"^\| `(\w+)`[^|]*\| \d+ \| ([\d.]+) \| ([\d.]+), ([^|]+?) \|", re.MULTILINE)
LEFT, FULL, TOP, PITCH = 100, 400, 44, 44


def bar(y: int, share: float, colour: str, label: str) -> str:
    width = round(FULL * share)
    return (
        f'<rect x="{LEFT}" y="{y}" width="{width}" height="15" fill="{colour}"/>'
        f'<text x="{LEFT + width + 6}" y="{y + 12}">{label}</text>'
    )


def main() -> None:
    rows = ROW.findall((DOCS / "performance.md").read_text())
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{TOP + PITCH * len(rows)}" '
        'font-family="sans-serif" font-size="12" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="24" font-size="14">A training step, beside the fastest peer (shorter is better)</text>',
    ]
    for index, (workload, ours, theirs, peer) in enumerate(rows):
        y = TOP + PITCH * index
        longest = max(float(ours), float(theirs))
        lines.append(f'<text x="10" y="{y + 20}">{workload}</text>')
        lines.append(bar(y, float(ours) / longest, "#1f6feb", f"{ours} ms, Cornu"))
        lines.append(bar(y + 17, float(theirs) / longest, "#b0b7c0", f"{theirs} ms, {peer}"))
    (DOCS / "performance.svg").write_text("\n".join([*lines, "</svg>", ""]))


if __name__ == "__main__":
    main()

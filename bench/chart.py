"""Results as an SVG bar chart of the ratios to the fastest peer."""

import math

from suite import Result

WIDTH = 760
LEFT = 210  # Where the bars start.
TOP = 56
ROW = 24
COLOURS = ("#2b6cb0", "#dd8a2e")


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{content}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="9" fill="{colour}"/>'


def chart(results: list[Result]) -> str:
    ratios = {result.case: result.ratio for result in results if result.ratio}
    labels = {case: case.problem.replace("/", " ") + " *" * case.is_held_out for case in ratios}
    rows = list(dict.fromkeys(labels.values()))
    colours = dict(zip(sorted({case.threads for case in ratios}), COLOURS, strict=False))
    most = math.ceil(max(ratios.values(), default=1))
    scale = (WIDTH - LEFT - 40) / most
    bottom = TOP + ROW * len(rows)

    title = "Time of the fastest peer over Weft's; * marks a held-out shape"
    parts = ['<rect width="100%" height="100%" fill="white"/>', text(LEFT, 18, title)]
    for place, (threads, colour) in enumerate(colours.items()):
        x = LEFT + 110 * place
        parts += [
            bar(x, 30, 16, colour),
            text(x + 22, 39, f"{threads} thread{'s' * (threads > 1)}"),
        ]
    for tick in range(most + 1):
        x = round(LEFT + tick * scale)
        stroke = "#333" if tick == 1 else "#ddd"
        parts.append(f'<path d="M{x} {TOP - 4}V{bottom}" stroke="{stroke}"/>')
        parts.append(text(x, bottom + 16, f"{tick}x", 'text-anchor="middle"'))
    for place, label in enumerate(rows):
        parts.append(text(LEFT - 8, TOP + ROW * place + 14, label, 'text-anchor="end"'))
    for case, ratio in ratios.items():
        y = TOP + ROW * rows.index(labels[case]) + 10 * list(colours).index(case.threads)
        parts.append(bar(LEFT, y, ratio * scale, colours[case.threads]))
        parts.append(text(LEFT + ratio * scale + 4, y + 8, f"{ratio:.2f}", 'font-size="9"'))

    size = f'width="{WIDTH}" height="{bottom + 28}"'
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    )
    return "\n".join([start, *parts, "</svg>\n"])

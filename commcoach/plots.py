"""Plots as image URLs, so that their styles need no exception from the page's security policy."""

from collections.abc import Mapping, Sequence
from typing import Any

_COLOURS = ("#0b6b5d", "#2b6cb0", "#b7791f", "#805ad5", "#4a5568")
_LIMIT_COLOUR = "#c53030"
_MOST_LABELS = 5


def plot(
    labels: Sequence[str],
    series: Mapping[str, Sequence[float | None]],
    *,
    bars: bool = False,
    limit: tuple[str, float] | None = None,
) -> str:
    import pygal  # noqa: PLC0415 (slow to import)

    style = pygal.style.Style(
        background="#fff",
        plot_background="#fff",
        colors=(*_COLOURS[: len(series)], _LIMIT_COLOUR),
        font_family="sans-serif",
        opacity=1,
        stroke_opacity=1,
        stroke_width=2,
        guide_stroke_color="#d9dcd6",
        major_guide_stroke_color="#d9dcd6",
        **{f"{part}_font_size": 14 for part in ("label", "major_label", "legend")},
    )
    chart: Any = (pygal.Bar if bars else pygal.Line)(
        style=style,
        js=[],
        width=420,
        height=230,
        include_x_axis=True,
        max_scale=6,
        dots_size=3,
        margin=14,
        margin_bottom=34,
        show_legend=len(series) > 1 or bool(limit),
        legend_at_bottom=True,
        legend_at_bottom_columns=3,
        truncate_label=-1,
        truncate_legend=-1,
    )
    every = -(-len(labels) // _MOST_LABELS)
    chart.x_labels = [label if index % every == 0 else "" for index, label in enumerate(labels)]
    for name, values in series.items():
        chart.add(name, list(values), allow_interruptions=True)
    if limit:
        chart.add(limit[0], [limit[1]] * len(labels), show_dots=False)
    return str(chart.render_data_uri())

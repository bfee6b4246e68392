"""Draws how saving and recalling grow with the store."""

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

_OURS, _OTHERS = "#1d5fd1", "#6b7280"
_PANELS = {
    "Save": {
        "peer save": ("server-memory, MCP", _OTHERS, "s--"),
        "mcp save": ("Recordar, MCP", _OURS, "s--"),
        "save": ("Recordar, SDK", _OURS, "o-"),
        "floor": ("Round trip and commit", _OTHERS, ":"),
    },
    "Recall by words": {
        "peer recall": ("server-memory, MCP", _OTHERS, "s--"),
        "fts5": ("SQLite FTS5, in process", _OTHERS, "o-"),
        "mcp recall": ("Recordar, MCP", _OURS, "s--"),
        "recall": ("Recordar, SDK", _OURS, "o-"),
    },
}


def draw(growth, path):
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    for axes, (title, lines) in zip(
        figure.subplots(1, 2, sharey=True), _PANELS.items(), strict=True
    ):
        for work, (label, colour, style) in lines.items():
            points = {size: found[work].median for size, found in growth.items() if work in found}
            axes.loglog(list(points), list(points.values()), style, color=colour, label=label, ms=4)
        axes.set(title=title, xlabel="notes")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(StrMethodFormatter("{x:,g}"))
            axis.set_minor_formatter(NullFormatter())
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        axes.legend(frameon=False, fontsize="small", loc="upper left")
    figure.axes[0].set_ylabel("median, ms")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "recordar"}):
        figure.savefig(path, metadata={"Date": None})

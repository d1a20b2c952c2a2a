"""The benchmark's outcomes as Markdown."""

from typing import Any

METHODS = {
    "diff": "`diff`",
    "lockstep": "lockstep",
    "hash": "first hash",
    "allclose": "first `allclose`",
    "norm": "first norm",
}
FAULT_NAMES = {
    "scale": "scale off by 1%",
    "row": "one row wrong",
    "channel": "one channel zeroed",
    "swap": "two rows swapped",
    "stale": "stale buffer",
    "bf16": "drop to bf16",
    "nan": "one NaN",
}


def line(group: str, label: str, trials: list[dict[str, Any]], outcome: str = "right") -> str:
    counts = [
        sum(trial[method] == outcome for trial in trials)
        for method in METHODS
        if method in trials[0]
    ]
    return "| " + " | ".join(map(str, [group, label, len(trials), *counts])) + " |"


def table(trials: list[dict[str, Any]]) -> str:
    methods = [name for method, name in METHODS.items() if method in trials[0]]
    lines = ["| runs | fault | planted | " + " | ".join(methods) + " |"]
    lines.append("|---|---|" + "--:|" * (len(methods) + 1))
    for group in dict.fromkeys(trial["group"] for trial in trials):
        own = [trial for trial in trials if trial["group"] == group]
        for kind, label in FAULT_NAMES.items():
            if of_kind := [trial for trial in own if trial["kind"] == kind]:
                lines.append(line(group, label, of_kind))
        lines.append(line(group, "**all**", own))
        lines.append(line(group, "blamed wrongly", own, "wrong"))
    lines.append(line("all", "**above rounding**", [t for t in trials if t["above_rounding"]]))
    return "\n".join(lines)

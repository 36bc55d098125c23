"""Reports as plain text. Scores are percentages, as in the paper."""

from collections.abc import Iterator, Mapping, Sequence

from thinkact.core.model import Json

_RUNS_SHOWN = 3


def write_reports(reports: Sequence[Json], comparisons: Sequence[Json]) -> str:
    """Write the paper's table, each row's difference from the first, and then the details of each."""
    first = reports[0]
    varies = [name for name in ("strategy", "model") if len({one[name] for one in reports}) > 1]
    labels = {one["id"]: " ".join(one[name] for name in varies or ["strategy"]) for one in reports}
    model = "" if "model" in varies else f", {first['model']}"
    sections = [
        [f"{first['benchmark']} ({first['split']}), {first['protocol']} protocol{model}"],
        _scores(reports, labels),
        _differences(comparisons, labels),
        *(list(_details(one, labels[one["id"]])) for one in reports),
        [first["failures_note"]] if any(kind["count"] for one in reports for kind in one["failures"]) else [],
        list(dict.fromkeys(note for one in reports for note in one["notes"])),
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _scores(reports: Sequence[Json], labels: Mapping[str, str]) -> list[str]:
    metrics = list(dict.fromkeys(name for one in reports for name in one["metrics"]))
    published = list(dict.fromkeys(name for one in reports for name in one["paper"]))
    rows = [["", "n", *(f"{name} (95%)" for name in metrics), *(f"paper's {name}" for name in published)]]
    rows[0] += ["steps", "tokens in", "tokens out"]
    for one in reports:
        row = [labels[one["id"]], f"{one['n']:,}"]
        row += [_estimate(one["metrics"].get(name), one["intervals"].get(name)) for name in metrics]
        row += [f"{100 * one['paper'][name]:.1f}" if name in one["paper"] else "-" for name in published]
        row.append("-" if one["mean_steps"] is None else f"{one['mean_steps']:.1f}")
        rows.append([*row, f"{one['usage']['input_tokens']:,}", f"{one['usage']['output_tokens']:,}"])
    return [*_align(rows), *(["The paper's figures are PaLM-540B's."] if published else [])]


def _differences(comparisons: Sequence[Json], labels: Mapping[str, str]) -> list[str]:
    if not comparisons:
        return []
    metrics = list(dict.fromkeys(name for one in comparisons for name in one["differences"]))
    title = f"minus {labels[comparisons[0]['baseline']]}"
    rows = [[title, "pairs", *(f"{name} (95%)" for name in metrics), "better", "worse", "p"]]
    for one in comparisons:
        cells = [_estimate(one["differences"].get(name), one["intervals"].get(name), "+") for name in metrics]
        counts = [str(one["better"]), str(one["worse"]), f"{one['p']:.3f}"]
        rows.append([labels[one["other"]], f"{one['n']:,}", *cells, *counts])
    warnings = [
        f"{labels[one['other']]}: the expected answer has changed in {len(changed):,} of the pairs, "
        f"such as {changed[0]['other']}. A difference there may not be the agent's."
        for one in comparisons
        if (changed := one["changed_expected"])
    ]
    return ["Paired differences", *_align(rows), *warnings]


def _details(report: Json, label: str) -> Iterator[str]:
    yield f"{label}: evaluation {report['id']}"
    yield f"  Stop reasons: {_counts(report['stop_reasons']) or 'none'}"
    if len(report["branches"]) > 1:
        yield f"  Answered by: {_counts(report['branches'])}"
    if report["mean_attempts"]:
        yield f"  Attempts: {report['mean_attempts']:.1f} a case"
        yield from (f'    told {count} times: "{signal}"' for signal, count in report["signals"].items())
    if len(report["kinds"]) > 1:
        metric = next(iter(report["metrics"]))
        kinds = (
            f"{kind} {100 * of['metrics'][metric]:.1f} of {of['n']}" for kind, of in report["kinds"].items()
        )
        yield f"  By kind ({metric}): {', '.join(kinds)}"
    paused = [case["run"] for case in report["unfinished"] if case["stop_reason"] == "paused"]
    outages = [case["run"] for case in report["unfinished"] if case["stop_reason"] == "failed"]
    groups = [(kind["label"], kind["runs"]) for kind in report["failures"]]
    groups += [("Right, but unsupported", report["correct_but_unsupported"])]
    if judge := report.get("judge"):
        words = judge["compared_with"]
        yield f"  The judge, {judge['model']}, agrees with {words} on {judge['agreement']:.0%} of the cases."
        groups += [
            ("Right only by the judge", judge["accepted"]),
            (f"Right only by {words}", judge["rejected"]),
        ]
    groups += [("Not scored: outage", outages), ("Not scored: paused", paused)]
    width = max(len(name) for name, _ in groups)
    for name, runs in groups:
        if runs:
            more = " ..." if len(runs) > _RUNS_SHOWN else ""
            yield f"  {name:<{width}} {len(runs):>5}  {' '.join(runs[:_RUNS_SHOWN])}{more}"
    if report["not_run"]:
        yield f"  {'Not run yet':<{width}} {report['not_run']:>5}"


def write_agreement(report: Json) -> str:
    rows = [["", "agreement (95%)", "wrong accepted", "right rejected"]]
    for name in ("judge", "em", "contains"):
        counts = (str(len(report[name][kind])) for kind in ("wrong_accepted", "right_rejected"))
        rows.append([name, _estimate(report[name]["agreement"], report[name]["interval"]), *counts])
    differing = " ".join([*report["judge"]["wrong_accepted"], *report["judge"]["right_rejected"]][:20])
    title = f"{report['model']} on {report['n']:,} labelled answers, of which {report['right']:,} are right"
    return "\n".join([title, *_align(rows), *([f"The judge differs on: {differing}"] if differing else [])])


def write_list(evaluations: Sequence[Json]) -> str:
    names = ("id", "benchmark", "split", "strategy", "model")
    rows = [[*(str(one[name]) for name in names), f"{one['n']}/{one['cases']}"] for one in evaluations]
    return "\n".join(_align([[*names, "cases"], *rows], len(names)))


def _estimate(value: float | None, ends: Sequence[float], sign: str = "") -> str:
    if value is None:
        return "-"
    return f"{100 * value:{sign}.1f} ({100 * ends[0]:{sign}.1f} to {100 * ends[1]:{sign}.1f})"


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.items())


def _align(rows: Sequence[Sequence[str]], texts: int = 1) -> list[str]:
    """The first `texts` columns go to the left, and the figures to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(f"{cell:{'<' if at < texts else '>'}{widths[at]}}" for at, cell in enumerate(row))
        for row in rows
    ]

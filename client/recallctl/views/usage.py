"""Lays out tokens and their cost as a table."""

from collections.abc import Iterator

from recallctl.protocol.text import amount, clipped, dollars, plural, project_name, short_id
from recallctl.terminal import note_lines, styled
from recallctl.types.usage import Grouping, Spending, Usage

_FIGURES = ["requests", "input", "output", "cache read", "cache write", "tokens", "est. cost"]
_NAME_CHARS = 44


def usage_lines(reply: Usage, limit: int) -> Iterator[str]:
    yield from note_lines(reply.notes, reply.pending)
    if not reply.results:
        yield "No tokens are recorded." + " Try --sessions all." * (reply.scope != "all")
        return
    shown = reply.results[-limit:] if reply.by[0] == "day" else reply.results[:limit]
    paths = sorted({row.project_path or "" for row in shown})
    names = [project_name(path) for path in paths]
    labels = {
        p: name if names.count(name) == 1 else p for p, name in zip(paths, names, strict=True)
    }
    rows = [[*reply.by, *_FIGURES]]
    rows += [[*(_name(row, by, labels) for by in reply.by), *_figures(row)] for row in shown]
    rows += [["total", *[""] * (len(reply.by) - 1), *_figures(reply.total)]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for number, row in enumerate(rows):
        cells = (
            cell.ljust(width) if column < len(reply.by) else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        yield styled("  ".join(cells), *["bold"] * (number in (0, len(rows) - 1)))
    if left_out := len(reply.results) - len(shown):
        yield styled(f"\nThe total includes {plural(left_out, 'more row')} (--limit).", "dim")
    yield styled(
        f"\nCosts are estimates at the API's list prices, from {reply.prices}."
        " A subscription is billed in another way.",
        "dim",
    )


def _name(row: Spending, by: Grouping, labels: dict[str, str]) -> str:
    if by == "project":
        return labels[row.project_path or ""]
    name = f"{short_id(row.session_id)} {row.title}" if by == "session" and row.session_id else None
    return clipped(name or getattr(row, by, None) or "(none)", _NAME_CHARS)


def _figures(row: Spending) -> list[str]:
    counts = row.input_tokens, row.output_tokens, row.cache_read_tokens, row.cache_write_tokens
    cost = dollars(row.estimated_cost, is_partial=bool(row.unpriced_tokens))
    return [f"{row.requests:,}", *map(amount, (*counts, row.tokens)), cost]

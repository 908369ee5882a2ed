"""What a report refuses. The command checks it before the first call, so this file does without pandas."""

from collections.abc import Collection

from banc.errors import BancError
from banc.options import ReportOptions


def check_report(
    options: ReportOptions,
    columns: Collection[object] | None,
    names: Collection[str],
    currencies: Collection[str | None],
) -> None:
    """Refuses a `by` that is not among the columns, `models` that are not among the names, and a `max_cost` on prices
    in several currencies. With None for the columns, `by` is not checked.
    """
    if columns is not None and options.by not in columns:
        raise BancError(f"by: there is no column {options.by!r}. The columns are {', '.join(map(str, columns))}.")
    for name in options.models or []:
        if name not in names:
            raise BancError(f"models: {name!r} is not in this run, whose rows are {', '.join(sorted(set(names)))}.")
    if options.max_cost is not None and len({currency for currency in currencies if currency}) > 1:
        raise BancError("max_cost cannot compare prices in several currencies: state them all in one.")

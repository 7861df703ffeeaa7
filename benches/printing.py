"""Tables, as the docs hold them."""

from collections.abc import Sequence

Row = dict[str, str]


def print_table(rows: Sequence[Row]) -> None:
    headings = list(rows[0])
    print("| " + " | ".join(headings) + " |")
    print("|---|" + "--:|" * (len(headings) - 1))
    for row in rows:
        print("| " + " | ".join(row[heading] for heading in headings) + " |")
    print(flush=True)

"""Sections as a piece of a notebook's page. Each style is an attribute, since a style sheet would reach other cells."""

from collections.abc import Sequence
from html import escape

from fourfold_lab.printing import printable
from fourfold_lab.views.sections import Section, Table


def rendered(sections: Sequence[Section]) -> str:
    """Give each section's heading, table and note. Colours and fonts are left to the notebook's theme."""
    parts = []
    for section in sections:
        parts.append(f"<p><strong>{_text(section.heading)}</strong></p>")
        if section.table:
            parts.append(_table(section.table))
        if section.note:
            parts.append(f"<p>{_text(section.note)}</p>")
    # These classes keep MathJax from setting what lies between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _table(table: Table) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        parts = []
        for column, cell in enumerate(cells):
            parts.append(f'<{tag} style="text-align: {table.side_of(column)}">{_text(cell)}</{tag}>')
        return f"<tr>{''.join(parts)}</tr>"

    body = "".join(row("td", cells) for cells in table.rows)
    return f"<table><thead>{row('th', table.header)}</thead><tbody>{body}</tbody></table>"


def _text(text: str) -> str:
    return escape(printable(text))

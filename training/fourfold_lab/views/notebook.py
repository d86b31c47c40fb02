"""Sections as a piece of a notebook's page. Each style is an attribute, since a style sheet would reach other cells."""

from collections.abc import Sequence
from html import escape

from fourfold_lab.printing import printable
from fourfold_lab.views.sections import Section, Table, without_charts

#: A longer cell may wrap at any letter, since a path has no spaces.
_LONG = 20


def rendered(sections: Sequence[Section]) -> str:
    """Give each section's heading, table and note. Colours and fonts are left to the notebook's theme."""
    parts = []
    for section in without_charts(sections):
        parts.append(f"<p><strong>{_text(section.heading)}</strong></p>")
        if section.table:
            parts.append(_table(section.table))
        parts += [f"<p>{_text(text)}</p>" for text in section.paragraphs]
    # These classes keep MathJax from setting what lies between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _table(table: Table) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        parts = []
        for column, cell in enumerate(cells):
            style = f"text-align: {table.side_of(column)}"
            if len(cell) > _LONG:
                style += "; overflow-wrap: anywhere"
            parts.append(f'<{tag} style="{style}">{_text(cell)}</{tag}>')
        return f"<tr>{''.join(parts)}</tr>"

    body = "".join(row("td", cells) for cells in table.rows)
    return f"<table><thead>{row('th', table.header)}</thead><tbody>{body}</tbody></table>"


def _text(text: str) -> str:
    return escape(printable(text))

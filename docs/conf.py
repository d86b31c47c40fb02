"""Sphinx's settings. The site is built from the repository's root, so that links work both there and in Markdown."""

import re

from docutils import nodes
from sphinx import addnodes
from sphinx.util import inspect, logging

import fourfold

project, release = "fourfold", fourfold.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md", "docs/**"]
exclude_patterns = [".*", "build", "runs", "tests"]

html_theme, html_title, html_show_copyright = "furo", "fourfold", False
html_static_path = ["static"]
html_css_files = ["manual.css"]
myst_enable_extensions = ["html_image"]
myst_heading_anchors = 3
# They would turn a flag's two hyphens into a dash, and a string's quotes into ones that Python refuses.
smartquotes = False

default_role = "literal"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_mock_imports = ["ray", "tensordict", "tianshou", "torchrl"]

SIDEBAR = {
    "Start": "tutorial",
    "Guides": "environments stable-baselines3 training agents evaluation comparing solver play integrations clusters",
    "Games": "quarto uno-quatro",
    "Reference": "reference *-reference",
    "More": "results internals ../CHANGELOG ../CONTRIBUTING",
}

#: What must not show in an entry of the reference, each with its cure.
GARBLED = {
    r"Alias for field number \d+": "give the field a `#:` comment",
    r"<lambda>|<factory>|<(function|class) \S+|<\S+ object\b": "let the default be None or a plain value",
    r"\(\*args, \*\*kwargs\)": "give it a signature of its own",
    r"(?<!\w)[–—]\w+|[“”]": "write hyphens and quotes as they are typed",
}


def add_sidebar(app, page, source):
    """Written in the README, the sidebar would show as code wherever else that is read."""
    if page == root_doc:
        for caption, names in SIDEBAR.items():
            pages = "".join(f"docs/{name}\n" for name in names.split())
            source[0] += f"\n```{{toctree}}\n:hidden:\n:glob:\n:caption: {caption}\n\n{pages}```\n"


def unmask_signature(app, kind, name, documented, options, signature, returned):
    """A base class from a mocked library hides the arguments of its subclass."""
    if kind != "class" or signature != "(*args, **kwargs)":
        return None
    own = inspect.signature(documented.__init__, bound_method=True)
    return inspect.stringify_signature(own, show_annotation=False, show_return_annotation=False), None


def put_colons_after_arguments(app, tree, page):
    """Sphinx puts two hyphens there, and counts on smart quotes to make a dash of them."""
    for text in list(tree.findall(nodes.Text)):
        if text == " -- ":
            text.parent.replace(text, nodes.Text(": "))


def mark_flags(app, tree, page):
    """The style sheet keeps each of them on one line."""
    for code in tree.findall(nodes.literal):
        if "--" in code.astext():
            code["classes"].append("has-flag")


def check_entries(app, tree, page):
    """Warn of a garbled or empty entry. `make docs` fails on any warning."""
    logger = logging.getLogger(__name__)
    for entry in tree.findall(addnodes.desc):
        signature, content = entry[0], entry[-1]
        name = signature["fullname"]
        if not content.astext().strip():
            logger.warning(f"{name} has no docstring", location=page)
        for pattern, cure in GARBLED.items():
            if found := re.search(pattern, entry.astext()):
                logger.warning(f"{name} shows {found[0]!r}: {cure}", location=page)


def setup(app):
    app.connect("source-read", add_sidebar)
    app.connect("autodoc-process-signature", unmask_signature)
    app.connect("doctree-resolved", put_colons_after_arguments)
    app.connect("doctree-resolved", mark_flags)
    app.connect("doctree-resolved", check_entries)

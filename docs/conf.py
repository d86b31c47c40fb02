"""Sphinx's settings. The site is built from the repository's root, so that links work both there and in Markdown."""

import fourfold

project, release = "fourfold", fourfold.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md", "docs/**"]
exclude_patterns = [".*", "build", "runs", "tests"]

html_theme, html_title, html_show_copyright = "furo", "fourfold", False
myst_enable_extensions = ["html_image"]
myst_heading_anchors = 3

default_role = "literal"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_mock_imports = ["ray", "tensordict", "tianshou", "torchrl"]

SIDEBAR = {
    "Start": "tutorial",
    "Guides": "environments stable-baselines3 training agents evaluation comparing solver play integrations clusters",
    "Games": "quarto uno-quatro",
    "Look up": "results reference internals ../CHANGELOG ../CONTRIBUTING",
}


def add_sidebar(app, page, source):
    """Written in the README, the sidebar would show as code wherever else that is read."""
    if page == root_doc:
        for caption, names in SIDEBAR.items():
            pages = "".join(f"docs/{name}\n" for name in names.split())
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}```\n"


def setup(app):
    app.connect("source-read", add_sidebar)

"""Sphinx settings. Build with: python -m sphinx -nW docs docs/_build/html"""

import shutil
import sys
from pathlib import Path

import dwgref

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))  # the verification suite is documented too

project, release = "dwgref", dwgref.__version__
extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.mathjax",
    "sphinx.ext.napoleon",
    "sphinx.ext.viewcode",
    "sphinx-mathjax-offline",
    "sphinxarg.ext",
]
exclude_patterns = ["_build", "jupyter_execute", "**/.ipynb_checkpoints"]
default_role = "code"
html_theme, html_title, html_show_copyright = "furo", "dwgref", False
html_static_path, html_css_files = ["_static"], ["outputs.css"]

autodoc_typehints, autodoc_member_order = "none", "bysource"
napoleon_use_rtype = napoleon_use_param = False
napoleon_custom_sections = [("Attributes", "params_style")]
myst_enable_extensions, myst_heading_anchors = ["amsmath", "colon_fence", "dollarmath"], 3

nb_execution_mode, nb_execution_timeout = "force", 400
nb_execution_raise_on_error = nb_execution_show_tb = nb_merge_streams = True
nb_output_stderr = "warn"  # with -W, a warning in a cell fails the build
dwgref.fit(dwgref.datasets.macro())  # compiles the kernels now, so that no page shows the notice

# Sphinx reads only its own folder, and the notebooks live where readers run them.
shutil.rmtree(HERE / "tutorials", ignore_errors=True)
shutil.copytree(HERE.parent / "tutorials", HERE / "tutorials")

# The build never downloads: a tutorial whose data are absent is shown without outputs.
nb_execution_excludepatterns = [
    f"*{name}*.ipynb" for name in ("flu", "weather", "fmri") if not dwgref.datasets.is_cached(name)
]


def _only_tests(app, what, name, obj, skip, options):
    """On the page of checks, leave out the tests' helpers."""
    return True if app.env.docname == "reference/checks" and not name.startswith("test_") else None


def _no_fixtures(app, what, name, obj, options, signature, returns):
    return ("", None) if app.env.docname == "reference/checks" and what == "function" else None


def setup(app):
    app.connect("autodoc-skip-member", _only_tests)
    app.connect("autodoc-process-signature", _no_fixtures)

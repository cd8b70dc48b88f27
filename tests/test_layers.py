"""Each package imports only from those below it."""

import ast
from pathlib import Path

import pytest

import sklearn_aipw

PACKAGE = Path(sklearn_aipw.__file__).parent
FROM_THE_BOTTOM = [
    "exceptions",
    "datasets",
    "_stats",
    "_data",
    "learners",
    "_crossfit",
    "_targets",
    "_results",
    "_reports",
    "_estimators",
    "plots",
    "theory",
]


def imported_modules(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level < 2, "An import from another package is absolute."
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imports_from_above(source, layer):
    allowed = FROM_THE_BOTTOM[: FROM_THE_BOTTOM.index(layer) + 1]
    own = [name for name in imported_modules(source) if name.split(".")[0] == "sklearn_aipw"]
    return [name for name in own if name.partition(".")[2].split(".")[0] not in allowed]


@pytest.mark.parametrize("layer", FROM_THE_BOTTOM)
def test_no_layer_imports_from_above(layer):
    for path in (PACKAGE / layer).rglob("*.py"):
        assert imports_from_above(path.read_text("utf-8"), layer) == [], path


@pytest.mark.parametrize(
    "source",
    [
        "from sklearn_aipw._results.means import Means",
        "from sklearn_aipw import Means",
        "import sklearn_aipw",
        "def late():\n    import sklearn_aipw._reports.checks",
    ],
)
def test_an_import_from_above_is_seen(source):
    assert imports_from_above(source, "_targets")


def test_every_module_lies_in_a_layer():
    tops = {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")}
    assert tops == {"__init__.py", *FROM_THE_BOTTOM}


def test_the_statistics_know_nothing_of_scikit_learn():
    sources = (path.read_text("utf-8") for path in (PACKAGE / "_stats").glob("*.py"))
    libraries = {name.split(".")[0] for source in sources for name in imported_modules(source)}
    assert "sklearn" not in libraries

"""Rules that hold for all of the source."""

import ast
import graphlib

import pytest

from tests.support import ROOT

PACKAGE = ROOT / "nmt_tf"
LAYERS = [
    *("version", "errors", "files", "config", "process", "formats", "corpus", "scoring", "runs"),
    *("tensors", "vocabulary", "text", "data", "layers", "models", "search", "graph", "export", "translation"),
    *("pretrained", "training", "distillation", "analysis", "server", "api", "cli"),
]
STARTERS = {
    *("__main__", "analyze", "compare", "convert", "distill", "evaluate", "prepare", "serve", "train", "translate"),
    "export.__main__",  # `python -m nmt_tf.export` starts in that package
}


def module_name(file):
    return ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


FILES = {module_name(file): file for file in sorted(PACKAGE.rglob("*.py"))}


def files_of(name):
    """Of a starter, a module or a package. A starter is no part of the package that it lies in."""
    if name in STARTERS:
        return [FILES[f"nmt_tf.{name}"]]
    starters = {f"nmt_tf.{starter}" for starter in STARTERS}
    return [file for module, file in FILES.items() if module.split(".")[1:2] == [name] and module not in starters]


def nodes_in(file, kind):
    """Those inside functions and under TYPE_CHECKING too."""
    return [node for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))) if isinstance(node, kind)]


def imports_in(file):
    """Full names: `from a.b import c` gives a.b.c."""
    for node in nodes_in(file, ast.Import):
        yield from (alias.name for alias in node.names)
    for node in nodes_in(file, ast.ImportFrom):
        assert node.level == 0, f"{file} has a relative import"
        yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imports_of(name):
    return [(file, f"{imported}.") for file in files_of(name) for imported in imports_in(file)]


def modules_imported_by(file):
    """A name that is no module of ours stands for the module that it is taken from."""
    names = (name if name in FILES else name.rpartition(".")[0] for name in imports_in(file))
    return {name for name in names if name in FILES}


def calls_of(name, function):
    calls = ((file, node) for file in files_of(name) for node in nodes_in(file, ast.Call))
    return [(file, node) for file, node in calls if ast.unparse(node.func) == function]


def test_every_package_and_module_has_its_place():
    found = {path.stem for path in PACKAGE.iterdir() if path.suffix == ".py" or (path / "__init__.py").exists()}
    assert found == {*LAYERS, *STARTERS, "__init__"} - {"export.__main__"}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_package_imports_only_those_before_it(layer):
    barred = [f"nmt_tf.{later}." for later in (*LAYERS[LAYERS.index(layer) + 1 :], *STARTERS)]
    if layer != "cli":
        barred.append("absl.")
    if LAYERS.index(layer) < LAYERS.index("tensors"):
        barred += ["tensorflow", "keras"]
    assert [(file, name) for file, name in imports_of(layer) if name.startswith(tuple(barred))] == []


@pytest.mark.parametrize(
    ("layer", "others"), {"search": ["text"], "server": ["text", "models", "search", "graph"]}.items()
)
def test_the_decoder_knows_no_text_and_the_server_no_graph(layer, others):
    barred = tuple(f"nmt_tf.{other}." for other in others)
    assert [(file, name) for file, name in imports_of(layer) if name.startswith(barred)] == []


def test_no_files_import_each_other_in_a_circle():
    imports = {module: modules_imported_by(file) for module, file in FILES.items()}
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        pytest.fail(f"each imports the next: {', '.join(reversed(error.args[1]))}")


@pytest.mark.parametrize("starter", sorted(STARTERS))
def test_a_commands_module_only_starts_it(starter):
    assert all(name.startswith(("sys.", "nmt_tf.cli.")) for _, name in imports_of(starter))


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_the_library_prints_nothing(layer):
    assert calls_of(layer, "print") == []


@pytest.mark.parametrize("layer", LAYERS)
def test_no_error_hides_its_remedy_in_its_cause(layer):
    lone = (node.args[0] for _, node in calls_of(layer, "UserError") if len(node.args) == 1)
    assert [text for text in map(ast.unparse, lone) if "{error}" not in text] == []  # a signature's own message

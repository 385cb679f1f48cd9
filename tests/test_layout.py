"""Rules that hold for all of the source."""

import ast

import pytest

from tests.support import ROOT

PACKAGE = ROOT / "nmt_tf"
LAYERS = [
    *("errors", "files", "config", "process", "formats", "corpus", "scoring", "runs"),
    *("vocabulary", "text", "data", "layers", "models", "search", "graph", "export", "translation", "pretrained"),
    *("training", "distillation", "analysis", "server", "api", "cli"),
]
STARTERS = {
    "__main__",
    "analyze",
    "compare",
    "convert",
    "distill",
    "evaluate",
    "prepare",
    "serve",
    "train",
    "translate",
}


def nodes_of(name, kind):
    for file in [PACKAGE / f"{name}.py"] if (PACKAGE / f"{name}.py").exists() else (PACKAGE / name).rglob("*.py"):
        yield from (
            (file, node) for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))) if isinstance(node, kind)
        )


def imports_of(name):
    for file, node in nodes_of(name, ast.Import | ast.ImportFrom):
        yield from ((file, f"{getattr(node, 'module', '')}.{alias.name}.".lstrip(".")) for alias in node.names)


def calls_of(name, function):
    return [(file, node) for file, node in nodes_of(name, ast.Call) if ast.unparse(node.func) == function]


def test_every_package_and_module_has_its_place():
    found = {path.stem for path in PACKAGE.iterdir() if path.suffix == ".py" or (path / "__init__.py").exists()}
    assert found == {*LAYERS, *STARTERS, "__init__"}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_package_imports_only_those_before_it(layer):
    barred = [f"nmt_tf.{later}." for later in (*LAYERS[LAYERS.index(layer) + 1 :], *STARTERS)]
    barred += ["absl."] * (layer != "cli") + ["tensorflow", "keras"] * (LAYERS.index(layer) < LAYERS.index("text"))
    assert [(file, name) for file, name in imports_of(layer) if name.startswith(tuple(barred))] == []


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

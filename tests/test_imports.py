"""No modules of the product import each other in a circle."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


def imports_by_module(root):
    """Each module's imports, with those inside functions and under `TYPE_CHECKING`."""
    paths = {}
    for folder in ("rockcore", "tasks", "flows", "deployments"):  # all install under `rockcore`
        for path in (root / folder).rglob("*.py"):
            name = ".".join(path.relative_to(root).with_suffix("").parts)
            paths[f"rockcore.{name.removeprefix('rockcore.')}".removesuffix(".__init__")] = path
    graph = {module: set() for module in paths}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                graph[module].update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                names = (f"{node.module}.{alias.name}" for alias in node.names)
                graph[module].update(name if name in paths else node.module for name in names)
    return graph


def find_circle(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return []


def test_no_modules_import_each_other_in_a_circle():
    graph = imports_by_module(ROOT)
    assert "rockcore.learn.problem" in graph["rockcore.learn.recipe"]
    assert find_circle(graph) == []


@pytest.mark.parametrize(
    "hidden",
    ["def late():\n    import rockcore.a", "if TYPE_CHECKING:\n    from rockcore import a"],
)
def test_a_hidden_circle_is_found(tmp_path, hidden):
    for name, text in {
        "rockcore/a.py": "from rockcore.tasks.b import B",
        "tasks/b.py": hidden,
    }.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    assert set(find_circle(imports_by_module(tmp_path))) == {"rockcore.a", "rockcore.tasks.b"}

"""What the product may import, also inside functions that no other test reaches."""

import ast
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
WORKSTATION = {"voxbooth_trainer", "scipy", "sklearn", "skl2onnx", "onnx", "matplotlib", "joblib"}
# Praat and openSMILE are yardsticks, whose licences keep them out of the product.
DEVELOPMENT = {"tests", "parselmouth", "opensmile"}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [("edge", WORKSTATION | DEVELOPMENT), ("trainer", DEVELOPMENT)],
    ids=["edge", "trainer"],
)
def test_no_module_imports_what_its_users_lack(folder, forbidden):
    found = [
        (name, str(path.relative_to(CHECKOUT)))
        for path in (CHECKOUT / folder).rglob("*.py")
        for name in imports_of(path)
    ]
    assert "numpy" in dict(found)
    assert [(name, path) for name, path in found if name in forbidden] == []

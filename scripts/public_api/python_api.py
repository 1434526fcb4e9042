"""Lists the names in a package's `__all__`, from its source, so that nothing has to be built."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

Definitions = dict[str, ast.stmt]
Modules = dict[str, list[ast.stmt]]


def python_api(package: Path) -> Iterator[str]:
    modules = {
        ".".join(path.relative_to(package).with_suffix("").parts): ast.parse(path.read_text()).body
        for path in package.rglob("*")
        if path.suffix in (".py", ".pyi")
    }
    return exports(modules, package.name, "__init__")


def exports(modules: Modules, path: str, module: str) -> Iterator[str]:
    exported = definitions(modules[module])["__all__"]
    assert isinstance(exported, ast.Assign)
    for name in sorted(ast.literal_eval(exported.value)):
        if f"{name}.__init__" in modules:
            yield from exports(modules, f"{path}.{name}", f"{name}.__init__")
        else:
            yield from describe(modules, f"{path}.{name}", find(modules, module, name))


def definitions(body: list[ast.stmt]) -> Definitions:
    found: Definitions = {}
    for node in body:
        match node:
            case (
                ast.FunctionDef(name=name)
                | ast.ClassDef(name=name)
                | ast.AnnAssign(target=ast.Name(id=name))
                | ast.Assign(targets=[ast.Name(id=name)])
            ):
                found[name] = node
            case ast.Assign(targets=[ast.Tuple(elts=targets)]):
                found |= {ast.unparse(target): node for target in targets}
    return found


def find(modules: Modules, module: str, name: str) -> ast.stmt:
    """Follows relative imports to a definition."""
    for node in modules[module]:
        if isinstance(node, ast.ImportFrom) and node.level and node.module:
            for alias in node.names:
                if (alias.asname or alias.name) == name:
                    source = [*module.split(".")[: -node.level], node.module]
                    return find(modules, ".".join(source), alias.name)
    return definitions(modules[module])[name]


def own_class(modules: Modules, spelt: str) -> ast.ClassDef | None:
    name = spelt.split(".")[-1]
    nodes = (definitions(body).get(name) for body in modules.values())
    classes = [node for node in nodes if isinstance(node, ast.ClassDef)]
    assert len(classes) <= 1, f"two classes are called {name}"
    return classes[0] if classes else None


def inherited(modules: Modules, node: ast.ClassDef) -> tuple[list[str], Definitions]:
    """The bases from outside the package, and the members with those of the bases inside it."""
    bases: list[str] = []
    members: Definitions = {}
    for base in map(ast.unparse, node.bases):
        parent = own_class(modules, base)
        more_bases, more_members = inherited(modules, parent) if parent else ([base], {})
        bases += more_bases
        members = more_members | members
    return bases, members | definitions(node.body)


def describe(modules: Modules, path: str, node: ast.stmt) -> Iterator[str]:
    marks = "".join(f"@{ast.unparse(mark)} " for mark in getattr(node, "decorator_list", []))
    match node:
        case ast.FunctionDef():
            arguments = ast.unparse(node.args)
            result = f" -> {ast.unparse(node.returns)}" if node.returns else ""
            # The keys of a TypedDict are public, and its name is not.
            yield f"{marks}def {path}({re.sub(r': Unpack[^]]*]', '', arguments)}){result}"
            for spelt in re.findall(r"Unpack\[(.*?)]", arguments):
                options = own_class(modules, spelt)
                assert options, spelt
                for name, key in sorted(inherited(modules, options)[1].items()):
                    yield from describe(modules, f"{path}(**{name})", key)
        case ast.ClassDef():
            bases, members = inherited(modules, node)
            yield f"{marks}class {path}({', '.join(bases)})"
            for name, member in sorted(members.items()):
                if not name.startswith("_") or name.endswith("__"):
                    yield from describe(modules, f"{path}.{name}", member)
        case ast.AnnAssign():
            default = f" = {ast.unparse(node.value)}" if node.value else ""
            yield f"{path}: {ast.unparse(node.annotation)}{default}"
        case _:
            yield path

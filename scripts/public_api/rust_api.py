"""Lists what the `tileproof` crate documents, from rustdoc's JSON.

That JSON leaves a re-export from another crate as a name, so this reads every crate of the
workspace and joins them. An item is named by its public path, wherever it is defined. Left out,
since they follow the compiler or break no caller: blanket impls, auto traits but for `Send` and
`Sync`, the modules of the standard library, and the names of parameters.
"""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

CRATE = "tileproof"
#: Stands for the module of a type of ours that has no public path.
HIDDEN = "<hidden>"

Json = dict[str, Any]
#: An item's kind and the path of its definition, which are the same from every crate.
Key = tuple[str, ...]


def rustdoc_json(root: Path) -> dict[str, Json]:
    def cargo(*arguments: str, **variables: str) -> str:
        command = ["cargo", *arguments, "--locked", "--quiet"]
        return subprocess.check_output(command, cwd=root, env=os.environ | variables, text=True)

    tree = cargo("tree", f"--package={CRATE}", "--edges=normal", "--prefix=none")
    packages = sorted({line.split()[0] for line in tree.splitlines() if line.startswith(CRATE)})
    crates = [package.replace("-", "_") for package in packages]
    metadata = json.loads(cargo("metadata", "--no-deps", "--format-version=1"))
    docs = Path(metadata["target_directory"], "doc")
    for crate in crates:
        # Cargo takes this page as the sign that rustdoc need not run.
        (docs / crate / "index.html").unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        # Only rustdoc may see the variable: build scripts watch it, and would all run again.
        rustdoc = Path(folder, "rustdoc")
        rustdoc.write_text('#!/bin/sh\nRUSTC_BOOTSTRAP=1 exec rustdoc "$@"\n')
        rustdoc.chmod(0o755)
        flags = "-Zunstable-options --output-format=json --document-hidden-items --cap-lints=allow"
        chosen = [f"--package={package}" for package in packages]
        cargo("doc", "--lib", "--no-deps", *chosen, RUSTDOC=str(rustdoc), RUSTDOCFLAGS=flags)
    return {crate: json.loads((docs / f"{crate}.json").read_text()) for crate in crates}


def tagged(value: Json | str) -> tuple[str, Any]:
    """The variant and the contents of one of rustdoc's enums."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def has_attribute(item: Json, name: str) -> bool:
    return name in json.dumps(item["attrs"])


def is_stable(trait: str, impl: Json) -> bool:
    """Whether every version of the compiler gives this impl."""
    return trait in ("Send", "Sync") if impl["is_synthetic"] else trait != "StructuralPartialEq"


def enclosed(opening: str, parts: Iterable[str], closing: str = "") -> str:
    text = ", ".join(parts)
    return opening + text + closing if text else ""


@dataclass
class Crate:
    """One crate's JSON, and how its items are spelt."""

    json: Json
    #: The public path of each documented item, shared by all crates.
    public: dict[Key, str]
    #: The public paths that `name` has given.
    mentioned: list[str] = field(default_factory=list)

    def key(self, number: int) -> Key:
        summary = self.json["paths"][str(number)]
        return (summary["kind"], *summary["path"])

    def shown(self, numbers: Iterable[int | None]) -> list[Json]:
        items = (self.json["index"].get(str(number)) for number in numbers)
        return [item for item in items if item and not has_attribute(item, "doc(hidden)")]

    def name(self, number: int) -> str:
        if str(number) not in self.json["paths"]:
            return HIDDEN
        key = self.key(number)
        _, crate, *modules, name = key
        if key in self.public:
            self.mentioned.append(self.public[key])
            return self.public[key]
        if crate.startswith(CRATE):
            return f"{HIDDEN}::{name}"
        if crate not in ("core", "alloc", "std"):
            return f"{crate.removesuffix('_core')}::{name}"
        return f"{modules[0]}::{name}" if modules[:1] in (["fmt"], ["io"]) else name

    def path(self, path: Json) -> str:
        return self.name(path["id"]) + self.arguments(path["args"])

    def arguments(self, arguments: Json | None) -> str:
        match tagged(arguments or "none"):
            case "none", _:
                return ""
            case "parenthesized", call:
                return self.call(call["inputs"], call["output"])
            case "angle_bracketed", given:
                parts = [self.type(argument) for argument in given["args"]]
                for constraint in given["constraints"]:
                    kind, value = tagged(constraint["binding"])
                    text = f" = {self.type(value)}" if kind == "equality" else self.bounds(value)
                    parts.append(constraint["name"] + text)
                return enclosed("<", parts, ">")
        raise NotImplementedError(arguments)

    def call(self, inputs: list[Json], output: Json | None) -> str:
        result = f" -> {self.type(output)}" if output else ""
        return f"({', '.join(map(self.type, inputs))}){result}"

    def type(self, node: Json) -> str:
        """Spells a type, a bound or a generic argument."""
        kind, value = tagged(node)
        match kind:
            case "primitive" | "generic" | "lifetime" | "outlives" | "param":
                return str(value)
            case "const" | "constant":
                return str(value["expr"])
            case "type":
                return self.type(value)
            case "resolved_path":
                return self.path(value)
            case "trait_bound":
                return ("?" if value["modifier"] == "maybe" else "") + self.path(value["trait"])
            case "use":
                return f"use<{', '.join(map(self.type, value))}>"
            case "tuple":
                return f"({', '.join(map(self.type, value))}{',' * (len(value) == 1)})"
            case "slice":
                return f"[{self.type(value)}]"
            case "array":
                return f"[{self.type(value['type'])}; {value['len']}]"
            case "borrowed_ref":
                lifetime = f"{value['lifetime']} " if value["lifetime"] else ""
                return f"&{lifetime}{'mut ' * value['is_mutable']}{self.type(value['type'])}"
            case "raw_pointer":
                return f"*{'mut' if value['is_mutable'] else 'const'} {self.type(value['type'])}"
            case "impl_trait":
                return "impl " + " + ".join(map(self.type, value))
            case "dyn_trait":
                parts = [self.path(bound["trait"]) for bound in value["traits"]]
                return "dyn " + " + ".join(filter(None, [*parts, value["lifetime"]]))
            case "function_pointer":
                signature = value["sig"]
                return "fn" + self.call([ty for _, ty in signature["inputs"]], signature["output"])
            case "qualified_path":
                return f"{self.type(value['self_type'])}::{value['name']}"
        raise NotImplementedError(node)

    def bounds(self, bounds: list[Json]) -> str:
        return ": " + " + ".join(map(self.type, bounds)) if bounds else ""

    def parameters(self, generics: Json) -> str:
        parts = []
        for parameter in generics["params"]:
            name = parameter["name"]
            match tagged(parameter["kind"]):
                case "lifetime", value:
                    parts.append(name + enclosed(": ", value["outlives"]))
                case "const", value:
                    parts.append(f"const {name}: {self.type(value['type'])}")
                case "type", value if not value["is_synthetic"]:
                    default = f" = {self.type(value['default'])}" if value["default"] else ""
                    parts.append(name + self.bounds(value["bounds"]) + default)
        return enclosed("<", parts, ">")

    def where(self, generics: Json) -> str:
        parts = []
        for kind, value in map(tagged, generics["where_predicates"]):
            if kind == "lifetime_predicate":
                parts.append(value["lifetime"] + enclosed(": ", value["outlives"]))
            else:
                parts.append(self.type(value["type"]) + self.bounds(value["bounds"]))
        return enclosed(" where ", parts)

    def fields(self, path: str, layout: Json | str) -> tuple[str, list[str]]:
        """How a struct or a variant is built, and a line for each field that is shown."""
        form, value = tagged(layout)
        if value is None:
            return "", []
        numbers = value if form == "tuple" else value["fields"]
        shown = self.shown(numbers)
        is_whole = len(shown) == len(numbers) and (
            form == "tuple" or not value["has_stripped_fields"]
        )
        rest = "_" if is_whole else ".."
        return f"({rest})" if form == "tuple" else f" {{ {rest} }}", self.members(path, shown)

    def members(self, path: str, items: list[Json]) -> list[str]:
        ordered = sorted(items, key=lambda item: item["name"])
        return [line for item in ordered for line in self.lines(f"{path}::{item['name']}", item)]

    def lines(self, path: str, item: Json) -> list[str]:
        """An item and what it holds, but for impls."""
        kind, value = tagged(item["inner"])
        members: list[str] = []
        generics = value.get("generics") if isinstance(value, dict) else None
        head = path + (self.parameters(generics) if generics else "")
        match kind:
            case "module" | "macro":
                line = f"{kind} {path}"
            case "struct" | "variant":
                layout, members = self.fields(path, value["kind"])
                line = f"{kind} {head}{layout}"
            case "struct_field":
                line = f"field {path}: {self.type(value)}"
            case "enum":
                variants = self.shown(value["variants"])
                members = self.members(path, variants)
                line = f"enum {head}" + " { .. }" * (len(variants) < len(value["variants"]))
            case "trait":
                members = self.members(path, self.shown(value["items"]))
                line = f"{'unsafe ' * value['is_unsafe']}trait {head}{self.bounds(value['bounds'])}"
            case "function":
                words = [w for w in ("const", "async", "unsafe") if value["header"][f"is_{w}"]]
                inputs = value["sig"]["inputs"]
                call = self.call([ty for _, ty in inputs], value["sig"]["output"])
                if inputs and inputs[0][0] == "self":
                    call = re.sub(r"^\((&\S* ?|)Self\b", r"(\1self", call)
                line = " ".join([*words, "fn", head + call]) + ";" * (not value["has_body"])
            case "constant" | "assoc_const" | "static":
                word = "static" if kind == "static" else "const"
                line = f"{word} {path}: {self.type(value['type'])}"
            case "type_alias" | "assoc_type":
                definition = f" = {self.type(value['type'])}" if value["type"] else ""
                line = f"type {head}{self.bounds(value.get('bounds', []))}{definition}"
            case _:
                raise NotImplementedError(f"{kind} {path}")
        marks = "#[non_exhaustive] " * has_attribute(item, "non_exhaustive")
        marks += "#[deprecated] " * bool(item["deprecation"])
        return [marks + line + (self.where(generics) if generics else ""), *members]

    def impls(self) -> Iterator[tuple[str, str]]:
        """Each line that this crate's impls add, after the public path that it goes under."""
        for item in self.shown(map(int, self.json["index"])):
            kind, impl = tagged(item["inner"])
            if kind != "impl" or impl["blanket_impl"] or item["crate_id"] != 0:
                continue
            self.mentioned.clear()
            owner = self.type(impl["for"])
            trait = self.path(impl["trait"]) if impl["trait"] else None
            if not self.mentioned or HIDDEN in f"{owner} {trait}":
                continue
            under = self.mentioned[0]
            head = f"impl{self.parameters(impl['generics'])}"
            where = self.where(impl["generics"])
            items = self.shown(impl["items"])
            if trait is None:
                prefix = "" if head + where == "impl" else f"{head}{where}: "
                yield from ((under, prefix + line) for line in self.members(owner, items))
            elif is_stable(trait, impl):
                yield under, f"{head} {'!' * impl['is_negative']}{trait} for {owner}{where}"
                types = [item for item in items if "assoc_type" in item["inner"]]
                yield from ((under, line) for line in self.members(f"<{owner} as {trait}>", types))


def rust_api(root: Path) -> list[str]:
    public: dict[Key, str] = {}
    crates = {name: Crate(data, public) for name, data in rustdoc_json(root).items()}
    defined = {
        crate.key(item["id"]): (crate, item)
        for crate in crates.values()
        for number, item in crate.json["index"].items()
        if number in crate.json["paths"] and item["crate_id"] == 0
    }

    def exports(path: str, module: Key) -> Iterator[tuple[str, Key]]:
        crate, item = defined[module]
        for child in crate.shown(item["inner"]["module"]["items"]):
            use = child["inner"].get("use")
            key = crate.key((use or child)["id"])
            if use and use["is_glob"]:
                yield from exports(path, key)
            elif key not in defined or not has_attribute(defined[key][1], "doc(hidden)"):
                name = f"{path}::{(use or child)['name']}"
                yield name, key
                if key[0] == "module":
                    yield from exports(name, key)

    # An item with two paths is known by the shorter.
    found = sorted(exports(CRATE, ("module", CRATE)), key=lambda pair: (len(pair[0]), pair))
    for path, key in found:
        if key[1].startswith(CRATE):
            public.setdefault(key, path)
    groups: dict[str, list[str]] = {}
    for path, key in found:
        if public.get(key) == path:
            crate, item = defined[key]
            lines = crate.lines(path, item)
        else:
            lines = [f"use {public.get(key, f'{key[1]}::{key[-1]}')} as {path}"]
        groups.setdefault(path, []).extend(lines)
    for under, line in sorted({pair for crate in crates.values() for pair in crate.impls()}):
        groups[under].append(line)
    return [line for _, lines in sorted(groups.items()) for line in lines]

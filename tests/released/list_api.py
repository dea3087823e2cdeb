"""Writes the listing of a release's public API, as Rust that compiles only while the API holds.

Run it once, in the root of a checkout of the release:

    python3 tests/released/list_api.py tests/released/v0_2/api

It reads rustdoc's JSON, and stops at any construct that it cannot spell.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

HEADER = """//! The public API of `{library}` {version} {which}.
//! `list_api.py` wrote this file. If it stops compiling, the library has broken its users.
#![allow(dead_code, unused_imports)]
#![allow(clippy::implied_bounds_in_impls, clippy::needless_lifetimes, clippy::type_complexity)]
"""

PRELUDE = set(
    "AsRef Box Clone Copy Default Eq ExactSizeIterator Fn FnMut FnOnce From FromIterator Into "
    "IntoIterator Iterator Option Ord PartialEq PartialOrd Result Send String Sync TryFrom Unpin "
    "Vec".split()
)
# Rustdoc gives the path of a definition, which is often in a private module.
PUBLIC_PATHS = {
    "cl3::error_codes::ClError": "opencl3::error_codes::ClError",
    "serde_core::de::Deserialize": "serde::de::DeserializeOwned",
    "serde_core::ser::Serialize": "serde::Serialize",
}
UNSTABLE_TRAITS = {"Freeze", "StructuralPartialEq", "UnsafeUnpin"}


def kind_of(tagged):
    """Splits one of rustdoc's enums into its tag and its contents."""
    if isinstance(tagged, str):
        return tagged, None
    return next(iter(tagged.items()))


def angled(parts):
    return f"<{', '.join(parts)}>" if parts else ""


def function_name(*parts):
    """A name for a check, such as `tuner_cache_open` for `tuner_cache::TunerCache` and `open`."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", " ".join(parts))
    return "_".join(re.findall(r"[a-z0-9]+", text.lower()))


class Library:
    """The rustdoc JSON of one library with one set of features."""

    # The public path of each definition, in every library that has been read.
    exported = {}

    def __init__(self, name, feature, target):
        command = ["cargo", "doc", "--quiet", "--locked", "--no-deps", "--no-default-features"]
        command += ["--package", name, f"--features={feature}", "--target-dir", target]
        unstable = {"RUSTC_BOOTSTRAP": "1", "RUSTDOCFLAGS": "-Zunstable-options --output-format=json"}
        subprocess.run(command, env=os.environ | unstable, check=True)
        crate = name.replace("-", "_")
        output = target / "doc" / f"{crate}.json"
        self.json = json.loads(output.read_text())
        # Every set of features writes this one file, so cargo must not find it fresh.
        output.unlink()
        self.items, self.reexports = [], []
        self.self_type, self.elided_lifetime = None, None
        self.walk(self.item(self.json["root"]), crate)

    def item(self, id):
        return self.json["index"][str(id)]

    def definition(self, id):
        return "::".join(self.json["paths"][str(id)]["path"])

    def walk(self, item, path):
        kind, inner = kind_of(item["inner"])
        if kind != "module":
            self.exported.setdefault(self.definition(item["id"]), path)
            self.items.append((path, item))
            return
        for member in map(self.item, inner["items"]):
            use = member["inner"].get("use")
            if use is None:
                self.walk(member, f"{path}::{member['name']}")
            elif str(use["id"]) in self.json["index"]:
                self.walk(self.item(use["id"]), f"{path}::{use['name']}")
            else:
                self.reexports.append((f"{path}::{use['name']}", use["id"]))

    def public_path(self, id):
        definition = self.definition(id)
        if definition in self.exported:
            return self.exported[definition]
        if definition in PUBLIC_PATHS:
            return PUBLIC_PATHS[definition]
        parts = definition.split("::")
        if parts[0] in ("core", "alloc", "std"):
            if parts[-1] in PRELUDE and parts[1] not in ("io", "fmt"):
                return parts[-1]
            return f"std::{parts[1]}::{parts[-1]}"
        if parts[0].startswith("wgpu"):
            return f"wgpu::{parts[-1]}"
        return definition

    def spell_lifetime(self, lifetime):
        if lifetime in (None, "'_") and self.elided_lifetime:
            return self.elided_lifetime
        return lifetime

    def spell_path(self, path, constraints=()):
        name = self.public_path(path["id"])
        if path["args"] is None or name.endswith("DeserializeOwned"):
            return name + angled(constraints)
        kind, arguments = kind_of(path["args"])
        if kind == "parenthesized":
            inputs = ", ".join(map(self.spell, arguments["inputs"]))
            return f"{name}({inputs}){self.spell_output(arguments['output'])}"
        parts = []
        for argument in arguments["args"]:
            if "lifetime" in argument:
                parts.append(self.spell_lifetime(argument["lifetime"]))
            else:
                parts.append(self.spell(argument["type"]))
        for constraint in arguments["constraints"]:
            bound = self.spell(constraint["binding"]["equality"]["type"])
            parts.append(f"{constraint['name']} = {bound}")
        return name + angled(parts + list(constraints))

    def spell_bound(self, bound):
        if "outlives" in bound:
            return bound["outlives"]
        return self.spell_path(bound["trait_bound"]["trait"])

    def spell_output(self, type):
        return "" if type is None else f" -> {self.spell(type)}"

    def spell(self, type):
        kind, inner = kind_of(type)
        if kind == "generic" and inner == "Self":
            return self.self_type
        if kind in ("primitive", "generic"):
            return inner
        if kind == "resolved_path":
            return self.spell_path(inner)
        if kind == "tuple":
            return f"({', '.join(map(self.spell, inner))})"
        if kind == "slice":
            return f"[{self.spell(inner)}]"
        if kind == "array":
            return f"[{self.spell(inner['type'])}; {inner['len']}]"
        if kind == "impl_trait":
            return "impl " + " + ".join(map(self.spell_bound, inner))
        if kind == "borrowed_ref":
            lifetime = self.spell_lifetime(inner["lifetime"]) or ""
            mutable = "mut" if inner["is_mutable"] else ""
            return f"&{lifetime} {mutable} {self.spell(inner['type'])}"
        raise NotImplementedError(type)

    def parameters(self, generics):
        """The names of generic parameters, apart from those that stand for an `impl Trait`."""
        if generics["where_predicates"]:
            raise NotImplementedError(generics)
        names = []
        for parameter in generics["params"]:
            details = parameter["kind"].get("type", {})
            if details.get("is_synthetic"):
                continue
            if details.get("bounds"):
                raise NotImplementedError(parameter)
            names.append(parameter["name"])
        return names

    def function(self, path, function, outer_parameters=(), name=None):
        inputs, header = function["sig"]["inputs"], function["header"]
        generics = list(outer_parameters) + self.parameters(function["generics"])
        names = ["this" if name == "self" else name.lstrip("_") for name, _ in inputs]
        types = [self.spell(type) for _, type in inputs]
        output = self.spell_output(function["sig"]["output"])
        # Outside a method, nothing says that the result borrows from `self` and not from the rest.
        borrows_self = names[:1] == ["this"] and types[0].startswith("&")
        if borrows_self and re.search(r"& |'_", output) and (len(types) > 1 or generics):
            self.elided_lifetime = "'this"
            types[0] = self.spell(inputs[0][1])
            output = self.spell_output(function["sig"]["output"])
            self.elided_lifetime = None
            generics.insert(0, "'this")
        unsafe = "unsafe " if header["is_unsafe"] else ""
        if not (generics or header["is_const"] or "impl " in " ".join([*types, output])):
            return f"const _: {unsafe}fn({', '.join(types)}){output} = {path};"
        # No pointer type can say generic or `const`, so a caller with the same signature does.
        name = name or function_name(path.split("::", 1)[1])
        const = "const " if header["is_const"] else ""
        declared = ", ".join(f"{name}: {type}" for name, type in zip(names, types))
        call = f"{path}({', '.join(names)})"
        if unsafe:
            call = f"unsafe {{ {call} }}"
        return f"{const}{unsafe}fn {name}{angled(generics)}({declared}){output} {{ {call} }}"

    def fields(self, ids):
        fields = map(self.item, ids)
        return [(field["name"], self.spell(field["inner"]["struct_field"])) for field in fields]

    def struct_variant(self, name, path, variant, fields):
        names = ", ".join(field for field, _ in fields)
        if "non_exhaustive" in variant["attrs"]:
            reads = " ".join(f"let _: {type} = {field};" for field, type in fields)
            body = f"if let {path} {{ {names}, .. }} = value {{ {reads} }}"
            return f"fn {name}(value: {self.self_type}) {{ {body} }}"
        declared = ", ".join(f"{field}: {type}" for field, type in fields)
        return f"fn {name}({declared}) -> {self.self_type} {{ {path} {{ {names} }} }}"

    def struct(self, path, name, item, generics):
        kind, inner = kind_of(item["inner"]["struct"]["kind"])
        if kind == "tuple" and not any(inner):
            return
        if kind != "plain":
            raise NotImplementedError(path)
        fields = self.fields(inner["fields"])
        if not fields:
            return
        signature = f"{angled(generics)}(value: {self.self_type})"
        reads = " ".join(f"let _: {type} = value.{field};" for field, type in fields)
        yield f"fn {name}_fields{signature} {{ {reads} }}"
        if not inner["has_stripped_fields"] and "non_exhaustive" not in item["attrs"]:
            # Users can write a literal, so a new field breaks them too.
            moves = ", ".join(f"{field}: value.{field}" for field, _ in fields)
            yield f"fn {name}_literal{signature} -> {self.self_type} {{ {path} {{ {moves} }} }}"

    def enum(self, path, name, item):
        arms = []
        for variant in map(self.item, item["inner"]["enum"]["variants"]):
            variant_path = f"{path}::{variant['name']}"
            kind, inner = kind_of(variant["inner"]["variant"]["kind"])
            if kind == "plain":
                yield f"const _: {path} = {variant_path};"
                arms.append(f"{variant_path} => {{}}")
            elif kind == "tuple":
                types = ", ".join(type for _, type in self.fields(inner))
                yield f"const _: fn({types}) -> {path} = {variant_path};"
                arms.append(f"{variant_path}(..) => {{}}")
            else:
                check = function_name(name, variant["name"])
                yield self.struct_variant(check, variant_path, variant, self.fields(inner["fields"]))
                arms.append(f"{variant_path} {{ .. }} => {{}}")
        if "non_exhaustive" not in item["attrs"]:
            yield f"fn {name}_is_exhaustive(value: {path}) {{ match value {{ {' '.join(arms)} }} }}"

    def implementations(self, path, name, ids, generics):
        # A type parameter becomes `()`, which has every trait that an implementation could ask for.
        lifetimes = [parameter for parameter in generics if parameter.startswith("'")]
        concrete = path + angled(lifetimes + ["()"] * (len(generics) - len(lifetimes)))
        traits = {}
        for block in (self.item(id)["inner"]["impl"] for id in ids):
            members = [self.item(id) for id in block["items"] if str(id) in self.json["index"]]
            if block["trait"] is None:
                for member in members:
                    member_path = f"{path}::{member['name']}"
                    kind, inner = kind_of(member["inner"])
                    if kind == "function":
                        yield self.function(member_path, inner, generics)
                    else:
                        yield f"const _: {self.spell(inner['type'])} = {member_path};"
                continue
            is_unstable = self.definition(block["trait"]["id"]).split("::")[-1] in UNSTABLE_TRAITS
            if block["blanket_impl"] or block["is_negative"] or is_unstable:
                continue
            constraints = [
                f"{member['name']} = {self.spell(member['inner']['assoc_type']['type'])}"
                for member in members
                if "assoc_type" in member["inner"]
            ]
            implementor = self.spell(block["for"])
            if implementor.split("<")[0] == path:
                implementor = concrete
            traits.setdefault(implementor, set()).add(self.spell_path(block["trait"], constraints))
        for implementor, bounds in traits.items():
            other = "" if implementor == concrete else implementor.split("::")[-1]
            check = function_name(name, "traits", other) + angled(lifetimes)
            yield f"fn {check}(value: {implementor}) -> impl {' + '.join(sorted(bounds))} {{ value }}"

    def trait(self, path, item):
        methods = [self.item(id) for id in item["inner"]["trait"]["items"]]
        required = [method for method in methods if not method["inner"]["function"]["has_body"]]
        if item["inner"]["trait"]["is_dyn_compatible"]:
            yield f"const _: Option<&dyn {path}> = None;"
        for prefix, implemented in [("Smallest", required), ("Fullest", methods)]:
            self.self_type = "Self"
            bodies = []
            for method in implemented:
                signature = method["inner"]["function"]["sig"]
                declared = []
                for name, type in signature["inputs"]:
                    if name == "self":
                        declared.append(self.spell(type).replace("Self", "self"))
                    else:
                        declared.append(f"_: {self.spell(type)}")
                output = self.spell_output(signature["output"])
                bodies.append(f"fn {method['name']}({', '.join(declared)}){output} {{ unimplemented!() }}")
            implementor = prefix + item["name"]
            yield f"struct {implementor};\nimpl {path} for {implementor} {{ {' '.join(bodies)} }}"

    def checks(self, path, item):
        kind, inner = kind_of(item["inner"])
        name = function_name(path.split("::", 1)[1])
        if kind == "function":
            yield self.function(path, inner)
        elif kind == "constant":
            yield f"const _: {self.spell(inner['type'])} = {path};"
        elif kind == "trait":
            yield from self.trait(path, item)
        elif kind in ("struct", "enum"):
            generics = self.parameters(inner["generics"])
            self.self_type = path + angled(generics)
            if kind == "struct":
                yield from self.struct(path, name, item, generics)
            else:
                yield from self.enum(path, name, item)
            yield from self.implementations(path, name, inner["impls"], generics)
        else:
            raise NotImplementedError(path)

    def reexport(self, path, id, libraries):
        """Checks that `path` is still the very item of the library that it comes from."""
        original = self.public_path(id)
        if self.json["paths"][str(id)]["kind"] in ("struct", "enum"):
            yield f"const _: fn({path}) -> {original} = std::convert::identity;"
            return
        for library in libraries:
            for item_path, item in library.items:
                if item_path == original:
                    yield from library.checks(path, item)
                    return
        # What is left is a whole library under another name.
        bare = next(library for library in libraries if library.items[0][0].startswith(original))
        for item_path, _ in bare.items + bare.reexports:
            yield f"use {item_path.replace(original, path, 1)};"

    def listing(self, libraries):
        """The checks of each public item, by its path."""
        listing = {path: list(self.checks(path, item)) for path, item in self.items}
        for path, id in self.reexports:
            listing[path] = list(self.reexport(path, id, libraries))
        return listing


def main(folder):
    command = ["cargo", "metadata", "--format-version=1", "--no-deps"]
    metadata = json.loads(subprocess.check_output(command))
    target = Path(metadata["target_directory"]) / "compat" / "rustdoc"
    libraries = {}
    for package in metadata["packages"]:
        is_library = any("lib" in target["kind"] for target in package["targets"])
        if is_library and package["publish"] is None:
            for feature in ["", *(name for name in package["features"] if name != "default")]:
                key = (package["name"], package["version"], feature)
                libraries[key] = Library(package["name"], feature, target)

    for (name, version, feature), library in libraries.items():
        known = libraries[name, version, ""].listing(libraries.values()) if feature else {}
        which = f"that the feature `{feature}` adds" if feature else "with no features"
        text = HEADER.format(library=name, version=version, which=which)
        for path, checks in sorted(library.listing(libraries.values()).items()):
            added = [check for check in checks if check not in known.get(path, [])]
            if added:
                text += f"\n// {path}\n" + "\n".join(added) + "\n"
        file = folder / name / f"{feature or 'no-features'}.rs"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        subprocess.run(["rustfmt", "--edition=2024", file], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

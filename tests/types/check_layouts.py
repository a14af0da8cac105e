"""Holds random types to the compilers' layouts, and their values to ctypes, json and PyYAML.

Usage: check_layouts.py BUILD_DIR, from the source tree. TACTUS_SEED picks other types.
"""
import json
import os
import pathlib
import random
import subprocess
import sys
import tempfile

import yaml
from c_layout import c_type, packed
from library import JSON, YAML, Library
from random_table import random_table, random_value

FLAGS = "-fsyntax-only -Iinclude -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror".split()
COMPILERS = [
    "cc -std=c11 -x c",
    "cc -std=gnu11 -x c",
    "c++ -std=c++17 -x c++",
    "clang -std=c++20 -x c++ -nostdinc++",
    "clang -std=c11 -x c -ffreestanding --target=aarch64-linux-gnu -nostdlibinc",
    "clang -std=c11 -x c -ffreestanding --target=x86_64-linux-gnu -nostdlibinc",
]


def check_values(library, rng, table, path):
    read = library.table(path)
    for name in table["types"]:
        type_, kind = library.type(read, name), c_type(table, name)
        for _ in range(2):
            value = random_value(rng, table, name)
            data = packed(kind, value)
            assert library.parse(type_, yaml.dump(value, Dumper=yaml.CSafeDumper)) == data, (table["name"], name, value)
            for format_, load in (JSON, json.loads), (YAML, lambda text: yaml.load(text, yaml.CSafeLoader)):
                text = library.print(type_, data, format_)
                assert text.isprintable(), text
                assert packed(kind, load(text)) == data, (table["name"], name, text)
                assert library.parse(type_, text) == data, (table["name"], name, text)


def compile_with(command, source):
    return subprocess.run(command.split() + FLAGS + ["-"], input=source, capture_output=True, text=True, check=False)


def main(build, scratch):
    library = Library(build)
    first = int(os.environ.get("TACTUS_SEED", "1")) * 100
    paths = ["tests/tables/typed.yaml"]
    for seed in range(first, first + 20):
        table = random_table(seed)
        paths.append(f"{scratch}/{seed}.yaml")
        with open(paths[-1], "w", encoding="utf-8") as file:
            json.dump(table, file)
        check_values(library, random.Random(seed), table, paths[-1])

    # All in one program, where the tables' types have the same names and different fields.
    source, offsets = "", 0
    for index, path in enumerate(paths):
        header = pathlib.Path(f"{scratch}/{index}.h")
        subprocess.run([f"{build}/bin/tactus", "header", path, "-o", header], check=True)
        source += f'#include "{header}"\n' * 2
        offsets += header.read_text(encoding="ascii").count("_ASSERT(offsetof")
    assert offsets > 800
    for command in COMPILERS:
        result = compile_with(command, source)
        assert result.returncode == 0, f"{command}:\n{result.stderr[:4000]}"
    # A double needs only four bytes of alignment there, so the assertions have to notice.
    result = compile_with("clang -std=c11 -x c -ffreestanding --target=i386-linux-gnu -nostdlibinc", source)
    assert "the layout is not that of Tactus" in result.stderr, result.stderr


with tempfile.TemporaryDirectory() as directory:
    main(sys.argv[1], directory)

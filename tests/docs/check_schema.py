"""Holds the JSON Schema to tables that are right and wrong. Usage: check_schema.py SCHEMA, from the source tree."""
import glob
import json
import sys

import jsonschema
import yaml

with open(sys.argv[1], encoding="utf-8") as file:
    schema = json.load(file)
jsonschema.Draft7Validator.check_schema(schema)
validator = jsonschema.Draft7Validator(schema)

paths = glob.glob("configs/*.yaml") + glob.glob("examples/*/*.yaml") + glob.glob("tests/tables/*.yaml")
assert len(paths) >= 7
for path in paths:
    with open(path, encoding="utf-8") as file:
        validator.validate(yaml.safe_load(file))
validator.validate(
    yaml.safe_load("{tactus: 1, pool: {threads: 2}, cycles: [{name: c, rate: 1kHz, offset: 0, sync: on}]}")
)

for keys in [
    "types: [a]",
    "types: {a: {x: 3}}",
    "channels: [{name: c, bounds: 0}]",
    "channels: [{name: c, bounds: {x: y}}]",
]:
    assert not validator.is_valid(yaml.safe_load("{tactus: 1, %s}" % keys)), keys

for cycle in [
    "{rate: 1kHz}",
    "{name: c, prioirty: 5}",
    "{name: c, priority: 99}",
    "{name: c, period: 250}",
    "{name: c, overrun: later}",
    "{name: c, spin: always}",
    "{name: c, queue: {capacity: 0}}",
]:
    assert not validator.is_valid(yaml.safe_load("{tactus: 1, cycles: [%s]}" % cycle)), cycle

for path in glob.glob("tests/variants/tables/*.yaml"):
    with open(path, encoding="utf-8") as file:
        validator.validate(yaml.safe_load(file))
validator.validate(yaml.safe_load("{tactus: 1, x-a: [1], pool: {x-b: 2}, cycles: [{name: c, rate: 1Hz, x-c: {}}]}"))
assert not validator.is_valid({"name": "a"})

# These are right in a variant, and only there.
for keys in [
    "wind_down: null",
    "params: {kp: {max: null}}",
    "types: {a: {x: null}}",
    "channels: [{name: c, remove: true}]",
    "cycles: [{name: c, deadline: null, tasks: [{name: t, before: u}, {name: v, after: u}]}]",
]:
    assert validator.is_valid(yaml.safe_load("{extends: a.yaml, %s}" % keys)), keys
    assert not validator.is_valid(yaml.safe_load("{tactus: 1, %s}" % keys)), keys

for keys in [
    "tactus: 2",
    "extends: [a.yaml, b.yaml]",
    "cycles: [{rate: 1kHz}]",
    "cycles: [{name: null}]",
    "cycles: [{name: c, priority: 99}]",
    "cycles: [{name: c, remove: perhaps}]",
    "pool: {remove: true}",
    "params: {kp: {before: kd}}",
]:
    assert not validator.is_valid({"extends": "a.yaml", **yaml.safe_load("{%s}" % keys)}), keys

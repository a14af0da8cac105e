"""Seeded tables of random types, and random values for them. Usage: random_table.py SEED prints a table.

A table is a dict, and json.dumps of it is a table file. Each of its types has a channel of the same name.
"""
import json
import random
import re
import struct
import sys

INTEGERS = {f"{sign}int{bits}": (sign == "", bits) for sign in ("", "u") for bits in (8, 16, 32, 64)}
INTEGERS.update(byte=(False, 8), char=(False, 8))
SCALARS = ["bool", "float32", "float64", *INTEGERS]
# Among them are keywords of C and C++, macros, and words that YAML takes for something else.
NAMES = "a b x y position joint_2 count items data class int new errno linux uint8_t on no null true".split()
LETTERS = "ab \"'\\#:,[{\n\t\x1b\x7f\x85\u00e9\u2028\u202e\ufeff\U0001f9be"
MAX_SCALARS = 400


def split(spelled):
    """Returns the element, the string's bound or None, whether it is a sequence, and the length or None."""
    element, bound, sequence, length = re.fullmatch(r"(\w+)(?:<=(\d+))?(?:\[(<=)?(\d+)\])?", spelled).groups()
    return element, bound and int(bound), bool(sequence), length and int(length)


def random_table(seed, type_count=12):
    rng = random.Random(seed)
    types, weights = {}, {}
    for index in range(type_count):
        fields, weight = {}, 0
        for name in rng.sample(NAMES, rng.randint(1, 6)):
            light = [other for other in weights if weights[other] <= MAX_SCALARS // 10]
            element = rng.choice(light) if light and rng.random() < 0.35 else rng.choice([*SCALARS, "string"])
            length = rng.randint(1, 5)
            shape = rng.choice(["", "", f"[{length}]", f"[<={length}]"])
            fields[name] = element + (f"<={rng.randint(1, 12)}" if element == "string" else "") + shape
            weight += weights.get(element, 1) * (length if shape else 1) + 1
        types[f"type{index}"], weights[f"type{index}"] = fields, weight
    channels = [{"name": name, "kind": "latest", "type": name} for name in types]
    return {"tactus": 1, "name": f"random{seed}", "realtime": "best-effort", "types": types, "channels": channels}


def random_scalar(rng, element, bound):
    if element == "bool":
        return rng.random() < 0.5
    if element == "string":
        return "".join(rng.choices(LETTERS, k=rng.randint(0, bound))).encode()[:bound].decode(errors="ignore")
    if element in INTEGERS:
        is_signed, bits = INTEGERS[element]
        least = -(1 << bits - 1) if is_signed else 0
        return least + rng.choice([0, (1 << bits) - 1, rng.getrandbits(bits)])
    code = "f" if element == "float32" else "d"
    number = struct.unpack(code, rng.randbytes(struct.calcsize(code)))[0]  # any exponent, subnormals too
    return number if number - number == 0 and rng.random() < 0.8 else rng.choice([0.0, -0.0, 1.0, 0.5, 2.0**70])


def random_value(rng, table, spelled):
    """A finite value of a field type, as dicts, lists and scalars."""
    element, bound, is_sequence, length = split(spelled)

    def item():
        if element in table["types"]:
            return {name: random_value(rng, table, inner) for name, inner in table["types"][element].items()}
        return random_scalar(rng, element, bound)

    return item() if length is None else [item() for _ in range(rng.randint(0, length) if is_sequence else length)]


if __name__ == "__main__":
    print(json.dumps(random_table(int(sys.argv[1])), indent=2))

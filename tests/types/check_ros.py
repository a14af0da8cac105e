"""Holds the built-in messages, and the reader of .msg files, to the definitions that Debian packages.

Usage: check_ros.py BUILD_DIR, from the source tree. Debian has ROS 2's test messages, but the common ones only
from ROS 1, so what ROS 2 changed in those is listed here.
"""
import glob
import os
import re
import sys

from library import Library, Refused

SHARE = "/usr/share"
PACKAGES = ["std_msgs", "geometry_msgs", "sensor_msgs", "diagnostic_msgs"]
NEW_MESSAGES = {
    "builtin_interfaces/msg/Time": "int32 sec\nuint32 nanosec",
    "builtin_interfaces/msg/Duration": "int32 sec\nuint32 nanosec",
    "geometry_msgs/msg/PolygonInstance": "Polygon polygon\nint64 id",
    "geometry_msgs/msg/PolygonInstanceStamped": "Header header\nPolygonInstance polygon",
    "geometry_msgs/msg/VelocityStamped": (
        "Header header\nstring body_frame_id\nstring reference_frame_id\nTwist velocity"
    ),
}
NEW_MEMBERS = {
    "sensor_msgs/msg/Range": "float32 variance",
    "sensor_msgs/msg/NavSatStatus": "int8 STATUS_UNKNOWN=-2\nuint16 SERVICE_UNKNOWN=0",
    "sensor_msgs/msg/BatteryState": "uint8 POWER_SUPPLY_TECHNOLOGY_TERNARY=7\nuint8 POWER_SUPPLY_TECHNOLOGY_VRLA=8",
}
GONE = {"std_msgs/msg/Time", "std_msgs/msg/Duration", "uint32 seq"}
RENAMED = {"Header": "std_msgs/Header", "time": "builtin_interfaces/Time"}


def members_in_text(name, text):
    """Returns the fields in order, as "type name", and the set of constants."""
    fields, constants = [], set()
    for line in text.splitlines():
        words = re.match(r"\s*([\w/]+)(\S*)\s+(\w+)\s*(?:=(.+))?", line.split("#")[0])
        if not words:
            continue
        element, suffix, member, value = words.groups()
        element = RENAMED.get(element, element)
        if element[0].isupper():
            element = f"{name.split('/')[0]}/{element}"
        if value:
            constants.add(f"{element} {member}=" + value.strip().strip('"'))
        else:
            fields.append(f"{element.replace('/', '/msg/')}{suffix} {member.lower()}")  # ROS 1 has K and P
    return [field for field in fields if field not in GONE], constants


def members_in_type(description):
    """The same, as they were declared."""
    structs, fields = description["structs"], []
    for field in structs[-1]["fields"]:
        spelled = structs[field["struct"]]["name"] if field["type"] == "struct" else field["type"]
        if "string_bound" in field and not field.get("string_unbounded"):
            spelled += f"<={field['string_bound']}"
        if "bound" in field:
            spelled += "[]" if field.get("unbounded") else f"[<={field['bound']}]"
        if "length" in field:
            spelled += f"[{field['length']}]"
        fields.append(f"{spelled} {field['name']}")
    return fields, {f"{each['type']} {each['name']}={each['value']}" for each in structs[-1].get("constants", [])}


def check(library, name, text):
    try:
        type_ = library.type(None, name)
    except Refused as refusal:
        assert "has no limit on its length" in str(refusal), refusal
        type_ = library.type(None, name, bound=2)
    found, wanted = members_in_type(library.describe(type_)), members_in_text(name, text)
    assert found == wanted, f"{name} is\n{found}, not\n{wanted}"


def messages_in(pattern):
    texts = {}
    for path in glob.glob(f"{SHARE}/{pattern}.msg"):
        with open(path, encoding="utf-8") as file:
            texts[path[len(SHARE) + 1 : -len(".msg")]] = file.read()
    if not texts:
        print(f"SKIPPED the comparison with ROS: it needs {SHARE}/{pattern}.msg")
        sys.exit(77)
    return texts


def main(build):
    library = Library(build)
    os.environ.pop("AMENT_PREFIX_PATH", None)
    common = {**NEW_MESSAGES, **messages_in("nav_msgs/msg/Odometry")}
    for package in PACKAGES:
        common.update(messages_in(f"{package}/msg/*"))
    with open("data/types/builtin.c", encoding="utf-8") as file:
        assert set(re.findall(r'\{"(\w+/msg/\w+)"', file.read())) == common.keys() - GONE
    for name in common.keys() - GONE:
        check(library, name, common[name] + "\n" + NEW_MEMBERS.get(name, ""))

    os.environ["AMENT_PREFIX_PATH"] = os.path.dirname(SHARE)
    for name, text in messages_in("test_interface_files/msg/*").items():
        if "wstring" not in text:
            check(library, name, text)


main(sys.argv[1])

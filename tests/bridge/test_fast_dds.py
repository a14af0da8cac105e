"""The bridge against another implementation of DDS."""

import json
import signal
import struct
import time

from conftest import BUILD, publishing, subscribing, until, values

import pytest

TWIST = "geometry_msgs/msg/Twist"
DDS_TWIST = "geometry_msgs::msg::dds_::Twist_"
DDS_INT = "std_msgs::msg::dds_::Int32_"
TWIST_HASH = "RIHS01_9c45bf16fe0983d80e3cfe750d6835843d265a9a6c46bd2e609fcddde6fb8d2a"
CDR = "00010000"


def cdr(layout, *numbers):
    return CDR + struct.pack("<" + layout, *numbers).hex()


def vector(x, y, z):
    return {"x": x, "y": y, "z": z}


def numbers_on(node, topic):
    return [struct.unpack("<i", bytes.fromhex(line[-8:]))[0] for line in node.find(f"message\t{topic}\t")]


def open_writer(here, node, channel, topic, type_, qos="reliable", user_data=""):
    since = len(node.lines)
    node.tell(f"writer {topic} {type_} {qos} {user_data}")
    node.expect(f"subscribers\t{topic}\t1", since)
    here.await_topic(channel, matched=1)


def open_reader(here, node, channel, topic, type_, qos="reliable"):
    node.tell(f"reader {topic} {type_} {qos}")
    node.expect(f"publishers\t{topic}\t1")
    here.await_topic(channel, matched=1)


HEADER = {"stamp": {"sec": 12, "nanosec": 34}, "frame_id": "base"}
IMU = {
    "header": HEADER,
    "orientation": {"x": 0.1, "y": 0.2, "z": 0.3, "w": 0.4},
    "orientation_covariance": list(range(9)),
    "angular_velocity": vector(1, 2, 3),
    "angular_velocity_covariance": list(range(10, 19)),
    "linear_acceleration": vector(4, 5, 9.81),
    "linear_acceleration_covariance": list(range(20, 29)),
}
JOINTS = {"header": HEADER, "name": ["hip", "", "knée"], "position": [0.5, -1, 1e-300], "velocity": [7], "effort": []}
STATUS = {"level": 2, "name": "a", "message": "hot", "hardware_id": "motor 3", "values": [{"key": "t", "value": "90"}]}
STEPS = [{"foot": 3, "target": [0.5, 0.25, -2], "at": -(2**62)}, {"foot": 1, "target": [1, 2, 3], "at": 5}]
GAIT = {"is_fast": True, "label": "trot", "steps": STEPS, "lean": vector(1, 2, 3), "tail": -1}
TYPES = {
    "step": {"foot": "uint8", "target": "float32[3]", "at": "int64"},
    "gait": {
        "is_fast": "bool",
        "label": "string<=15",
        "steps": "step[<=8]",
        "lean": "geometry_msgs/msg/Vector3",
        "tail": "int16",
    },
}
# The channel's kind and type, what is sent, and what the node changes in it.
ECHOES = {
    "Twist": ("latest", TWIST, {"linear": vector(1, 2, 3), "angular": vector(4, 5, 6)}, {"angular": vector(4, 5, 7)}),
    "Imu": (
        "topic",
        "sensor_msgs/msg/Imu",
        IMU,
        {"header": {**HEADER, "frame_id": "base_link"}, "linear_acceleration_covariance": [*range(20, 28), 0.4]},
    ),
    "JointState": (
        "latest",
        "sensor_msgs/msg/JointState",
        JOINTS,
        {"name": [*JOINTS["name"], "tail"], "effort": JOINTS["position"]},
    ),
    "DiagnosticArray": (
        "fifo",
        "diagnostic_msgs/msg/DiagnosticArray",
        {"header": HEADER, "status": [STATUS, STATUS]},
        {"status": [STATUS, {**STATUS, "values": [{"key": "t", "value": "motor 3"}]}]},
    ),
    "Gait": ("fifo", "gait", GAIT, {"steps": [*STEPS, STEPS[0]], "tail": 3}),
}


def test_messages_pass_both_ways_on_every_kind_of_channel(here):
    channels = []
    for name, (kind, type_, _, _) in ECHOES.items():
        more = {"bounds": 4} if name in ("JointState", "DiagnosticArray") else {}
        channels.append(publishing(f"{name} out", kind, type_, f"/out/{name}", **more))
        channels.append(subscribing(f"{name} in", kind, type_, f"/in/{name}", max_age="1h", **more))
    here.run(channels, types=TYPES)
    bridge, node = here.bridge(), here.node()
    for name in ECHOES:
        node.tell(f"echo {name} /out/{name} /in/{name}")
    echoes = {name: here.echo(f"{name} in") for name in ECHOES}
    for name, (_, _, sent, changed) in ECHOES.items():
        node.expect(f"publishers\t/out/{name}\t1")
        node.expect(f"subscribers\t/in/{name}\t1")
        here.await_topic(f"{name} out", matched=1)
        here.await_topic(f"{name} in", matched=1)
        here.put(f"{name} out", sent)
        assert until(lambda: values(echoes[name])) == [{**sent, **changed}]
        here.await_topic(f"{name} out", messages=1, refused=0, lost=0, incompatible=0, trouble=None, bridged=True)
        here.await_topic(f"{name} in", messages=1, refused=0, lost=0, incompatible=0, trouble=None, bridged=True)
    node.expect(f"found\trt/out/Twist\t{DDS_TWIST}\ttypehash={TWIST_HASH};")

    before = time.time()
    here.put("Imu out", {"angular_velocity": vector(1, 1, 1)})
    stamp = until(lambda: values(echoes["Imu"])[1:])[0]["header"]["stamp"]
    assert before <= stamp["sec"] + stamp["nanosec"] / 1e9 <= time.time()

    bridge.stop()
    here.await_topic("Imu out", bridged=False, matched=0, messages=2)


def test_every_thins_both_ways_and_only_a_latched_topic_has_values_from_before(here):
    here.run(
        [
            publishing("thin", "fifo", "int32", "/thin", {"every": 3}),
            subscribing("few", "topic", "int32", "/few", {"every": 2, "reliability": "reliable"}),
            publishing("mode", "latest", "int32", "/mode", {"durability": "transient-local", "depth": 1}),
            publishing("speed", "latest", "int32", "/speed"),
        ]
    )
    node = here.node()
    node.tell(f"reader /speed {DDS_INT} reliable")
    here.put("mode", {"data": 7})
    here.put("speed", {"data": 8})
    here.bridge()
    here.await_topic("mode", messages=1)
    open_reader(here, node, "mode", "/mode", DDS_INT, "reliable,latched")
    assert until(lambda: numbers_on(node, "/mode")) == [7]
    here.await_topic("speed", matched=1, messages=0)

    open_reader(here, node, "thin", "/thin", DDS_INT)
    open_writer(here, node, "few", "/few", DDS_INT)
    few = here.echo("few")
    for number in range(7):
        here.put("thin", {"data": number})
        node.tell(f"send /few 1 0 {cdr('i', number)}")
    until(lambda: 6 in numbers_on(node, "/thin") and {"data": 6} in values(few))
    assert numbers_on(node, "/thin") == [0, 3, 6]
    assert [value["data"] for value in values(few)] == [0, 2, 4, 6]
    here.await_topic("thin", messages=3, lost=0)


def text(length):
    return cdr("I", length + 1) + "61" * length + "00"


BAD_MESSAGES = {
    "past_bound": (text(9), 0, '"data" has 9 bytes, and its bound is 8'),
    "cut": (cdr("I", 8) + "6161", 0, "cut short"),
    "unended": (cdr("I", 4) + "61616161", 0, "cut short"),
    "boastful": (cdr("I", 2**32 - 1), 0, "has 4294967294 bytes"),
    "longer": (text(1), 10, "longer than the type"),
    "big_endian": ("00000000000000026100", 0, "not little-endian"),
    "large": (text(1), 100_000, "it has 1000"),
    "huge": (text(1), 5 << 20, "far more than"),
}


@pytest.mark.parametrize("kind", ["topic", "latest"])
def test_bad_messages_are_refused_counted_and_explained_and_the_next_good_one_arrives(here, kind):
    here.run([subscribing(name, kind, "string<=8", f"/{name}", max_age="1h") for name in BAD_MESSAGES])
    bridge, node = here.bridge(), here.node()
    for name in BAD_MESSAGES:
        open_writer(here, node, name, f"/{name}", "std_msgs::msg::dds_::String_")
    for name, (message, zeros, reason) in BAD_MESSAGES.items():
        node.tell(f"send /{name} 1 0 {text(8)}")
        here.await_topic(name, messages=1)
        node.tell(f"send /{name} 1 {zeros} {message}")
        here.await_topic(name, refused=1, trouble=reason)
        bridge.expect(reason)
        if kind == "latest":
            assert len(json.loads(here.tactus("echo", "walker", name, "--count=1", "--json"))["value"]["data"]) == 8
        node.tell(f"send /{name} 1 0 {text(0)}")
        here.await_topic(name, messages=2, refused=1, lost=0)
        assert here.row("channels", name)["written"] == 2
    bridge.stop()


def test_a_latched_command_from_before_the_bridge_is_stale(here):
    here.run([subscribing("speed", "latest", "int32", "/speed", {"durability": "transient-local"}, max_age="200ms")])
    node = here.node()
    node.tell(f"writer /speed {DDS_INT} reliable,latched")
    node.tell(f"send /speed 1 0 {cdr('i', 7)}")
    echo = here.echo("speed")
    bridge = here.bridge()
    echo.expect('"data": 7')
    time.sleep(0.2)
    bridge.stop()
    here.bridge()
    assert '"stale": true' in echo.expect('"sequence": 2')


def test_other_types_and_qos_are_explained_and_reach_nothing(here):
    names = ["renamed", "redefined", "unreliable", "hashed"]
    here.run(
        [subscribing(name, "topic", TWIST, f"/{name}", {"reliability": "reliable"}) for name in names]
        + [publishing(name, "topic", TWIST, f"/{name}") for name in ("latched", "deadline")]
        + [{"name": "unnamed", "kind": "topic", "type": TWIST, "share": "write"}]
    )
    here.bridge()
    node = here.node()
    node.tell(f"writer /unnamed {DDS_TWIST} reliable")
    node.tell("writer /renamed geometry_msgs::msg::dds_::Accel_ reliable")
    node.tell(f"writer /redefined {DDS_TWIST} reliable typehash={TWIST_HASH[:-1]}b;")
    node.tell(f"writer /unreliable {DDS_TWIST} plain")
    node.tell(f"reader /latched {DDS_TWIST} reliable,latched")
    node.tell(f"reader /deadline {DDS_TWIST} reliable,deadline")
    open_writer(here, node, "hashed", "/hashed", DDS_TWIST, user_data=f"typehash={TWIST_HASH};")
    for name, reason in {
        "renamed": "has the type geometry_msgs::msg::dds_::Accel_",
        "redefined": "another definition of geometry_msgs/msg/Twist",
        "unreliable": "it is best-effort",
        "latched": "it is transient-local",
        "deadline": "it has a deadline",
    }.items():
        here.await_topic(name, matched=0, incompatible=1, trouble=reason)
    for name in ["unnamed", *names]:
        node.tell(f"send /{name} 1 48 {CDR}")
    here.await_topic("redefined", refused=1)
    here.await_topic("hashed", messages=1)
    assert [name for name in ["unnamed", *names] if here.row("channels", name)["written"]] == ["hashed"]
    assert "ROS topic /latched: a subscriber does not match" in here.tactus("stats", "walker")


def test_a_flood_is_accounted_for_and_takes_no_memory(here):
    here.run([subscribing("jobs", "fifo", "uint8[1000]", "/jobs", capacity=4)])
    bridge, node = here.bridge(), here.node()
    open_writer(here, node, "jobs", "/jobs", "walker::msg::dds_::Uint8Array1000_", "plain")
    node.tell(f"send /jobs 1 1000 {CDR}")
    here.await_topic("jobs", messages=1)
    before = bridge.peak_memory_kib()
    node.tell(f"send /jobs 50000 1000 {CDR}")
    until(lambda: len(node.find("sent")) == 2)

    def adds_up():
        """A loss at the end shows only when another message comes."""
        sent = 50000 + len(node.find("sent")) - 1
        row = here.row("ros", "jobs")
        if row["messages"] + row["refused"] + row["lost"] == sent:
            return row
        node.tell(f"send /jobs 1 1000 {CDR}")
        time.sleep(0.3)

    assert until(adds_up)["messages"] == 4
    bridge.expect("the channel is full")
    assert len(bridge.lines) < 20
    assert bridge.peak_memory_kib() - before < 8192 or "asan" in BUILD.name  # ASan holds on to what is freed


def test_diagnostics_tell_of_overruns_the_fault_a_frozen_runtime_and_its_end(here):
    runtime = here.run([], "--inject", "servo.control:compute=25ms@150")
    here.bridge()
    node = here.node()
    node.tell("diagnostics")
    status = node.expect("status\twalker: cycle servo\t1\trising: overruns, deadline_misses, skipped\tticks=")
    assert "\tqueue.dropped.full=0" in status and "\toverruns=0" not in status
    assert here.tactus("fault", "walker", 'a "naïve" note: {') is not None
    assert 'a "naïve" note: {' in node.expect("status\twalker: runtime\t2\t")
    runtime.popen.send_signal(signal.SIGSTOP)
    node.expect("status\twalker: runtime\t2\tthe process is stopped or starved")
    runtime.kill()
    node.expect("status\twalker: runtime\t3\tnot running")


def test_the_arm_follows_a_velocity_and_comes_to_rest_when_the_link_is_cut(here):
    if not (BUILD / "bin/arm_driver").exists():
        pytest.skip("the arm example needs MuJoCo")
    here.start(BUILD / "bin/arm_controller")
    until(lambda: here.tactus("list", "arm"))
    here.start(BUILD / "bin/arm_driver")
    here.bridge("arm")
    node = here.node()
    node.tell(f"writer /cmd_vel {DDS_TWIST} reliable")
    node.tell("echo JointState /joint_states /unused")
    node.expect("publishers\t/joint_states\t1")
    joints = here.echo("joint_states", "arm")

    def speeds():
        return until(lambda: joints.find("{")) and json.loads(joints.find("{")[-1])["value"]["velocity"]

    until(lambda: node.tell(f"send /cmd_vel 1 0 {cdr('6d', 0, 0, 0, 0, 0, 0.5)}") or abs(speeds()[0] - 0.5) < 0.01)
    node.kill()
    until(lambda: max(map(abs, speeds())) < 1e-3)
    assert values(joints)[-1]["position"][0] < 2  # it has not merely reached its limit
    assert here.row("ros", "joint_states", "arm")["messages"] > 0

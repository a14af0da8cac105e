"""The bridge by itself: its settings, its runtime's restarts, and channels that it cannot have yet."""

import subprocess

from conftest import TACTUS, publishing, subscribing, until, values

import pytest


@pytest.mark.parametrize(
    "options, variables, status, message",
    [
        ([], {"ROS_DOMAIN_ID": "233"}, 2, "from 0 to 232"),
        ([], {"ROS_DOMAIN_ID": "5x"}, 2, "from 0 to 232"),
        ([], {"ROS_LOCALHOST_ONLY": "true"}, 2, "give 1 or 0"),
        ([], {"ROS_LOCALHOST_ONLY": "", "ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF"}, 2, "needs LOCALHOST"),
        ([], {"ROS_LOCALHOST_ONLY": "", "ROS_STATIC_PEERS": 'a"/><b'}, 2, "semicolons"),
        ([], {"ROS_SECURITY_ENABLE": "true"}, 2, "keystore"),
        ([], {"CYCLONEDDS_URI": "<Nonsense/>"}, 3, "CYCLONEDDS_URI"),
        (["--interface", "eth0"], {}, 2, "contradicts ROS_LOCALHOST_ONLY"),
        (["--interface", "no-such-device"], {"ROS_LOCALHOST_ONLY": ""}, 3, "no network interface"),
        (["--interface", 'lo"'], {}, 2, "interface's name"),
        (["another"], {}, 2, "one runtime's name"),
    ],
)
def test_unclear_settings_are_refused(here, options, variables, status, message):
    bridge = here.start(TACTUS, "bridge", "walker", *options, **variables)
    assert bridge.wait() == status
    assert bridge.find(message)


@pytest.mark.parametrize("variables", [{}, {"ROS_LOCALHOST_ONLY": "0", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}])
def test_kept_to_this_computer_it_listens_on_the_loopback_alone(here, variables):
    bridge = here.start(TACTUS, "bridge", "walker", **variables)
    bridge.expect('waiting for runtime "walker"')
    listing = subprocess.run(["ss", "-Huanp"], capture_output=True, text=True, check=True).stdout
    addresses = [line.split()[3] for line in listing.splitlines() if f"pid={bridge.popen.pid}," in line]
    assert addresses and all("%lo:" in address for address in addresses)
    bridge.stop()


def test_a_second_bridge_is_refused(here):
    here.run([])
    here.bridge()
    second = here.start(TACTUS, "bridge", "walker")
    assert second.wait() == 3
    assert second.find("has a bridge already")


def test_it_follows_restarts_with_other_types_however_large(here):
    bridge = here.start(TACTUS, "bridge", "walker")
    for type_, data in [("int32", 5), ("string<=9", "five"), ("uint8[<=6000000]", [5])]:
        channels = [
            publishing("out", "latest", type_, "/loop"),
            subscribing("in", "latest", type_, "/loop", max_age="1h"),
        ]
        runtime = here.run(channels, record="off")
        here.await_topic("in", matched=1)
        echo = here.echo("in")
        here.put("out", {"data": data})
        assert until(lambda: values(echo)) == [{"data": data}]
        echo.kill()
        runtime.kill()
    bridge.stop()


def test_a_command_goes_stale_at_once_when_the_bridge_ends(here):
    here.run(
        [publishing("out", "latest", "int32", "/loop"), subscribing("in", "latest", "int32", "/loop", max_age="1h")]
    )
    bridge = here.bridge()
    here.await_topic("in", matched=1)
    here.put("out", {"data": 1})
    assert "STALE" not in here.tactus("echo", "walker", "in", "--count", "1")
    bridge.stop()
    assert "STALE" in here.tactus("echo", "walker", "in", "--count", "1")

"""Two runtimes in two network namespaces, with a switch between them that loses packets when told to."""

import json
import signal
import subprocess
import time

from conftest import BUILD, TACTUS, Computer, publishing, subscribing, until

import pytest

MAX_AGE_NS = 100_000_000
SHORT_LEASE = "<Discovery><LeaseDuration>2s</LeaseDuration></Discovery>"


class Namespace:
    """It lasts as long as a process that waits in it. Inside it the user is root, and the host is out of reach."""

    def __init__(self, *unshare):
        self.holder = subprocess.Popen([*unshare, "sh", "-c", "echo; read _"], stdin=-1, stdout=-1)
        if not self.holder.stdout.readline():
            pytest.skip("it needs user and network namespaces")
        self.prefix = ["nsenter", "--target", str(self.holder.pid), "--user", "--net", "--preserve-credentials"]

    def shell(self, script):
        subprocess.run([*self.prefix, "sh", "-ec", f"PATH=$PATH:/usr/sbin:/sbin; {script}"], check=True)

    def close(self):
        self.holder.communicate()


class Site(Computer):
    """A computer whose runtime writes `out` and `all` in each tick, and notes what it reads from `in` and `queue`."""

    def __init__(self, switch, name, other, number, *options):
        self.space = Namespace(*switch.prefix, "unshare", "--net")
        super().__init__(self.space.prefix, CYCLONEDDS_URI=SHORT_LEASE)
        self.name, self.other, self.address = name, other, f"10.9.0.{number}/24"
        self.options = options
        self.switch = switch
        self.plug_in()

    def plug_in(self):
        self.switch.shell(
            f"ip link add name {self.name} master switch up type veth peer name cable netns {self.space.holder.pid}"
        )
        self.space.shell("ip link set lo up; ip link set cable up")

    def take_address(self):
        self.space.shell(f"ip address add {self.address} dev cable")

    def start_runtime(self):
        channels = [
            publishing("out", "latest", "count", f"/{self.name}/count"),
            publishing("all", "topic", "count", f"/{self.name}/all", {"depth": 1000}, capacity=1000),
            subscribing("in", "latest", "count", f"/{self.other}/count", max_age=f"{MAX_AGE_NS}ns"),
            subscribing("queue", "topic", "count", f"/{self.other}/all", {"reliability": "reliable"}, capacity=1000),
            {"name": "sight", "kind": "latest", "type": "sight"},
        ]
        sight = dict.fromkeys(
            ["is_fresh", "number", "longest_gap", "oldest_fresh_ns", "queued_number", "queue_gaps"], "int64"
        )
        types = {"count": {"number": "int64", "written_ns": "int64"}, "sight": sight}
        self.runtime = self.run(channels, "--plugin", BUILD / "lib/link_plugin.so", name=self.name, types=types)

    def start_bridge(self):
        self.link = self.start(TACTUS, "bridge", self.name, *self.options)

    def topic(self, channel):
        return self.row("ros", channel, self.name)

    def sight(self):
        """What its task saw in its latest tick: see link_plugin.c."""
        return json.loads(until(lambda: self.tactus("echo", self.name, "sight", "--count", "1", "--json")))["value"]

    def await_fresh(self, is_fresh=True):
        until(lambda: self.sight()["is_fresh"] == is_fresh, lambda: (self.name, self.sight(), self.topic("in")))


class Pair:
    def __init__(self):
        self.switch = Namespace("unshare", "--map-root-user", "--net")
        self.switch.shell("ip link add name switch up type bridge mcast_snooping 0")
        self.sites = [
            Site(self.switch, "robot", "base", 1),
            Site(self.switch, "base", "robot", 2, "--interface", "cable"),
        ]

    def give_room(self, packets):
        commands = (f"tc qdisc replace dev {site.name} root pfifo limit {packets}" for site in self.sites)
        self.switch.shell("; ".join(commands))

    def cut(self):
        self.give_room(0)

    def mend(self):
        self.give_room(1000)

    def await_fresh(self, is_fresh=True):
        for site in self.sites:
            site.await_fresh(is_fresh)


@pytest.fixture
def pair():
    """The bridges start before their computers have addresses, as at boot."""
    made = Pair()
    try:
        for site in made.sites:
            site.start_runtime()
            site.start_bridge()
            site.link.expect("waiting for cable" if site.options else "bridging")
            site.take_address()
        made.await_fresh()
        yield made
    finally:
        for site in made.sites:
            site.close()
            site.space.close()
        made.switch.close()


def test_losses_are_counted_and_a_reliable_subscriber_has_none(pair):
    robot = pair.sites[0]
    robot.await_topic("in", "robot", matched=1, incompatible=0)
    robot.await_topic("out", "robot", matched=1, incompatible=0)
    until(lambda: pair.cut() or time.sleep(0.05) or pair.mend() or robot.topic("in")["lost"] >= 20)
    latest = robot.sight()["number"]
    until(lambda: robot.sight()["queued_number"] > latest + 20)
    assert robot.sight()["queue_gaps"] == 0
    assert robot.topic("queue")["lost"] == 0


def test_in_a_partition_values_go_stale_in_time_and_then_come_back_with_the_losses_counted(pair):
    robot = pair.sites[0]
    lost = robot.topic("in")["lost"]
    pair.cut()
    pair.await_fresh(False)
    last = robot.sight()["number"]
    robot.await_topic("in", "robot", matched=0)
    pair.mend()
    pair.await_fresh()
    sight = robot.sight()
    assert sight["longest_gap"] >= 50 and sight["number"] > last
    until(lambda: robot.topic("in")["lost"] - lost >= sight["longest_gap"] / 2)  # a slow bridge sends fewer of a latest
    assert sight["oldest_fresh_ns"] < 2 * MAX_AGE_NS


def test_what_waited_for_a_stopped_bridge_is_not_taken_for_fresh(pair):
    robot, base = pair.sites
    robot.link.popen.send_signal(signal.SIGSTOP)
    time.sleep(0.3)
    base.link.popen.send_signal(signal.SIGSTOP)
    time.sleep(0.5)
    messages = robot.topic("in")["messages"]
    robot.link.popen.send_signal(signal.SIGCONT)
    until(lambda: robot.topic("in")["messages"] > messages + 10)
    base.link.popen.send_signal(signal.SIGCONT)
    pair.await_fresh()
    assert max(site.sight()["oldest_fresh_ns"] for site in pair.sites) < 2 * MAX_AGE_NS


def test_values_come_back_unaided_after_each_process_is_killed_and_started_again(pair):
    for site, other in (pair.sites, pair.sites[::-1]):
        site.link.kill()
        pair.await_fresh(False)
        site.start_bridge()
        pair.await_fresh()
        site.runtime.kill()
        other.await_fresh(False)
        site.start_runtime()
        pair.await_fresh()


def test_a_bridge_follows_a_new_address_and_a_replugged_cable_and_ends_without_one(pair):
    robot, base = pair.sites
    robot.space.shell("ip address flush dev cable")
    base.space.shell("ip link delete cable")
    pair.await_fresh(False)
    robot.address = "10.9.0.7/24"
    robot.take_address()
    base.plug_in()
    base.take_address()
    pair.await_fresh()
    robot.space.shell("ip link set cable down")
    robot.link.stop()

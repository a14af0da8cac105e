"""Sends the arm round four poses. It carries on through the controller's restarts."""
import itertools
import time

import tactus

with tactus.attach("arm", timeout=10) as arm:
    target = arm.writer("target")
    for pose in itertools.cycle([[0.8, -0.6, 0.9], [-0.4, -0.2, 0.3], [0.3, -0.9, 1.2], [0, 0, 0]]):
        for _ in range(30):
            target.write(position=pose)
            time.sleep(0.05)

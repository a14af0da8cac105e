# An industrial arm whose servo loop stays in the controller's own main loop: see examples/ported_loop.c.
tactus: 1
name: arm

# On a robot, remove this line: the default refuses to start without SCHED_FIFO, pinning and locked memory.
realtime: best-effort

# Before a stop, the arm has up to this long to slow down. `ramp_down` ends it early with tct_wind_down_done.
wind_down: 2s

# Keeps the CPUs out of deep sleep while running. Needs write access to /dev/cpu_dma_latency.
# cpu_latency: 0us

cycles:
  # The program calls tct_cycle_wait in place of its own sleep, and closes the brakes itself when `tick.faulted` is set.
  - name: servo
    rate: 1kHz
    deadline: 800us
    thread: caller
    overrun: skip            # after a long tick, never send the drives a burst of setpoints
    queue: {capacity: 32, per_tick: 4, args: 128}

  # The trajectory advances one step a tick, so no step may be lost: missed slots run back to back.
  - name: trajectory
    rate: 250Hz
    overrun: catch-up
    max_catch_up: 8
    tasks:
      - {name: interpolate, budget: 200us}
      - {name: ramp_down, budget: 200us, when: stopping}   # comes to rest along the path
      - {name: freeze, budget: 20us, when: fault}          # moves the setpoint no further

  # Only the spacing matters here, so after a long tick the grid starts afresh.
  - name: gripper
    period: 10ms
    overrun: rebase
    spin: off
    tasks:
      - {name: grip, budget: 100us}
      - {name: hold, budget: 100us, when: fault}           # keeps the part, after a fault and in the wind-down

# An industrial arm whose servo loop stays in the controller's own main loop: see examples/ported_loop.c.
tactus: 1
name: arm

# On a robot, remove this line: the default refuses to start without SCHED_FIFO, pinning and locked memory.
realtime: best-effort

# Keeps the CPUs out of deep sleep while running. Needs write access to /dev/cpu_dma_latency.
# cpu_latency: 0us

cycles:
  # The program calls tct_cycle_wait in place of its own sleep.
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

  # Only the spacing matters here, so after a long tick the grid starts afresh.
  - name: gripper
    period: 10ms
    overrun: rebase
    spin: off
    tasks:
      - {name: grip, budget: 100us}

# A legged robot with three rates on one epoch. Priorities follow the deadlines, and CPUs are chosen for the host.
tactus: 1
name: quadruped

# On a robot, remove this line: the default refuses to start without SCHED_FIFO, pinning and locked memory.
realtime: best-effort

cycles:
  # Joint control. The deadline leaves the bus 50 us before the next frame.
  - name: servo
    rate: 4kHz
    deadline: 200us
    flush_denormals: true                    # decaying filters would otherwise slow to a crawl
    queue: {capacity: 64, budget: 20us}      # gain changes and mode switches, sent with tct_dispatch_auto
    tasks:                                   # in this order, every tick
      - {name: read_bus, budget: 20us}
      - {name: control, budget: 40us}
      - {name: write_bus, budget: 15us}
      - {name: check_heat, budget: 5us, every: 400}   # ten times a second

  # State estimation, released just after a servo tick has read the bus.
  - name: estimator
    rate: 500Hz
    offset: 100us
    tasks:
      - {name: fuse, budget: 250us}

  # Model-predictive control. It has no need to start to the microsecond, so it does not spin.
  - name: planner
    period: 20ms
    deadline: 15ms
    spin: off
    stack: 2MiB                              # for the solver's matrices
    tasks:
      - {name: solve, budget: 2ms}

# A legged robot with three rates on one epoch. Priorities follow the deadlines, and CPUs are chosen for the host.
tactus: 1
name: quadruped

# On a robot, remove this line: the default refuses to start without SCHED_FIFO, pinning and locked memory.
realtime: best-effort

# Before a stop, the robot has up to this long to sit down. `sit_down` ends it early with tct_wind_down_done.
wind_down: 3s

cycles:
  # Joint control. The deadline leaves the bus 50 us before the next frame.
  - name: servo
    rate: 4kHz
    deadline: 200us
    flush_denormals: true                    # decaying filters would otherwise slow to a crawl
    queue: {capacity: 64, budget: 20us}      # gain changes and mode switches, sent with tct_dispatch_auto
    tasks:                                   # in this order, every tick
      - {name: read_bus, budget: 20us, when: always}
      - {name: control, budget: 40us}
      - {name: sit_down, budget: 40us, when: stopping}   # in place of control, in the wind-down
      - {name: damp, budget: 10us, when: fault}          # in place of both, after a fault
      - {name: write_bus, budget: 15us, when: always}
      - {name: check_heat, budget: 5us, every: 400}      # ten times a second

  # State estimation, released just after a servo tick has read the bus. Sitting down needs it too.
  - name: estimator
    rate: 500Hz
    offset: 100us
    tasks:
      - {name: fuse, budget: 250us, when: always}

  # Model-predictive control. It has no need to start to the microsecond, so it does not spin.
  - name: planner
    period: 20ms
    deadline: 15ms
    spin: off
    stack: 2MiB                              # for the solver's matrices
    tasks:
      - {name: solve, budget: 2ms}

# The arm's driver. It owns the hardware, which here is simulated, and keeps it safe whatever its controller does.
tactus: 1
name: arm_driver
realtime: best-effort   # on a robot, remove this line
rearm: operator
wind_down: 1s           # at most; `damp` ends it once the arm is at rest

types:
  state: {time_s: float64, position: "float64[3]", velocity: "float64[3]", is_following: bool}
  command: {torque: "float64[3]", is_engaged: bool}

channels:
  - {name: state, kind: latest, type: state, max_age: 10ms}
  # The controller dates a command from the state behind it, so this limits the age of that measurement.
  - {name: command, kind: latest, type: command, max_age: 10ms, share: write}

cycles:
  - name: drive
    rate: 1kHz
    spin: off
    watchdog: 200ms     # this leaves room for a desktop; on a robot it would be a few periods
    tasks:
      - {name: follow, budget: 20us}
      - {name: damp, budget: 20us, when: fault}
      - {name: exchange, budget: 200us, when: always}

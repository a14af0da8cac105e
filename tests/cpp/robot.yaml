# The table of the C++ tests and their plugin.
tactus: 1
name: robot
realtime: best-effort
rearm: operator

types:
  joint: {position: float64, velocity: float64}
  leg: {hip: joint, foot: geometry_msgs/Point}
  stance: {height: float64}

channels:
  - {name: state, kind: latest, type: joint, share: write, max_age: 1s}
  - {name: torque, kind: latest, type: float64}
  - {name: steps, kind: fifo, type: joint, capacity: 2}
  - {name: bytes, kind: latest, size: 8}

params:
  kp: {type: float64, default: 60}
  kd: {type: "float32[3]", default: [2, 2, 1]}
  rest: {type: joint, default: {position: 0.5}}
  pair: {type: "joint[2]"}
  other_pair: {type: "joint[2]"}
  gears: {type: "int32[<=3]", default: [7]}

commands:
  - {name: stand, cycle: servo, type: stance}
  - {name: sit, cycle: servo}

cycles:
  - name: servo
    rate: 1kHz
    watchdog: off
    tasks:
      - {name: control, replay: true}
      - {name: damp, when: fault}

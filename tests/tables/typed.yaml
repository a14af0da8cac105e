# Types of every sort. `tactus check` accepts this on any host.
tactus: 1
name: typed
realtime: best-effort
msg_path: [.]

types:
  joints:
    position: float64[12]
    contact: bool[4]
  step: {foot: uint8, at: "float32[3]", class: int16}
  gait:
    label: string<=15
    steps: step[<=8]
    stamp: builtin_interfaces/Time
  scans:
    front: sensor_msgs/msg/LaserScan
    rear: sensor_msgs/msg/LaserScan

channels:
  - {name: state, kind: latest, type: joints}
  - {name: gait, kind: fifo, type: gait}
  - {name: battery, kind: latest, type: float32}
  - {name: imu, kind: topic, type: sensor_msgs/msg/Imu}
  - {name: legs, kind: latest, type: sensor_msgs/msg/JointState, bounds: 12}
  - {name: arm, kind: latest, type: sensor_msgs/JointState, bounds: {"*": 6, name.items: 15, effort: 1}}
  - {name: scans, kind: latest, type: scans, bounds: {"*": 360, rear.ranges: 90}}
  - {name: motors, kind: latest, type: robot_msgs/msg/Motors, bounds: 4}
  - {name: bytes, kind: latest, size: 24}

params:
  kp: {type: float64, default: 60}
  kd: {type: "float32[3]", default: [2, 2, 0.1]}
  first_step: {type: step, default: {foot: 1, at: [0, 0.5, 0]}}
  names: {type: "string<=7[<=2]", default: ["a: b", "null"]}

commands:
  - {name: walk, cycle: servo, type: gait}
  - {name: sit, cycle: servo}

cycles:
  - {name: servo, rate: 1kHz}

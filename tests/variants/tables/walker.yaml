tactus: 1
name: walker
realtime: best-effort
wind_down: 3s
record: {memory: 8MiB}
pool: {threads: 2}

types:
  joints: {position: "float64[12]", contact: "bool[4]"}

channels:
  - {name: state, kind: latest, type: joints, max_age: 5ms}
  - {name: raw, kind: fifo, size: 16}
  - {name: named, kind: latest, type: sensor_msgs/msg/JointState, bounds: 12}

params:
  kp: {type: float64, default: 60, min: 0, max: 100}
  kd: {type: "float64[3]", default: [2, 2, 1]}

cycles:
  - name: servo
    rate: 1kHz
    deadline: 800us
    sync: {holdover: 1s}
    queue: {capacity: 10, per_tick: 2}
    tasks:
      - {name: read, budget: 50us}
      - {name: control, budget: 100us, every: 2}
      - {name: write, budget: 50us}

  - name: slow
    period: 20ms
    trigger: channel
    inputs: [raw]

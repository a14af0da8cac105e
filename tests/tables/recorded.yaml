# Types whose CDR is not their C struct.
tactus: 1
name: recorded
realtime: best-effort

types:
  padded: {wide: float64, narrow: uint8}
  tight: {inner: padded, after: uint8}
  hollow: {items: "float64[<=2]", after: uint8}
  dense: {a: uint32, b: uint32, c: float64}
  shifted: {lead: uint32, rows: "dense[2]"}
  worded: {text: string<=8, number: float64}
  leg: {torque: "float32[3]", is_down: bool}
  body: {label: string<=80, legs: "leg[<=2]"}
  clashing: {time_ns: int8, sequence: int8, nothing: std_msgs/Empty}
  mixed:
    flags: bool[3]
    words: worded[<=3]
    shifted: shifted
    tight: tight[2]
    hollow: hollow[<=2]
    nothing: std_msgs/Empty[2]
    rows: dense[<=3]
  leg1: {a: uint8}
  leg_1: {a: uint8}
  float64_array3: {a: uint8}
  scans: {front: sensor_msgs/LaserEcho, rear: sensor_msgs/LaserEcho, range: sensor_msgs/JoyFeedback, words: "worded[<=2]"}

cycles:
  - {name: servo, rate: 1kHz}

# For hour_plugin.c: 100 numbers at 1 kHz.
tactus: 1
name: hour
channels:
  - {name: state, kind: latest, type: "float64[88]"}
  - {name: torque, kind: latest, type: "float64[12]"}
params:
  kp: {type: float64, default: 60}
cycles:
  - name: servo
    rate: 1kHz
    tasks:
      - {name: sense}
      - {name: control, replay: true}

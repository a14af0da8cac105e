# Most keys of every section. `tactus check` accepts this on any host.
tactus: 1
name: everything
realtime: best-effort
cpu_latency: 0us              # held through /dev/cpu_dma_latency while running
drop_capabilities: true       # the runtime's threads give up what they no longer need
telemetry: {readers: group, history: 4096}   # history: ticks kept for each cycle

pool:
  threads: {min: 1, max: 4}
  capacity: 8192
  cpus: 0
  queue_timeout: 2s

low_latency:
  - {name: uplink, capacity: 1024, cpu: 0, spin: 50us}

channels:
  - {name: observation, kind: latest, size: 192, max_age: 5ms, publish: at-deadline}
  - {name: action, kind: latest, size: 48, max_age: 40ms}
  - {name: commands, kind: fifo, size: 32, capacity: 128, when_full: drop-oldest}
  - {name: contacts, kind: topic, size: 16, capacity: 64}
  - {name: imu, kind: topic, type: sensor_msgs/msg/Imu, ros: {publish: /imu, every: 10}}

gpus:
  - {name: cuda0, device: 0, streams: 2, capacity: 64}

stages:
  - {name: policy, gpu: cuda0, input: observation, output: action, deadline: 8ms, budget: 1ms, in_flight: 2, fallback: cpu}

params:
  kp: {type: float64, default: 60, min: 0, max: 100}

commands:
  - {name: stand, cycle: servo, type: float64}

cycles:
  - name: servo
    period: 500us
    deadline: 400us
    offset: 50us
    cpu: 1
    priority: 92
    overrun: skip
    grace: 100us
    spin: 40us
    stack: 1MiB
    flush_denormals: true
    watchdog: 5ms
    fault_after: {misses: 3, in: 10}
    sync: {max_trim: 500ppm, lock_within: 5us, holdover: 100ms}
    queue: {capacity: 100, per_tick: 8, args: 128, budget: 30us}
    tasks:
      - {name: exchange, budget: 40us, when: always}
      - {name: control, budget: 100us}
      - {name: damp, budget: 10us, when: fault}
      - {name: log_state, budget: 10us, every: 10, on_error: count}   # runs once in ten slots

  - name: arm
    rate: 1kHz
    thread: caller
    trigger: fd
    timeout: 5ms

  - name: odometry
    rate: 333Hz
    overrun: catch-up
    max_catch_up: 8
    tasks:
      - {name: integrate, budget: 50us}

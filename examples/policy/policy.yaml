# A learned policy at 100 Hz beside a 1 kHz loop. The loop never waits for it: it uses the newest action, if that is fresh.
tactus: 1
name: policy
realtime: best-effort

channels:
  - {name: observation, kind: latest, size: 192}
  - {name: action, kind: latest, size: 48, max_age: 30ms}    # counted from the observation behind it

gpus:
  - {name: cuda0}

stages:
  - {name: policy, gpu: cuda0, input: observation, output: action, deadline: 10ms, budget: 1ms, fallback: cpu}

cycles:
  - name: servo
    rate: 1kHz
    tasks:
      - {name: control, budget: 20us}
      - {name: observe, budget: 10us, every: 10}

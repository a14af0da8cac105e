# The walker on a bench.
extends: walker.yaml
name: bench
x-note: Held by a rope.
x-light: &light {budget: 20us, every: 10}

params:
  kp: {default: 20, max: null}

cycles:
  - name: servo
    period: 2ms
    sync: off
    tasks:
      - {name: filter, after: read, <<: *light}
      - {name: write, remove: true}
  - {name: slow, remove: true}

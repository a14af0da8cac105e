# The smallest useful table: one loop with one task. `tactus check` shows what the defaults add.
tactus: 1

# Run even without real-time privileges, and report what was not granted.
# On a robot, remove this line: the default refuses to start instead.
realtime: best-effort

cycles:
  - name: servo
    rate: 1kHz
    tasks:
      - {name: control, budget: 100us}

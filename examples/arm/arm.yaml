# The controller of the simulated arm. The same table runs for real and on virtual time.
tactus: 1
name: arm
realtime: best-effort   # on a robot, remove this line
wind_down: 1s           # at most; `brake` ends it once the arm is at rest

channels:
  # Shown from each tick's deadline, so what the estimator sees does not depend on how long the servo took.
  - {name: state, kind: latest, size: 80, max_age: 20ms, publish: at-deadline}
  - {name: friction, kind: latest, size: 24, max_age: 100ms}

cycles:
  # Each of the arm's datagrams releases a tick, so the servo keeps to the arm's clock and not to this computer's.
  - name: servo
    rate: 1kHz
    deadline: 500us
    trigger: fd
    timeout: 50ms       # these two leave room for a desktop, and for a plant that is an ordinary process;
    watchdog: 50ms      # on a robot they would be a few periods
    tasks:
      - {name: receive, budget: 50us, when: always}
      - {name: control, budget: 20us}
      - {name: brake, budget: 20us, when: stopping}
      - {name: damp, budget: 20us, when: fault}
      - {name: send, budget: 100us, when: always}

  - name: estimator
    rate: 250Hz
    spin: off
    tasks:
      - {name: friction, budget: 20us}

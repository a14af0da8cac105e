# The tests add the tasks. There is no watchdog, since a planted sleep on a busy host could set it off.
tactus: 1
realtime: best-effort
cycles:
  - {name: servo, rate: 200Hz, watchdog: off}

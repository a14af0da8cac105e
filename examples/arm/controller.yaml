# The arm's controller. It can be killed and started again while the driver runs.
tactus: 1
name: arm
realtime: best-effort   # on a robot, remove this line
rearm: operator
wind_down: 1s           # at most; `brake` ends it once the arm is at rest

types:
  # The driver refuses a controller whose first two differ from its own.
  state: {time_s: float64, position: "float64[3]", velocity: "float64[3]", is_following: bool}
  command: {torque: "float64[3]", is_engaged: bool}
  target: {position: "float64[3]"}

channels:
  - {name: state, kind: latest, type: state, from: arm_driver}
  - {name: command, kind: latest, type: command, from: arm_driver}
  # The planner has to keep writing it, or the arm brakes and holds.
  - {name: target, kind: latest, type: target, max_age: 200ms, share: write}
  # While `tactus bridge arm` runs, ROS can move the arm when no planner does, and can watch it.
  - {name: jog, kind: latest, type: geometry_msgs/msg/Twist, max_age: 200ms, ros: {subscribe: /cmd_vel}}
  - {name: joint_states, kind: latest, type: sensor_msgs/msg/JointState, bounds: 3, ros: {publish: /joint_states}}

params:
  kp: {type: "float64[3]", default: [900, 900, 300], min: 0, max: [1800, 1800, 600]}
  kd: {type: "float64[3]", default: [40, 40, 12], min: [10, 10, 3], max: [60, 60, 18]}

cycles:
  - name: servo
    rate: 1kHz
    deadline: 500us
    trigger: channel
    inputs: [state]
    first_timeout: off  # the driver may start later
    timeout: 200ms      # these two leave room for a desktop; on a robot they would be a few periods
    watchdog: 200ms
    tasks:
      - {name: control, budget: 20us, replay: true}
      - {name: brake, budget: 20us, when: stopping, replay: true}
      - {name: let_go, budget: 20us, when: fault, replay: true}
      - {name: tell_ros, budget: 20us, when: always, every: 10}

<!-- A three-joint arm: a waist, a shoulder and an elbow, each with a torque motor and some viscous friction. -->
<mujoco model="arm">
  <compiler angle="radian"/>
  <option timestep="0.001"/>
  <default>
    <joint type="hinge" armature="0.1" damping="0.8"/>
    <geom type="capsule" contype="0" conaffinity="0"/>
    <motor ctrllimited="true" ctrlrange="-60 60"/>
  </default>
  <worldbody>
    <body name="turret" pos="0 0 0.1">
      <joint name="waist" axis="0 0 1"/>
      <geom fromto="0 0 0 0 0 0.2" size="0.06" mass="3"/>
      <body name="upper_arm" pos="0 0 0.2">
        <joint name="shoulder" axis="0 1 0"/>
        <geom fromto="0 0 0 0.35 0 0" size="0.045" mass="2.5"/>
        <body name="forearm" pos="0.35 0 0">
          <joint name="elbow" axis="0 1 0"/>
          <geom fromto="0 0 0 0.3 0 0" size="0.035" mass="1.5"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="waist"/>
    <motor joint="shoulder"/>
    <motor joint="elbow"/>
  </actuator>
</mujoco>

<!-- A quadruped of 7.3 kg, designed for Episcope and under its licence. It models no real robot. -->
<mujoco model="quadruped">
  <compiler angle="radian"/>
  <option timestep="0.005" integrator="implicitfast"/>

  <asset>
    <material name="shell" rgba="0.93 0.62 0.18 1" specular="0.3"/>
    <material name="metal" rgba="0.62 0.65 0.7 1" specular="0.5"/>
    <material name="rubber" rgba="0.2 0.21 0.24 1" specular="0.1"/>
  </asset>

  <default>
    <!-- Parts touch the floor, but not each other. -->
    <geom contype="1" conaffinity="0" friction="0.9"/>
    <joint axis="0 1 0" armature="0.01" damping="0.1"/>
    <position kp="40" kv="0.8" forcerange="-9 9"/>
    <default class="abduction"><joint axis="1 0 0" range="-0.8 0.8"/></default>
    <default class="hip"><joint range="-0.8 2.4"/></default>
    <default class="knee"><joint range="-2.7 -0.3"/></default>
    <default class="motor"><geom type="cylinder" size="0.038 0.026" zaxis="0 1 0" mass="0.4" material="rubber" contype="0"/></default>
    <default class="thigh"><geom type="capsule" size="0.02" fromto="0 0 0 0 0 -0.16" mass="0.25" material="shell"/></default>
    <default class="calf"><geom type="capsule" size="0.012" fromto="0 0 0 0 0 -0.16" mass="0.1" material="metal" contype="0"/></default>
    <default class="foot"><geom type="sphere" size="0.02" pos="0 0 -0.16" mass="0.03" material="rubber"/></default>
  </default>

  <worldbody>
    <geom name="floor" type="plane" size="0 0 1" contype="0" conaffinity="1"/>
    <body name="trunk" pos="0 0 0.254">
      <freejoint/>
      <site name="imu"/>
      <geom type="box" size="0.19 0.08 0.04" mass="3.9" material="shell"/>
      <geom type="ellipsoid" size="0.07 0.06 0.042" pos="0.2 0 0.02" mass="0.28" material="metal" contype="0"/>
      <body name="front_left_hip" pos="0.16 0.11 0">
        <joint name="front_left_abduction" class="abduction"/>
        <geom class="motor"/>
        <body name="front_left_thigh">
          <joint name="front_left_hip" class="hip"/>
          <geom class="thigh"/>
          <body name="front_left_calf" pos="0 0 -0.16">
            <joint name="front_left_knee" class="knee"/>
            <geom class="calf"/>
            <geom class="foot"/>
          </body>
        </body>
      </body>
      <body name="front_right_hip" pos="0.16 -0.11 0">
        <joint name="front_right_abduction" class="abduction"/>
        <geom class="motor"/>
        <body name="front_right_thigh">
          <joint name="front_right_hip" class="hip"/>
          <geom class="thigh"/>
          <body name="front_right_calf" pos="0 0 -0.16">
            <joint name="front_right_knee" class="knee"/>
            <geom class="calf"/>
            <geom class="foot"/>
          </body>
        </body>
      </body>
      <body name="rear_left_hip" pos="-0.16 0.11 0">
        <joint name="rear_left_abduction" class="abduction"/>
        <geom class="motor"/>
        <body name="rear_left_thigh">
          <joint name="rear_left_hip" class="hip"/>
          <geom class="thigh"/>
          <body name="rear_left_calf" pos="0 0 -0.16">
            <joint name="rear_left_knee" class="knee"/>
            <geom class="calf"/>
            <geom class="foot"/>
          </body>
        </body>
      </body>
      <body name="rear_right_hip" pos="-0.16 -0.11 0">
        <joint name="rear_right_abduction" class="abduction"/>
        <geom class="motor"/>
        <body name="rear_right_thigh">
          <joint name="rear_right_hip" class="hip"/>
          <geom class="thigh"/>
          <body name="rear_right_calf" pos="0 0 -0.16">
            <joint name="rear_right_knee" class="knee"/>
            <geom class="calf"/>
            <geom class="foot"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <actuator>
    <position name="front_left_abduction" joint="front_left_abduction"/>
    <position name="front_left_hip" joint="front_left_hip"/>
    <position name="front_left_knee" joint="front_left_knee"/>
    <position name="front_right_abduction" joint="front_right_abduction"/>
    <position name="front_right_hip" joint="front_right_hip"/>
    <position name="front_right_knee" joint="front_right_knee"/>
    <position name="rear_left_abduction" joint="rear_left_abduction"/>
    <position name="rear_left_hip" joint="rear_left_hip"/>
    <position name="rear_left_knee" joint="rear_left_knee"/>
    <position name="rear_right_abduction" joint="rear_right_abduction"/>
    <position name="rear_right_hip" joint="rear_right_hip"/>
    <position name="rear_right_knee" joint="rear_right_knee"/>
  </actuator>

  <sensor>
    <velocimeter name="velocity" site="imu"/>
    <gyro name="gyro" site="imu"/>
  </sensor>

  <keyframe>
    <key name="stand" qpos="0 0 0.254 1 0 0 0 0 0.75 -1.5 0 0.75 -1.5 0 0.75 -1.5 0 0.75 -1.5" ctrl="0 0.75 -1.5 0 0.75 -1.5 0 0.75 -1.5 0 0.75 -1.5"/>
  </keyframe>
</mujoco>

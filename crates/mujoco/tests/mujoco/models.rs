//! What a compiled model says of itself, and what happens when MuJoCo gives up.

use std::path::Path;
use std::rc::Rc;

use episcope_envs::mujoco::{self, Array, Drive, Function, Integrator, JointKind, Model, Part};
use episcope_testing::{assert_close, numbers, read_json, reference};

use crate::{compile, refusal};

const LEG: &str = r#"<mujoco>
  <compiler angle="radian"/>
  <option timestep="0.004" integrator="implicitfast" gravity="0 0 -9"/>
  <worldbody><body name="base" pos="0 0 1"><freejoint/><geom name="ball" size="0.1" mass="2"/><site name="imu"/>
    <body name="leg"><joint name="hip" range="-1 2" actuatorfrcrange="-7 7"/><geom size="0.1" mass="0.5"/></body>
  </body></worldbody>
  <actuator>
    <motor name="torque" joint="hip" gear="3" ctrlrange="-1 1"/>
    <position name="servo" joint="hip" kp="20" kv="0.5" forcerange="-4 4"/>
    <velocity joint="hip"/>
    <motor site="imu"/>
  </actuator>
  <sensor><jointpos name="angle" joint="hip"/><gyro name="gyro" site="imu"/></sensor>
  <keyframe><key/><key name="home" qpos="0 0 2 1 0 0 0 0.3" ctrl="0 0.3 0 0"/></keyframe>
</mujoco>"#;

#[test]
fn a_model_is_described_as_it_was_written() {
    let physics = compile(&[("leg.xml", LEG)]).unwrap().physics;
    let model = Model::of(&*physics);
    assert_eq!([model.positions, model.velocities, model.controls, model.activations], [8, 7, 4, 0]);
    assert_eq!(
        (model.timestep, model.integrator, model.gravity),
        (0.004, Integrator::ImplicitFast, [0.0, 0.0, -9.0])
    );
    let (base, leg, hip) = (&model.bodies[1], &model.bodies[2], &model.joints[1]);
    assert_eq!((&*base.name, base.mass, base.subtree_mass, leg.parent, leg.root), ("base", 2.0, 2.5, 1, 1));
    assert_eq!((model.joints[0].kind, hip.kind, hip.body), (JointKind::Free, JointKind::Hinge, 2));
    assert_eq!(
        (hip.position, hip.velocity, hip.range, hip.force_range),
        (7, 6, Some([-1.0, 2.0]), Some([-7.0, 7.0]))
    );
    let [motor, servo, speed, thruster] = &model.actuators[..] else { panic!("{model:?}") };
    assert_eq!((motor.drive, motor.gear, motor.joint), (Drive::Motor { gain: 1.0 }, 3.0, Some(1)));
    assert_eq!((motor.control_range, motor.force_range), (Some([-1.0, 1.0]), None));
    assert_eq!((servo.drive, servo.control), (Drive::Position { kp: 20.0, kd: 0.5 }, 1));
    assert_eq!(
        (servo.force_range, speed.drive, &*speed.name, thruster.joint),
        (Some([-4.0, 4.0]), Drive::Other, "", None)
    );
    assert_eq!((&*model.sensors[1].name, model.sensors[1].start, model.sensors[1].len), ("gyro", 1, 3));
    assert_eq!((&*model.sites[0].name, model.sites[0].body), ("imu", 1));
    let home = &model.keyframes[1];
    assert_eq!((&*home.name, home.positions[7], home.controls[1]), ("home", 0.3, 0.3));
    let parts = [
        (Part::Joint, "hip"),
        (Part::Geom, "ball"),
        (Part::Actuator, "servo"),
        (Part::Sensor, "gyro"),
        (Part::Key, "home"),
    ];
    assert_eq!(parts.map(|(part, name)| physics.id(part, name)), [1, 0, 1, 1, 1]);
}

#[test]
fn options_and_masses_can_be_changed() {
    let physics = compile(&[("leg.xml", LEG)]).unwrap().physics;
    physics.set_numbers("opt.timestep", &[0.01]);
    physics.write(Array::BodyMasses, 1, &[4.5]);
    physics.call(Function::Constants, 1);
    assert_eq!(physics.numbers("body_subtreemass")[1], 5.0);
    physics.write(Array::AppliedForces, 6, &[10.0]);
    physics.call(Function::Step, 10);
    assert_close(&physics.numbers("qvel")[..3], &[0.2, 0.0, -0.9], 1e-12, "a tenth of a second");
}

#[test]
fn neither_a_warning_nor_a_fatal_error_ends_the_process_or_leaves_a_log() {
    let physics = compile(&[("leg.xml", LEG)]).unwrap().physics;
    physics.write(Array::Velocities, 0, &[f64::NAN]);
    physics.call(Function::Step, 1);
    assert_eq!([physics.has_warned(), physics.has_warned()], [true, false]);

    physics.set_numbers("opt.integrator", &[77.0]);
    physics.call(Function::Step, 1);
    assert!(physics.has_warned());
    let error = mujoco::take_fatal_error().unwrap_err().cause;
    assert!(error.starts_with("MuJoCo stopped: ") && error.contains("invalid integrator"), "{error}");

    physics.set_numbers("opt.integrator", &[0.0]);
    physics.call(Function::Step, 1);
    assert_eq!((physics.has_warned(), physics.numbers("time")), (false, vec![0.004]));
    assert!(
        refusal(&[("leg.xml", &LEG.replace("<option", r#"<size memory="16"/><option"#))])
            .cause
            .contains("memory")
    );
    assert!(!Path::new("MUJOCO_LOG.TXT").exists());
}

#[test]
fn only_the_latest_models_are_kept() {
    let models = ["a", "b", "c"].map(|name| {
        let physics = compile(&[("leg.xml", LEG)]).unwrap().physics;
        mujoco::keep(name, physics.clone());
        Rc::downgrade(&physics)
    });
    assert_eq!(models.map(|model| model.strong_count()), [0, 1, 1]);
}

fn files_below(folder: &Path, name: &str) -> Vec<(String, Vec<u8>)> {
    let read = |entry: std::fs::DirEntry| {
        let name = format!("{name}/{}", entry.file_name().display());
        if entry.path().is_dir() {
            files_below(&entry.path(), &name)
        } else {
            vec![(name, std::fs::read(entry.path()).unwrap())]
        }
    };
    folder.read_dir().unwrap().flatten().flat_map(read).collect()
}

#[test]
fn the_reference_robots_compile_to_their_masses_and_need_only_the_meshes_that_matter() {
    let Some(folder) = reference("robots") else { return };
    crate::load();
    for name in ["go1-playground", "h1-rl-gym", "g1-rl-lab", "anymal-mjlab", "g1-mjlab"] {
        let owned = files_below(&folder.join(name), name);
        let mut files: Vec<_> = owned.iter().map(|(path, bytes)| (path.as_str(), &bytes[..])).collect();
        let [main] = mujoco::main_models(&files)[..] else { panic!("{name} has not one model") };
        let mass = numbers(&read_json(&folder.join(name).join("expected.json"))["mass"]);
        let check = |compiled: &mujoco::Compiled| {
            let model = Model::of(&*compiled.physics);
            assert_close(&[model.bodies[model.joints[0].body].subtree_mass], &mass, 1e-4, name);
        };
        let whole = mujoco::compile(main, &files).unwrap();
        check(&whole);
        assert_eq!((whole.dropped.len(), whole.moved.len()), (0, 0), "{name}");
        files.retain(|(path, _)| path.ends_with(".xml"));
        match mujoco::compile(main, &files) {
            Ok(bare) => {
                check(&bare);
                assert_eq!(bare.dropped.len(), if name == "go1-playground" { 5 } else { 0 }, "{name}");
                assert!(!name.contains("-rl-"), "Unitree's meshes collide");
            }
            Err(why) => {
                assert!(name.contains("-rl-") && why.cause.contains("for collisions"), "{name}: {why}")
            }
        }
    }
}

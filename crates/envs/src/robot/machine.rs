//! A compiled model, which all episodes of all contracts on a thread use in turn.

use std::cell::RefCell;
use std::rc::Rc;

use episcope_core::problem::Problem;
use episcope_core::robot::Changes;

use crate::mujoco::{Compiled, Drive, Function, Integrator, Model, Physics};

pub struct Machine {
    pub physics: Rc<dyn Physics>,
    /// As it was compiled. A joint without a name is called `#3`.
    pub model: Model,
    /// The geoms that stand in for missing meshes, and those files.
    pub hidden_geoms: Vec<usize>,
    pub missing: Vec<String>,
    /// Where the model wants a file, and the one of that name that was taken for it.
    pub(super) moved: Vec<(String, String)>,
    tuned: RefCell<Tuned>,
}

/// What an episode needs the model to be.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Tuning {
    pub timestep: f64,
    pub integrator: Integrator,
    /// The body that takes a payload.
    pub base: usize,
    pub changes: Changes,
}

#[derive(Default)]
struct Tuned {
    tuning: Option<Tuning>,
    /// The arrays that have been changed, as they were.
    originals: Vec<(&'static str, Vec<f64>)>,
}

const MASSES: &str = "body_mass";

impl Machine {
    pub fn new(compiled: Compiled) -> Result<Self, Problem> {
        let Compiled { physics, dropped: missing, hidden_geoms, moved, .. } = compiled;
        // An episode cannot take these with it, and so would get another's.
        let unsupported =
            [("nhistory", "actuators or sensors with a delay"), ("npluginstate", "plugins with a state")];
        if let Some((_, what)) = unsupported.iter().find(|(size, _)| physics.numbers(size) != [0.0]) {
            return Err(format!("the model has {what}, which cannot be run here").into());
        }
        let mut model = Model::of(&*physics);
        for (id, joint) in model.joints.iter_mut().enumerate().filter(|(_, joint)| joint.name.is_empty()) {
            joint.name = format!("#{id}");
        }
        Ok(Self { physics, model, hidden_geoms, missing, moved, tuned: RefCell::default() })
    }

    /// The first telling word of the model's own name.
    pub(super) fn name(&self) -> Option<String> {
        let names = self.physics.bytes("names");
        let own = String::from_utf8_lossy(names.split(|&byte| byte == 0).next()?).into_owned();
        let is_telling =
            |word: &&str| !["", "scene", "mujoco", "model", "mjlab"].contains(&&*word.to_lowercase());
        let mut words = own.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        words.find(is_telling).map(|word| format!("{word:.24}"))
    }

    /// It may overwrite the positions, so an episode lends its own afterwards.
    pub(super) fn tune(&self, tuning: Tuning) {
        let (physics, Tuned { tuning: current, originals }) = (&*self.physics, &mut *self.tuned.borrow_mut());
        if current.replace(tuning) == Some(tuning) {
            return;
        }
        physics.set_numbers("opt.timestep", &[tuning.timestep]);
        physics.set_numbers("opt.integrator", &[f64::from(tuning.integrator as u8)]);
        let had_payload = originals.iter().any(|(name, _)| *name == MASSES);
        originals.drain(..).for_each(|(name, values)| physics.set_numbers(name, &values));
        let mut change = |name: &'static str, changed: &dyn Fn(usize, f64) -> f64| {
            let values = physics.numbers(name);
            let new: Vec<_> =
                values.iter().enumerate().map(|(index, &value)| changed(index, value)).collect();
            if new != values {
                physics.set_numbers(name, &new);
                originals.push((name, values));
            }
        };
        let Changes { friction, payload, strength, .. } = tuning.changes;
        let scaled = |applies: bool, factor: f64, value: f64| if applies { factor * value } else { value };
        change("geom_friction", &|index, value| scaled(index % 3 == 0, friction, value));
        change("pair_friction", &|index, value| scaled(index % 5 < 2, friction, value));
        for (name, row_len) in
            [("actuator_gainprm", 10), ("actuator_biasprm", 10), ("actuator_forcerange", 2)]
        {
            let is_linear =
                |row: usize| self.model.actuators.get(row).is_some_and(|own| own.drive != Drive::Other);
            change(name, &|index, value| scaled(is_linear(index / row_len), strength, value));
        }
        change("jnt_actfrcrange", &|_, value| strength * value);
        let added = payload * self.model.bodies[tuning.base].subtree_mass;
        change(MASSES, &|body, mass| if body == tuning.base { mass + added } else { mass });
        if had_payload || payload != 0.0 {
            physics.call(Function::Constants, 1);
        }
    }
}

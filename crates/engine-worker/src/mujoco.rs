//! MuJoCo is a WebAssembly module with a memory of its own, reached through `public/robots/physics.js`.

use std::rc::Rc;

use episcope_core::choice::Choice;
use episcope_core::problem::Problem;
use episcope_envs::EnvSpec;
use episcope_envs::mujoco::{self, Array, ENGINE_VERSION, Function, Part, Physics};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    type Simulation;

    #[wasm_bindgen(catch, js_name = loadSimulation)]
    async fn load_simulation(model: &str, arrays: &str, functions: &str) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(method, getter)]
    fn version(this: &Simulation) -> String;
    #[wasm_bindgen(method)]
    fn read(this: &Simulation, array: usize, start: usize, values: &mut [f64]);
    #[wasm_bindgen(method)]
    fn write(this: &Simulation, array: usize, start: usize, values: &[f64]);
    #[wasm_bindgen(method)]
    fn call(this: &Simulation, function: usize, times: u32);
    #[wasm_bindgen(method)]
    fn id(this: &Simulation, part: u32, name: &str) -> usize;
    #[wasm_bindgen(method)]
    fn jacobian(this: &Simulation, site: usize, rows: &mut [f64]);
    #[wasm_bindgen(method, js_name = hasWarned)]
    fn has_warned(this: &Simulation) -> bool;
}

impl Physics for Simulation {
    fn read(&self, array: Array, start: usize, values: &mut [f64]) {
        self.read(array as usize, start, values);
    }

    fn write(&self, array: Array, start: usize, values: &[f64]) {
        self.write(array as usize, start, values);
    }

    fn call(&self, function: Function, times: u32) {
        self.call(function as usize, times);
    }

    fn id(&self, part: Part, name: &str) -> usize {
        self.id(part as u32, name)
    }

    fn jacobian(&self, site: usize, rows: &mut [f64]) {
        self.jacobian(site, rows);
    }

    fn has_warned(&self) -> bool {
        self.has_warned()
    }
}

/// Arrays and functions are named once, and from then on passed by number.
fn names<T: Choice>() -> String {
    T::ALL.iter().map(|value| value.name()).collect::<Vec<_>>().join(" ")
}

/// Fetches and compiles an environment's model, if it has one. After a failure the next call tries again.
pub async fn load(env: &EnvSpec) -> Result<(), Problem> {
    let Some(model) = env.missing_physics() else {
        return Ok(());
    };
    let simulation: Simulation = load_simulation(model, &names::<Array>(), &names::<Function>())
        .await
        .map_err(|error| String::from(error.unchecked_into::<js_sys::Error>().message()))?
        .unchecked_into();
    if simulation.version() != ENGINE_VERSION {
        return Err(
            format!("this site has MuJoCo {}, but needs {ENGINE_VERSION}", simulation.version()).into()
        );
    }
    mujoco::provide(model, Rc::new(simulation));
    Ok(())
}

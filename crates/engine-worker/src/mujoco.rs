//! MuJoCo is a WebAssembly module with a memory of its own, reached through `public/robots/physics.js`.

use std::rc::Rc;

use episcope_core::choice::Choice;
use episcope_core::problem::Problem;
use episcope_envs::EnvSpec;
use episcope_envs::mujoco::{self, Array, Compiler, ENGINE_VERSION, Files, Function, Part, Physics};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    type Engine;
    type Simulation;

    /// Gives a `Simulation` of a built-in model, or the `Engine` if the name is empty.
    #[wasm_bindgen(catch, js_name = loadSimulation)]
    async fn load_simulation(model: &str, arrays: &str, functions: &str) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(method, getter)]
    fn version(this: &Engine) -> String;
    #[wasm_bindgen(method)]
    fn add(this: &Engine, name: &str, bytes: &[u8]);
    #[wasm_bindgen(method, catch, js_name = compile)]
    fn compile_added(this: &Engine) -> Result<Simulation, JsValue>;

    #[wasm_bindgen(method)]
    fn read(this: &Simulation, array: usize, start: usize, values: &mut [f64]);
    #[wasm_bindgen(method)]
    fn write(this: &Simulation, array: usize, start: usize, values: &[f64]);
    #[wasm_bindgen(method, catch)]
    fn call(this: &Simulation, function: usize, times: u32) -> Result<(), JsValue>;
    #[wasm_bindgen(method)]
    fn id(this: &Simulation, part: u32, name: &str) -> usize;
    #[wasm_bindgen(method)]
    fn jacobian(this: &Simulation, site: usize, rows: &mut [f64]);
    #[wasm_bindgen(method, js_name = hasWarned)]
    fn has_warned(this: &Simulation) -> bool;
    #[wasm_bindgen(method)]
    fn numbers(this: &Simulation, field: &str) -> Vec<f64>;
    #[wasm_bindgen(method, js_name = setNumbers)]
    fn set_numbers(this: &Simulation, field: &str, values: &[f64]);
    #[wasm_bindgen(method)]
    fn bytes(this: &Simulation, field: &str) -> Vec<u8>;
    #[wasm_bindgen(method)]
    fn free(this: &Simulation);
}

/// Nothing collects what lies in MuJoCo's memory.
struct Owned(Simulation);

impl Drop for Owned {
    fn drop(&mut self) {
        self.0.free();
    }
}

impl Physics for Owned {
    fn read(&self, array: Array, start: usize, values: &mut [f64]) {
        self.0.read(array as usize, start, values);
    }

    fn write(&self, array: Array, start: usize, values: &[f64]) {
        self.0.write(array as usize, start, values);
    }

    fn call(&self, function: Function, times: u32) {
        if !mujoco::has_fatal_error()
            && let Err(error) = self.0.call(function as usize, times)
        {
            mujoco::report_fatal_error(message(error));
        }
    }

    fn id(&self, part: Part, name: &str) -> usize {
        self.0.id(part as u32, name)
    }

    fn jacobian(&self, site: usize, rows: &mut [f64]) {
        self.0.jacobian(site, rows);
    }

    fn has_warned(&self) -> bool {
        self.0.has_warned() || mujoco::has_fatal_error()
    }

    fn numbers(&self, field: &str) -> Vec<f64> {
        self.0.numbers(field)
    }

    fn set_numbers(&self, field: &str, values: &[f64]) {
        self.0.set_numbers(field, values);
    }

    fn bytes(&self, field: &str) -> Vec<u8> {
        self.0.bytes(field)
    }
}

impl Compiler for Engine {
    fn compile(&self, files: &Files) -> Result<Rc<dyn Physics>, String> {
        files.iter().for_each(|(name, bytes)| self.add(name, bytes));
        Ok(Rc::new(Owned(self.compile_added().map_err(message)?)))
    }
}

fn message(error: JsValue) -> String {
    error.unchecked_into::<js_sys::Error>().message().into()
}

/// Arrays and functions are named once, and from then on passed by number.
fn names<T: Choice>() -> String {
    T::ALL.iter().map(|value| value.name()).collect::<Vec<_>>().join(" ")
}

/// After a failure the next call tries again.
async fn fetch(model: &str) -> Result<JsValue, Problem> {
    let loaded = load_simulation(model, &names::<Array>(), &names::<Function>()).await.map_err(message)?;
    // A simulation gives its engine's version too.
    let version = loaded.unchecked_ref::<Engine>().version();
    if version != ENGINE_VERSION {
        return Err(format!("this site has MuJoCo {version}, but needs {ENGINE_VERSION}").into());
    }
    Ok(loaded)
}

pub async fn load_compiler() -> Result<(), Problem> {
    if !mujoco::is_installed() {
        mujoco::install(Rc::new(fetch("").await?.unchecked_into::<Engine>()));
    }
    Ok(())
}

/// Fetches and compiles an environment's built-in model, if it has one.
pub async fn load(env: &EnvSpec) -> Result<(), Problem> {
    if let Some(model) = env.missing_physics() {
        mujoco::provide(model, Rc::new(Owned(fetch(model).await?.unchecked_into())));
    }
    Ok(())
}

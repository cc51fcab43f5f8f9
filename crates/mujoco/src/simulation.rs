//! One `mjModel` with its `mjData`.

use std::ffi::{CStr, CString, c_int};
use std::ptr::{self, null_mut};
use std::rc::Rc;

use episcope_core::choice::Choice;
use episcope_envs::mujoco::{self, Array, Compiler, Files, Function, Part, Physics};

use crate::layout::{self, Number};
use crate::library::{Library, Struct, Vfs};
use crate::messages::guarded;

pub struct Engine(pub &'static Library);

impl Compiler for Engine {
    fn compile(&self, files: &Files) -> Result<Rc<dyn Physics>, String> {
        let library = self.0;
        // SAFETY: the file system lives from its making to its deletion, and copies what it is given.
        let model = guarded(|| unsafe {
            let mut vfs = null_mut();
            (library.default_vfs)(&raw mut vfs);
            let model = compile_in(library, &raw mut vfs, files);
            (library.delete_vfs)(&raw mut vfs);
            model
        })??;
        let mut simulation =
            Simulation { library, model, data: null_mut(), arrays: Vec::new(), warnings: None };
        // SAFETY: the model has just been compiled.
        simulation.data = guarded(|| unsafe { (library.make_data)(model) })?;
        if simulation.data.is_null() {
            return Err("it ran out of memory".into());
        }
        simulation.arrays = Array::ALL.iter().map(|array| simulation.values(array.name())).collect();
        simulation.warnings = Some(simulation.values("warning"));
        Ok(Rc::new(simulation))
    }
}

/// Unlike this, `mj_loadXML` would keep the model's source, and its meshes, for the rest of the process.
///
/// # Safety
/// `vfs` must be in use.
unsafe fn compile_in(library: &Library, vfs: Vfs, files: &Files) -> Result<Struct, String> {
    let text = |name: &str| CString::new(name).map_err(|error| error.to_string());
    for (name, bytes) in files {
        let len = c_int::try_from(bytes.len()).map_err(|_| format!("{name} is over 2 GB"))?;
        if unsafe { (library.add_buffer_vfs)(vfs, text(name)?.as_ptr(), bytes.as_ptr(), len) } != 0 {
            return Err(format!("{name} could not be handed over"));
        }
    }
    let mut error = [0; 1000];
    unsafe {
        let spec =
            (library.parse_xml)(text(files[0].0)?.as_ptr(), vfs, error.as_mut_ptr(), error.len() as c_int);
        if spec.is_null() {
            return Err(CStr::from_bytes_until_nul(&error).unwrap_or_default().to_string_lossy().into());
        }
        let model = (library.compile)(spec, vfs);
        let failure = model
            .is_null()
            .then(|| CStr::from_ptr((library.spec_error)(spec)).to_string_lossy().into_owned());
        (library.delete_spec)(spec);
        failure.map_or(Ok(model), Err)
    }
}

/// An array in MuJoCo's memory, where it stays for as long as its simulation lives.
#[derive(Clone, Copy)]
struct Values {
    start: *mut u8,
    len: usize,
    number: Number,
}

impl Values {
    fn doubles(self, start: usize, len: usize) -> *mut f64 {
        assert!(
            self.number == Number::Double && start <= self.len && len <= self.len - start,
            "outside the array"
        );
        self.start.cast::<f64>().wrapping_add(start)
    }

    fn get(self, index: usize) -> f64 {
        assert!(index < self.len, "outside the array");
        // SAFETY: the index is within the array, whose type is that in the headers.
        unsafe {
            match self.number {
                Number::Double => self.start.cast::<f64>().add(index).read(),
                Number::Float => self.start.cast::<f32>().add(index).read().into(),
                Number::Int => self.start.cast::<i32>().add(index).read().into(),
                Number::Long => self.start.cast::<i64>().add(index).read() as f64,
                Number::Byte => self.start.add(index).read().into(),
            }
        }
    }

    fn set(self, index: usize, value: f64) {
        assert!(index < self.len, "outside the array");
        // SAFETY: as in `get`.
        unsafe {
            match self.number {
                Number::Double => self.start.cast::<f64>().add(index).write(value),
                Number::Float => self.start.cast::<f32>().add(index).write(value as f32),
                Number::Int => self.start.cast::<i32>().add(index).write(value as i32),
                Number::Long => self.start.cast::<i64>().add(index).write(value as i64),
                Number::Byte => self.start.add(index).write(value as u8),
            }
        }
    }
}

struct Simulation {
    library: &'static Library,
    model: Struct,
    data: Struct,
    /// In the order of [`Array`].
    arrays: Vec<Values>,
    /// For each kind, a detail and then a count.
    warnings: Option<Values>,
}

impl Drop for Simulation {
    fn drop(&mut self) {
        // SAFETY: nothing else owns them, and MuJoCo passes over a null pointer.
        guarded(|| unsafe {
            (self.library.delete_data)(self.data);
            (self.library.delete_model)(self.model);
        })
        .ok();
    }
}

impl Simulation {
    fn values(&self, name: &str) -> Values {
        let field = layout::field(name);
        let extent = |extent: &&str| extent.parse().unwrap_or_else(|_| self.values(extent).get(0) as usize);
        let len = field.shape.iter().map(extent).product();
        let place = if field.is_in_data { self.data } else { self.model }.wrapping_add(field.offset);
        // SAFETY: the library is of the version that the offsets were taken from.
        let start = if field.is_pointer { unsafe { place.cast::<*mut u8>().read() } } else { place };
        // An empty array may have no address.
        let start = if len == 0 { ptr::dangling_mut::<f64>().cast() } else { start };
        Values { start, len, number: field.number }
    }

    fn run(&self, function: Function, times: u32) -> Result<(), String> {
        let function = self.library.functions[function as usize];
        // SAFETY: the data was made for this model.
        guarded(|| (0..times).for_each(|_| unsafe { function(self.model, self.data) }))
    }

    /// Resetting also clears the stack that MuJoCo was in the middle of.
    fn give_up(&self, error: String) {
        mujoco::report_fatal_error(error);
        self.run(Function::Reset, 1).ok();
    }
}

impl Physics for Simulation {
    fn read(&self, array: Array, start: usize, values: &mut [f64]) {
        let source = self.arrays[array as usize].doubles(start, values.len());
        // SAFETY: `doubles` has checked the range.
        unsafe { ptr::copy_nonoverlapping(source, values.as_mut_ptr(), values.len()) }
    }

    fn write(&self, array: Array, start: usize, values: &[f64]) {
        let target = self.arrays[array as usize].doubles(start, values.len());
        // SAFETY: `doubles` has checked the range.
        unsafe { ptr::copy_nonoverlapping(values.as_ptr(), target, values.len()) }
    }

    fn call(&self, function: Function, times: u32) {
        if !mujoco::has_fatal_error() {
            self.run(function, times).unwrap_or_else(|error| self.give_up(error));
        }
    }

    fn id(&self, part: Part, name: &str) -> usize {
        let name = CString::new(name).unwrap_or_default();
        // SAFETY: the name ends in a zero.
        unsafe { (self.library.name_to_id)(self.model, part as c_int, name.as_ptr()) as usize }
    }

    fn jacobian(&self, site: usize, rows: &mut [f64]) {
        let [sites, velocities] = ["nsite", "nv"].map(|size| self.values(size).get(0) as usize);
        assert!(site < sites && rows.len() == 6 * velocities, "not a site's Jacobian");
        let (movement, rotation) = rows.split_at_mut(3 * velocities);
        let (movement, rotation) = (movement.as_mut_ptr(), rotation.as_mut_ptr());
        // SAFETY: the site and the sizes have been checked.
        guarded(|| unsafe {
            (self.library.site_jacobian)(self.model, self.data, movement, rotation, site as c_int)
        })
        .unwrap_or_else(|error| self.give_up(error));
    }

    fn has_warned(&self) -> bool {
        let has_warned =
            self.warnings.is_some_and(|all| (1..all.len).step_by(2).any(|at| all.get(at) != 0.0));
        if has_warned {
            self.call(Function::Reset, 1);
        }
        has_warned || mujoco::has_fatal_error()
    }

    fn numbers(&self, field: &str) -> Vec<f64> {
        let values = self.values(field);
        (0..values.len).map(|index| values.get(index)).collect()
    }

    fn set_numbers(&self, field: &str, numbers: &[f64]) {
        let values = self.values(field);
        numbers.iter().enumerate().for_each(|(index, number)| values.set(index, *number));
    }

    fn bytes(&self, field: &str) -> Vec<u8> {
        let values = self.values(field);
        // SAFETY: this is the array's whole extent.
        unsafe { std::slice::from_raw_parts(values.start, values.len * values.number.bytes()) }.to_vec()
    }
}

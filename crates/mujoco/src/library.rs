//! Loads the library, once for the process, if it is of the version whose structs are known.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use episcope_core::choice::Choice;
use episcope_core::problem::Problem;
use episcope_envs::mujoco::{ENGINE_VERSION, Function};

use crate::{layout, messages, search};

/// An `mjModel` or an `mjData`.
pub type Struct = *mut u8;
/// An `mjVFS`, which holds one pointer.
pub type Vfs = *mut *mut c_void;

/// MuJoCo's functions, without the prefix `mj_`. A fatal error unwinds out of them.
pub struct Library {
    pub default_vfs: unsafe extern "C-unwind" fn(Vfs),
    pub add_buffer_vfs: unsafe extern "C-unwind" fn(Vfs, *const c_char, *const u8, c_int) -> c_int,
    pub delete_vfs: unsafe extern "C-unwind" fn(Vfs),
    pub parse_xml: unsafe extern "C-unwind" fn(*const c_char, Vfs, *mut u8, c_int) -> *mut c_void,
    pub compile: unsafe extern "C-unwind" fn(*mut c_void, Vfs) -> Struct,
    pub spec_error: unsafe extern "C-unwind" fn(*mut c_void) -> *const c_char,
    pub delete_spec: unsafe extern "C-unwind" fn(*mut c_void),
    pub make_data: unsafe extern "C-unwind" fn(Struct) -> Struct,
    pub delete_data: unsafe extern "C-unwind" fn(Struct),
    pub delete_model: unsafe extern "C-unwind" fn(Struct),
    pub name_to_id: unsafe extern "C-unwind" fn(Struct, c_int, *const c_char) -> c_int,
    pub site_jacobian: unsafe extern "C-unwind" fn(Struct, Struct, *mut f64, *mut f64, c_int),
    /// In the order of [`Function`].
    pub functions: Vec<unsafe extern "C-unwind" fn(Struct, Struct)>,
}

/// After a failure the next call searches again.
pub fn shared() -> Result<&'static Library, Problem> {
    static LOADED: Mutex<Option<&Library>> = Mutex::new(None);
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    let library = loaded.map_or_else(find, Ok)?;
    Ok(*loaded.insert(library))
}

fn find() -> Result<&'static Library, Problem> {
    if size_of::<usize>() != 8 {
        return Err("MuJoCo runs only in a 64-bit program, and in the page".into());
    }
    let mut refusal = None;
    for path in search::libraries() {
        match open(&path) {
            Ok(library) => return Ok(Box::leak(Box::new(library))),
            Err(why) => refusal = refusal.or(why.map(|why| format!("{} {why}", path.display()))),
        }
    }
    Err(format!(
        "MuJoCo {ENGINE_VERSION} is needed, but {}. Run `pip install mujoco=={ENGINE_VERSION} gymnasium`, or set {} to the \
         path of its library. The page needs neither",
        refusal.unwrap_or_else(|| "was not found".into()),
        search::VARIABLE
    )
    .into())
}

/// The error is None if there is no such file.
fn open(path: &Path) -> Result<Library, Option<String>> {
    // SAFETY: the user has installed or named this library, and loading MuJoCo only registers its decoders.
    let library = unsafe { libloading::Library::new(path) };
    let library =
        library.map_err(|error| path.is_absolute().then(|| format!("cannot be loaded ({error})")))?;
    // Its functions are kept, and Python may be using it too.
    Ok(bind(Box::leak(Box::new(library)))?)
}

/// # Safety
/// `T` must be the function's type.
unsafe fn function<T: Copy>(library: &'static libloading::Library, name: &str) -> Result<T, String> {
    unsafe { library.get(name.as_bytes()) }
        .map(|symbol| *symbol)
        .map_err(|_| format!("is not MuJoCo: it has no {name}"))
}

fn bind(library: &'static libloading::Library) -> Result<Library, String> {
    // SAFETY: the types are those in the headers of this version, and every version gives its name alike.
    unsafe {
        let version: unsafe extern "C" fn() -> *const c_char = function(library, "mj_versionString")?;
        let version = CStr::from_ptr(version()).to_string_lossy();
        if version != ENGINE_VERSION {
            return Err(format!("is version {version}"));
        }
        // The options come before these in the model, and begin with the timestep.
        let mut options = vec![0.0; layout::field("stat.extent").offset / size_of::<f64>()];
        function::<unsafe extern "C" fn(*mut f64)>(library, "mj_defaultOption")?(options.as_mut_ptr());
        if options[0] != 0.002 {
            return Err("is built in single precision".into());
        }
        let bound = Library {
            default_vfs: function(library, "mj_defaultVFS")?,
            add_buffer_vfs: function(library, "mj_addBufferVFS")?,
            delete_vfs: function(library, "mj_deleteVFS")?,
            parse_xml: function(library, "mj_parseXML")?,
            compile: function(library, "mj_compile")?,
            spec_error: function(library, "mjs_getError")?,
            delete_spec: function(library, "mj_deleteSpec")?,
            make_data: function(library, "mj_makeData")?,
            delete_data: function(library, "mj_deleteData")?,
            delete_model: function(library, "mj_deleteModel")?,
            name_to_id: function(library, "mj_name2id")?,
            site_jacobian: function(library, "mj_jacSite")?,
            functions: Function::ALL
                .iter()
                .map(|own| function(library, own.name()))
                .collect::<Result<_, _>>()?,
        };
        messages::intercept(function(library, "mju_setLogHandler")?);
        Ok(bound)
    }
}

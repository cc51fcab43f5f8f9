//! MuJoCo's own handler writes `MUJOCO_LOG.TXT`, and ends the process on an error. This one does neither.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::OnceLock;

use crate::layout::field;

type Handler = unsafe extern "C-unwind" fn(message: *const u8);

/// `mjLOG_ERROR`.
const ERROR: c_int = 3;

/// Python's `mujoco` may share the library, and its messages go where they went before.
static EARLIER: OnceLock<Option<Handler>> = OnceLock::new();

thread_local! {
    static IS_OURS: Cell<bool> = const { Cell::new(false) };
}

struct Fatal(String);

/// # Safety
/// The argument must be `mju_setLogHandler`.
pub unsafe fn intercept(set_handler: unsafe extern "C" fn(Handler) -> Option<Handler>) {
    EARLIER.get_or_init(|| unsafe { set_handler(handle) });
}

unsafe extern "C-unwind" fn handle(message: *const u8) {
    // SAFETY: MuJoCo passes an `mjLogMessage`, whose subject ends in a zero.
    unsafe {
        if !IS_OURS.get() {
            EARLIER.wait().inspect(|earlier| earlier(message));
        } else if message.add(field("message.level").offset).cast::<c_int>().read() == ERROR {
            let subject = CStr::from_ptr(message.add(field("message.subject").offset).cast::<c_char>());
            // MuJoCo cannot go on, so this must not return. Unlike a panic, it prints nothing.
            resume_unwind(Box::new(Fatal(subject.to_string_lossy().into())));
        }
    }
}

/// Calls into MuJoCo, and gives its fatal error, if any. Warnings are dropped, since `mjData` counts them.
pub fn guarded<T>(call: impl FnOnce() -> T) -> Result<T, String> {
    IS_OURS.set(true);
    let outcome = catch_unwind(AssertUnwindSafe(call));
    IS_OURS.set(false);
    outcome.map_err(|payload| payload.downcast::<Fatal>().unwrap_or_else(|other| resume_unwind(other)).0)
}

//! Takes those of `wasm-bindgen`'s flags that Trunk and the scripts in `tools/build` pass.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use pico_args::Arguments;
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let mut arguments = Arguments::from_env();
    if arguments.contains("--version") {
        println!("wasm-bindgen {}", wasm_bindgen_shared::version());
        return Ok(());
    }
    let target: String = arguments.value_from_str("--target")?;
    ensure!(target == "web", "only --target web is supported");
    let mut bindgen = Bindgen::new();
    bindgen
        .web(true)?
        .omit_default_module_path(false)
        .typescript(!arguments.contains("--no-typescript"))
        .demangle(!arguments.contains("--no-demangle"))
        .keep_lld_exports(arguments.contains("--keep-lld-exports"))
        .remove_producers_section(arguments.contains("--remove-producers-section"));
    if let Some(name) = arguments.opt_value_from_str::<_, String>("--out-name")? {
        bindgen.out_name(&name);
    }
    let folder: PathBuf = arguments.value_from_str("--out-dir")?;
    bindgen.input_path(arguments.free_from_str::<PathBuf>()?);
    let unknown = arguments.finish();
    ensure!(unknown.is_empty(), "unknown arguments: {unknown:?}");
    bindgen.generate(folder)
}

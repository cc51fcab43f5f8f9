fn main() {
    // wasm-split follows the relocations to tell what each part of the app, or of a worker, needs.
    if std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|architecture| architecture == "wasm32") {
        println!("cargo::rustc-link-arg-cdylib=--emit-relocs");
    }
    println!("cargo::rerun-if-changed=Cargo.toml");
}

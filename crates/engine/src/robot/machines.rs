//! Compiles a robot's model once for all the checkpoints that came with it.

use std::cell::RefCell;
use std::rc::Rc;

use episcope_containers::blob::InputFile;
use episcope_containers::checksum::masked_crc32c;
use episcope_core::problem::Problem;
use episcope_core::text::file_name;
use episcope_envs::mujoco;
use episcope_envs::robot::Machine;
use episcope_importers::robot::files_of;
use sha2::{Digest, Sha256};

/// Two robots can be compared without compiling either again.
const KEPT: usize = 2;

pub(super) struct Assembled {
    pub machine: Rc<Machine>,
    /// The paths of the MJCF, and of all that it needs.
    pub main: String,
    pub used: Vec<String>,
    /// Of their content, wherever they lie.
    pub digest: String,
}

thread_local! {
    /// Each under the digest of all that it was compiled from. The first was used last.
    static RECENT: RefCell<Vec<(String, Rc<Assembled>)>> = RefCell::default();
}

pub(super) fn digest(parts: impl IntoIterator<Item = String>) -> String {
    let sum = parts.into_iter().fold(Sha256::new(), |sum, part| sum.chain_update(part).chain_update([0]));
    sum.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(super) fn assemble(main: &str, files: &[InputFile]) -> Result<Rc<Assembled>, Problem> {
    let contents = files_of(main, files)?;
    let sums: Vec<_> = contents
        .iter()
        .map(|(path, bytes)| (*path, format!("{} {}", bytes.len(), masked_crc32c(bytes))))
        .collect();
    let key = digest(sums.iter().map(|(path, sum)| format!("{path} {sum}")));
    let known = RECENT.with_borrow_mut(|all| {
        let known = all.extract_if(.., |(other, _)| *other == key).next();
        all.truncate(KEPT - 1);
        known
    });
    let assembled = match known {
        Some((_, assembled)) => assembled,
        None => {
            let compiled = mujoco::compile(
                main,
                &contents.iter().map(|(path, bytes)| (*path, &bytes[..])).collect::<Vec<_>>(),
            )?;
            let is_used = |path: &str| path == main || compiled.used.iter().any(|own| own == path);
            let (used, mut sums): (Vec<String>, Vec<String>) = sums
                .into_iter()
                .filter(|(path, _)| is_used(path))
                .map(|(path, sum)| (path.into(), sum))
                .unzip();
            // The main file comes first, and its name does not matter.
            sums.iter_mut().zip(&used).skip(1).for_each(|(sum, path)| *sum += file_name(path));
            sums[1..].sort();
            Rc::new(Assembled {
                machine: Rc::new(Machine::new(compiled)?),
                main: main.into(),
                used,
                digest: digest(sums),
            })
        }
    };
    RECENT.with_borrow_mut(|all| all.insert(0, (key, assembled.clone())));
    Ok(assembled)
}

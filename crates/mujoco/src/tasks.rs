//! The built-in tasks' models, read from the installed Gymnasium packages. `tools/mujoco_tables.py` lists their files,
//! with the checksums of those that the page runs.

use std::path::Path;
use std::rc::Rc;

use episcope_core::problem::Problem;
use episcope_envs::mujoco::{self, Physics};

use crate::search;

/// The models of one package.
struct Package {
    /// As pip is asked for it.
    requirement: &'static str,
    /// Below the folder of packages.
    assets: &'static str,
    /// Paths below that, and their CRC-32.
    files: Vec<(&'static str, &'static str)>,
}

/// With only the files that `main` may need.
fn package_of(main: &str) -> Option<Package> {
    let rows: Vec<_> = crate::rows(include_str!("tasks.txt")).collect();
    let own = rows.iter().find(|row| row[2] == main)?;
    // A model that lies in a folder is one of several files.
    let is_needed = |row: &&Vec<&str>| row[0] == own[0] && (row[2] == main || main.contains('/'));
    let files = rows.iter().filter(is_needed).map(|row| (row[2], row[3])).collect();
    Some(Package { requirement: own[0], assets: own[1], files })
}

impl Package {
    fn read(&self, assets: &Path) -> Result<Vec<Vec<u8>>, String> {
        let read = |&(name, checksum): &(&str, &str)| {
            let path = assets.join(name);
            let bytes = std::fs::read(&path)
                .ok()
                .filter(|bytes| format!("{:08x}", crc32fast::hash(bytes)) == checksum);
            bytes.ok_or_else(|| format!("{} is missing or of another version", path.display()))
        };
        self.files.iter().map(read).collect()
    }

    fn find(&self) -> Result<Vec<Vec<u8>>, Problem> {
        let mut refusal = None;
        for assets in
            search::package_folders().map(|folder| folder.join(self.assets)).filter(|own| own.is_dir())
        {
            match self.read(&assets) {
                Ok(contents) => return Ok(contents),
                Err(why) => refusal = refusal.or(Some(why)),
            }
        }
        Err(format!(
            "this task's model comes with a Python package, but {}. Run `pip install {}`, or add a folder that holds it \
             to {}. The page needs neither",
            refusal.unwrap_or_else(|| "that was not found".into()),
            self.requirement,
            search::VARIABLE
        )
        .into())
    }
}

pub fn compile(model: &str) -> Result<Rc<dyn Physics>, Problem> {
    let main = format!("{model}.xml");
    let package = package_of(&main).ok_or_else(|| format!("the model {model} is not built in"))?;
    let contents = package.find()?;
    let files: Vec<_> =
        package.files.iter().zip(&contents).map(|((name, _), bytes)| (*name, &bytes[..])).collect();
    Ok(mujoco::compile(&main, &files)?.physics)
}

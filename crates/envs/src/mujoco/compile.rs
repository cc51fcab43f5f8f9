//! Compiles a model from dropped files, alike in the page and on the command line.

use std::cell::RefCell;
use std::rc::Rc;

use episcope_core::problem::Problem;

use super::gather::{Gathered, Missing, document_name, gather, lacks};
use super::mjcf::{self, Origins, Tag};
use super::paths::{Dropped, Files, join};
use super::physics::{Part, Physics, one_line};

/// A host's MuJoCo.
pub trait Compiler {
    /// The model is the first file, and all have plain names. An error is in MuJoCo's words.
    fn compile(&self, files: &Files) -> Result<Rc<dyn Physics>, String>;
}

thread_local! {
    static COMPILER: RefCell<Option<Rc<dyn Compiler>>> = RefCell::default();
}

pub fn install(compiler: Rc<dyn Compiler>) {
    COMPILER.set(Some(compiler));
}

pub fn is_installed() -> bool {
    COMPILER.with_borrow(Option::is_some)
}

pub struct Compiled {
    /// MuJoCo's memory is freed with the last of these.
    pub physics: Rc<dyn Physics>,
    /// Missing textures, and missing meshes that neither collide nor give mass, as the model names them.
    pub dropped: Vec<String>,
    /// The geoms of those meshes. They hold stand-ins, which are not to be drawn.
    pub hidden_geoms: Vec<usize>,
    /// The paths of the files that it needs.
    pub used: Vec<String>,
    /// Where the model wants a file that is not there, and the file of that name that was taken for it.
    pub moved: Vec<(String, String)>,
}

/// Whatever paths the model names, nothing is read but `files`.
pub fn compile(main: &str, files: &Files) -> Result<Compiled, Problem> {
    let compiler = COMPILER.with_borrow(Clone::clone).ok_or("MuJoCo has not been loaded")?;
    let dropped = Dropped::new(files);
    let file = dropped
        .at(&join(&[main]))
        .ok_or_else(|| lacks(main, format!("the model {main} is missing; add it")))?;
    let mut gathered = gather(&dropped, file)?;
    let mut build = |stand_in_metres| {
        stand_in(&mut gathered, stand_in_metres);
        build(&*compiler, &gathered, files, main).map(|physics| (physics, gathered.missing_meshes.is_empty()))
    };
    let (physics, is_whole) = build(0.01)?;
    let hidden_geoms = if is_whole {
        Vec::new()
    } else {
        let other = build(0.02)?.0;
        idle_stand_ins(&*physics, &*other, &gathered)?
    };
    let meshes = gathered.missing_meshes.into_iter().map(|missing| missing.path);
    Ok(Compiled {
        physics,
        dropped: unique(meshes.chain(gathered.missing_textures).collect()),
        hidden_geoms,
        used: gathered.used.into_iter().map(|file| files[file].0.into()).collect(),
        moved: gathered.moved.into_iter().map(|(wanted, file)| (wanted, files[file].0.into())).collect(),
    })
}

fn unique(mut paths: Vec<String>) -> Vec<String> {
    paths.sort();
    paths.dedup();
    paths
}

fn build(
    compiler: &dyn Compiler,
    gathered: &Gathered,
    files: &Files,
    main: &str,
) -> Result<Rc<dyn Physics>, Problem> {
    let mut origins = Origins::new();
    let documents = gathered.documents.iter().enumerate();
    let documents: Vec<_> =
        documents.map(|(index, tags)| (document_name(index), mjcf::write(tags, &mut origins))).collect();
    let assets = gathered.assets.iter().map(|(file, name)| (name.as_str(), files[*file].1));
    let all: Vec<_> =
        documents.iter().map(|(name, xml)| (name.as_str(), xml.as_bytes())).chain(assets).collect();
    compiler.compile(&all).map_err(|message| {
        let (line, mut message) = take_line(&one_line(&message));
        for (file, name) in &gathered.assets {
            message = message.replace(name, files[*file].0);
        }
        let origin = line.and_then(|line| origins.get(line.checked_sub(1)?));
        let place = origin.map_or(main.into(), |(file, line)| format!("{}, line {line}", files[*file].0));
        let cause = message.trim_start_matches("XML ").trim_start_matches("Error: ");
        format!("{place}: MuJoCo cannot compile it: {cause}").into()
    })
}

/// MuJoCo's messages end as in "Element 'geom', line 12".
fn take_line(message: &str) -> (Option<usize>, String) {
    let Some((before, after)) = message.rsplit_once(", line ") else { return (None, message.into()) };
    let rest = after.trim_start_matches(|letter: char| letter.is_ascii_digit());
    (after[..after.len() - rest.len()].parse().ok(), format!("{before}{rest}"))
}

/// Puts a tetrahedron of this size in the place of each missing mesh.
fn stand_in(gathered: &mut Gathered, metres: f64) {
    for missing in &gathered.missing_meshes {
        if let Tag::Open(mesh) = &mut gathered.documents[missing.document][missing.tag] {
            mesh.attributes.retain(|(key, _)| key == "name");
            mesh.set("vertex", "0 0 0 1 0 0 0 2 0 0 0 3");
            mesh.set("scale", &format!("{metres} {metres} {metres}"));
        }
    }
}

/// Compares a model with itself on larger stand-ins, so that MuJoCo says what depends on them. Gives their geoms,
/// if the physics is the same.
fn idle_stand_ins(
    model: &dyn Physics,
    other: &dyn Physics,
    gathered: &Gathered,
) -> Result<Vec<usize>, Problem> {
    let differs = |field: &str, width: usize| -> Vec<bool> {
        let (own, others) = (model.numbers(field), other.numbers(field));
        own.chunks(width).zip(others.chunks(width)).map(|(own, other)| own != other).collect()
    };
    let geoms: Vec<_> =
        differs("geom_size", 3).iter().enumerate().filter(|it| *it.1).map(|it| it.0).collect();
    let [types, affinities, bodies, meshes, welds, firsts, seconds] = [
        "geom_contype",
        "geom_conaffinity",
        "geom_bodyid",
        "geom_dataid",
        "body_weldid",
        "pair_geom1",
        "pair_geom2",
    ]
    .map(|field| model.numbers(field));
    let changes = [differs("body_mass", 1), differs("body_inertia", 3), differs("body_ipos", 3)];
    let has_other_mass = |body: usize| welds[body] != 0.0 && changes.iter().any(|changed| changed[body]);
    let names = model.names(Part::Mesh);
    let refuse = |culprits: Vec<usize>, reason: &str| {
        let meshes =
            culprits.iter().filter(|&&geom| meshes[geom] >= 0.0).map(|&geom| &*names[meshes[geom] as usize]);
        Err(missing_meshes(gathered, &meshes.collect::<Vec<_>>(), reason))
    };

    let is_paired = |geom: usize| firsts.iter().chain(&seconds).any(|&own| own as usize == geom);
    let collides = |geom: &usize| types[*geom] != 0.0 || affinities[*geom] != 0.0 || is_paired(*geom);
    if geoms.iter().any(collides) {
        return refuse(geoms.into_iter().filter(collides).collect(), "for collisions");
    }
    if (0..welds.len()).any(has_other_mass) {
        return refuse(
            geoms.into_iter().filter(|&geom| has_other_mass(bodies[geom] as usize)).collect(),
            "for mass",
        );
    }
    if differs("site_size", 3).contains(&true) {
        return refuse(Vec::new(), "for a site's shape");
    }
    Ok(geoms)
}

/// Names the files of these meshes, or of all that are missing if MuJoCo has not kept which it was.
fn missing_meshes(gathered: &Gathered, meshes: &[&str], reason: &str) -> Problem {
    const MOST_NAMED: usize = 5;
    let paths = |is_meant: &dyn Fn(&str) -> bool| {
        let is_among = |missing: &&Missing| {
            let tag = &gathered.documents[missing.document][missing.tag];
            matches!(tag, Tag::Open(mesh) if mesh.get("name").is_some_and(is_meant))
        };
        unique(gathered.missing_meshes.iter().filter(is_among).map(|missing| missing.path.clone()).collect())
    };
    // An attached model's names have a prefix.
    let tests: [&dyn Fn(&str) -> bool; 3] =
        [&|name| meshes.contains(&name), &|name| meshes.iter().any(|mesh| mesh.ends_with(name)), &|_| true];
    let paths = tests.into_iter().map(paths).find(|paths| !paths.is_empty()).unwrap_or_default();
    let named = paths[..paths.len().min(MOST_NAMED)].join(", ");
    let cause = match paths.len() {
        1 => format!("the mesh {named} is missing, and the model needs it {reason}; add it"),
        ..=MOST_NAMED => {
            format!("the meshes {named} are missing, and the model needs them {reason}; add them")
        }
        count => {
            format!("{count} meshes are missing ({named}, …), and the model needs them {reason}; add them")
        }
    };
    lacks(paths.first().map_or("", String::as_str), cause)
}

//! Puts a model together from dropped files, so that it names only what is handed to MuJoCo with it. MuJoCo would
//! look on the disk for anything else.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hasher};

use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::text::{file_name, stem};

use super::mjcf::{self, Element, Tag};
use super::paths::{Dropped, Found, join};

const DEEPEST_INCLUDE: usize = 32;
const MOST_MODELS: usize = 64;
const MESH_FORMATS: [(&str, &str); 3] =
    [("stl", "model/stl"), ("obj", "model/obj"), ("msh", "model/vnd.mujoco.msh")];

/// A file that an element names, and that is not there.
pub(super) struct Missing {
    pub document: usize,
    pub tag: usize,
    /// As the model names it.
    pub path: String,
}

#[derive(Default)]
pub(super) struct Gathered {
    /// The main model and those that it attaches, each with its includes in place.
    pub documents: Vec<Vec<Tag>>,
    /// The name under which MuJoCo gets each dropped file.
    pub assets: BTreeMap<usize, String>,
    pub used: BTreeSet<usize>,
    /// Where a file should have been, and where it was.
    pub moved: BTreeMap<String, usize>,
    pub missing_meshes: Vec<Missing>,
    pub missing_textures: Vec<String>,
}

/// An attribute that names an asset.
struct Reference {
    document: usize,
    tag: usize,
    key: String,
    wanted: String,
    found: Option<Found>,
}

pub(super) fn document_name(index: usize) -> String {
    format!("model-{index}.xml")
}

pub(super) fn lacks(path: &str, cause: String) -> Problem {
    Problem::new(ProblemKind::Lacks(file_name(&join(&[path])).into()), cause)
}

pub(super) fn gather(dropped: &Dropped, main: usize) -> Result<Gathered, Problem> {
    let mut gatherer =
        Gatherer { dropped, mains: vec![main], references: Vec::new(), made: Gathered::default() };
    while let Some(&main) = gatherer.mains.get(gatherer.made.documents.len()) {
        let mut tags = Vec::new();
        gatherer.inline(&mut vec![main], &mut BTreeSet::new(), &mut tags)?;
        gatherer.list_references(main, &mut tags)?;
        gatherer.made.documents.push(tags);
    }
    gatherer.settle_references()?;
    Ok(gatherer.made)
}

struct Gatherer<'a> {
    dropped: &'a Dropped<'a>,
    /// The file of each document.
    mains: Vec<usize>,
    references: Vec<Reference>,
    made: Gathered,
}

impl Gatherer<'_> {
    fn place(&self, element: &Element) -> String {
        format!("{}, line {}", self.dropped.files[element.file].0, element.line)
    }

    /// Adds the last file of `chain`, which the others include in turn.
    fn inline(
        &mut self,
        chain: &mut Vec<usize>,
        seen: &mut BTreeSet<usize>,
        all: &mut Vec<Tag>,
    ) -> Result<(), Problem> {
        let file = chain[chain.len() - 1];
        let (path, xml) = self.dropped.files[file];
        if !seen.insert(file) {
            return Err(format!("{path} is included twice, which MuJoCo does not allow").into());
        }
        if chain.len() > DEEPEST_INCLUDE {
            return Err(format!("{path} lies more than {DEEPEST_INCLUDE} includes deep").into());
        }
        self.made.used.insert(file);
        let mut tags = Vec::new();
        mjcf::read(xml, file, &mut tags).map_err(|(line, why)| format!("{path}, line {line}: {why}"))?;
        if chain.len() > 1 {
            tags.pop();
            tags.remove(0);
        } else if !matches!(&tags[0], Tag::Open(root) if root.name == "mujoco") {
            return Err(
                format!("{path} is not MJCF, whose root is <mujoco>; save it as MJCF with MuJoCo").into()
            );
        }
        for tag in tags {
            match tag {
                Tag::Open(element) if element.name == "include" => {
                    chain.push(self.part(chain[0], &element)?);
                    self.inline(chain, seen, all)?;
                    chain.pop();
                }
                Tag::Close(name) if name == "include" => {}
                other => all.push(other),
            }
        }
        Ok(())
    }

    /// The file that an `include` or a `model` names.
    fn part(&mut self, main: usize, element: &Element) -> Result<usize, Problem> {
        let place = self.place(element);
        let name = element.get("file").ok_or_else(|| format!("{place}: <{}> names no file", element.name))?;
        let places = [main, element.file].map(|file| join(&[self.dropped.folder(file), name]));
        let found = self.dropped.find(&places, self.dropped.folder(main))?;
        let found =
            found.ok_or_else(|| lacks(name, format!("{place}: the included {name} is missing; add it")))?;
        self.take(&places[0], found);
        Ok(found.file)
    }

    fn take(&mut self, wanted: &str, found: Found) {
        self.made.used.insert(found.file);
        if found.tail.is_some() {
            self.made.moved.insert(wanted.into(), found.file);
        }
    }

    fn list_references(&mut self, main: usize, tags: &mut Vec<Tag>) -> Result<(), Problem> {
        let folders = take_folders(tags);
        let (dropped, document) = (self.dropped, self.made.documents.len());
        let home = dropped.folder(main);
        for (tag, element) in tags.iter_mut().enumerate() {
            let Tag::Open(element) = element else { continue };
            if element.name == "model" {
                let file = self.part(main, element)?;
                if self.mains.len() == MOST_MODELS {
                    let place = self.place(element);
                    return Err(
                        format!("{place}: there are over {MOST_MODELS} models, or one holds itself").into()
                    );
                }
                element.attributes.retain(|(key, _)| key == "name");
                element.set("file", &document_name(self.mains.len()));
                self.mains.push(file);
                continue;
            }
            element.remove(&["embed"]);
            element.attributes.retain(|(key, name)| !(key.starts_with("file") && name.is_empty()));
            let within = if element.name == "texture" { &folders.textures } else { &folders.meshes };
            let own = dropped.folder(element.file);
            for (key, name) in element.attributes.iter().filter(|(key, _)| key.starts_with("file")) {
                let name =
                    if folders.strips_paths { name.rsplit(['/', '\\']).next().unwrap_or(name) } else { name };
                let places = [join(&[home, within, name]), join(&[own, name]), join(&[own, within, name])];
                let found = dropped.find(&places, home)?;
                let [wanted, ..] = places;
                self.references.push(Reference { document, tag, key: key.clone(), wanted, found });
            }
        }
        Ok(())
    }

    fn settle_references(&mut self) -> Result<(), Problem> {
        let references = std::mem::take(&mut self.references);
        let mut claims = BTreeMap::<usize, BTreeSet<(usize, &str)>>::new();
        for Reference { wanted, found, .. } in &references {
            if let Some(found) = found {
                claims.entry(found.file).or_default().insert((found.tail.unwrap_or(usize::MAX), wanted));
            }
        }
        let mut documents = std::mem::take(&mut self.made.documents);
        for reference in &references {
            let Tag::Open(element) = &mut documents[reference.document][reference.tag] else { continue };
            // A missing `collision/foot.stl` is not the `visual/foot.stl` that is there.
            let is_ours = |found: &Found| {
                found.tail.is_none_or(|own| {
                    claims[&found.file].iter().all(|&(tail, wanted)| tail < own || wanted == reference.wanted)
                })
            };
            self.settle(element, reference, reference.found.filter(is_ours))?;
        }
        self.made.documents = documents;
        Ok(())
    }

    fn settle(
        &mut self,
        element: &mut Element,
        reference: &Reference,
        found: Option<Found>,
    ) -> Result<(), Problem> {
        // A texture loses all its faces with the first that is missing.
        let Some(path) = element.get(&reference.key).map(str::to_owned) else { return Ok(()) };
        if reference.key == "file" && element.get("name").is_none() && element.name != "flexcomp" {
            element.set("name", stem(&join(&[&path])));
        }
        if let Some(found) = found {
            let name = self.asset_name(element, &path, found.file)?;
            element.set(&reference.key, &name);
            self.take(&reference.wanted, found);
        } else if element.name == "mesh" {
            self.made.missing_meshes.push(Missing { document: reference.document, tag: reference.tag, path });
        } else if element.name == "texture" {
            element.attributes.retain(|(key, _)| ["name", "type"].contains(&key.as_str()));
            [("builtin", "flat"), ("width", "1"), ("height", "1")]
                .iter()
                .for_each(|(key, value)| element.set(key, value));
            self.made.missing_textures.push(path);
        } else {
            let cause =
                format!("{}: the {}'s file {path} is missing; add it", self.place(element), element.name);
            return Err(lacks(&path, cause));
        }
        Ok(())
    }

    /// Named after its content, since MuJoCo caches assets by name. The ending picks the decoder, and leaves out those
    /// for scenes and archives, which open further files.
    fn asset_name(&mut self, element: &mut Element, path: &str, file: usize) -> Result<String, Problem> {
        let ending = path.rsplit('.').next().unwrap_or_default().to_lowercase();
        let declared = element.get("content_type").map(str::to_owned);
        element.remove(&["content_type"]);
        let is = |(own, content_type): &(&str, &str)| {
            declared.as_ref().map_or(*own == ending, |it| it == content_type)
        };
        let ending = match element.name.as_str() {
            "mesh" | "flexcomp" => {
                MESH_FORMATS.into_iter().find(is).map(|format| format.0).ok_or_else(|| {
                    format!("{}: MuJoCo reads meshes as STL, OBJ or MSH; convert {path}", self.place(element))
                })?
            }
            _ => [("png", "image/png"), ("ktx", "image/ktx"), ("skn", "")]
                .into_iter()
                .find(is)
                .map_or("bin", |it| it.0),
        };
        let name = self.made.assets.entry(file).or_insert_with(|| {
            let mut hasher = DefaultHasher::new();
            hasher.write(self.dropped.files[file].1);
            format!("{:016x}-{file}.{ending}", hasher.finish())
        });
        Ok(name.clone())
    }
}

#[derive(Default)]
struct Folders {
    meshes: String,
    textures: String,
    strips_paths: bool,
}

/// Takes from `compiler` all that concerns files, and keeps it to one thread, where its messages can be caught.
fn take_folders(tags: &mut Vec<Tag>) -> Folders {
    let mut folders = Folders::default();
    for tag in tags.iter_mut() {
        if let Tag::Open(element) = tag
            && element.name == "compiler"
        {
            for (key, folder) in [("meshdir", &mut folders.meshes), ("texturedir", &mut folders.textures)] {
                if let Some(given) = element.get(key).or(element.get("assetdir")) {
                    *folder = given.into();
                }
            }
            folders.strips_paths =
                element.get("strippath").map_or(folders.strips_paths, |given| given == "true");
            element.remove(&["meshdir", "texturedir", "assetdir", "strippath", "usethread", "passthrough"]);
        }
    }
    if let Tag::Open(root) = &tags[0] {
        let attributes = vec![("usethread".into(), "false".into())];
        let compiler = Element { name: "compiler".into(), attributes, ..root.clone() };
        tags.splice(1..1, [Tag::Open(compiler), Tag::Close("compiler".into())]);
    }
    folders
}

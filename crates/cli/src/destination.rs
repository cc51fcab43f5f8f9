//! Files that a command writes. They are checked before the run, and appear whole or not at all.

use std::fs::{File, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use episcope_containers::blob::Blob;
use episcope_saved::envelope::WORKSPACE;
use episcope_workspace::{Origins, Workspace};
use same_file::Handle;
use tempfile::NamedTempFile;

use crate::arguments::Arguments;

pub const WORKSPACE_FILE: Kind = Kind {
    flag: "save",
    noun: "a workspace",
    recognises: |file| file.head(WORKSPACE.len()).is_ok_and(|head| head == WORKSPACE),
};
const MOST_LINKS: usize = 40;

/// What a flag writes, and so the only thing that it may replace.
pub struct Kind {
    pub flag: &'static str,
    pub noun: &'static str,
    pub recognises: fn(&Blob) -> bool,
}

pub type Content<'a> = &'a dyn Fn(&mut dyn Write) -> Result<()>;

pub struct Destination {
    kind: Kind,
    given: PathBuf,
    target: Target,
}

#[derive(PartialEq)]
enum Target {
    /// With its links followed, so that they stay links.
    File(PathBuf),
    /// A pipe or a device.
    Stream,
    /// Even where that leads to a file, which the shell holds open.
    Stdout,
    Stderr,
}

impl Destination {
    /// Absent if the flag was not given.
    pub fn check(kind: Kind, arguments: &Arguments, inputs: &[PathBuf]) -> Result<Option<Self>> {
        let Some(path) = arguments.file(kind.flag) else { return Ok(None) };
        let target = target(&kind, path, inputs)
            .with_context(|| format!("--{} cannot write {}", kind.flag, path.display()))?;
        Ok(Some(Self { kind, given: path.into(), target }))
    }

    pub async fn save(&self, workspace: &Workspace, origins: &Origins, is_whole: bool) -> Result<()> {
        let saved = origins.save(workspace).await?;
        saved.left_out.iter().for_each(|problem| tell!("warning: the workspace lacks {problem}"));
        self.write(is_whole && saved.left_out.is_empty(), &|sink| {
            saved.parts.iter().try_for_each(|part| {
                Ok(io::copy(&mut episcope_native::content(part)?.reader(), sink).map(drop)?)
            })
        })
    }

    pub fn check_apart_from(&self, other: &Self) -> Result<()> {
        let is_shared = matches!(self.target, Target::File(_)) && self.target == other.target;
        ensure!(
            !is_shared,
            "--{} and --{} both name {}",
            self.kind.flag,
            other.kind.flag,
            self.given.display()
        );
        Ok(())
    }

    /// What is not `whole` replaces nothing: it goes beside an older file.
    pub fn write(&self, is_whole: bool, content: Content) -> Result<()> {
        let written = || match &self.target {
            Target::File(path) => self.write_file(path, is_whole, content),
            Target::Stream => write_to(OpenOptions::new().append(true).open(&self.given)?, content),
            Target::Stdout => write_to(io::stdout(), content),
            Target::Stderr => write_to(io::stderr(), content),
        };
        written().with_context(|| format!("cannot write {}", self.given.display()))
    }

    fn write_file(&self, path: &Path, is_whole: bool, content: Content) -> Result<()> {
        let folder = path.parent().unwrap_or(path);
        let new = written_in(folder, content)?;
        // A run can take hours, so what lies there is looked at again.
        let old = Blob::from_path(path).ok().filter(|old| !old.is_empty());
        let why = match old {
            Some(old) if !(self.kind.recognises)(&old) => "it has become a file of another kind",
            Some(_) if !is_whole => "not everything succeeded",
            _ => {
                // Some file systems keep no permissions.
                path.metadata().and_then(|old| new.as_file().set_permissions(old.permissions())).ok();
                return Ok(new.persist(path).map(drop).map_err(|failure| failure.error)?);
            }
        };
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let extension = path.extension().map(|end| format!(".{}", end.display())).unwrap_or_default();
        let beside = keep_as_new(new, |attempt| {
            folder.join(format!(
                "{stem}_partial{}{extension}",
                if attempt == 0 { String::new() } else { (attempt + 1).to_string() }
            ))
        })?;
        tell!("left {} as it was, since {why}; wrote {}", self.given.display(), beside.display());
        Ok(())
    }
}

fn target(kind: &Kind, path: &Path, inputs: &[PathBuf]) -> Result<Target> {
    let old = match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        old => Some(old?),
    };
    match old {
        Some(old) if old.is_dir() => bail!("it is a folder"),
        Some(_) if path == Path::new("/dev/stdout") || path == Path::new("/dev/fd/1") => {
            return Ok(Target::Stdout);
        }
        Some(_) if path == Path::new("/dev/stderr") || path == Path::new("/dev/fd/2") => {
            return Ok(Target::Stderr);
        }
        Some(old) if !old.is_file() => return Ok(Target::Stream),
        Some(_) => check_replaceable(kind, path, inputs)?,
        None => {}
    }
    let path = followed(path)?;
    check_writable(path.parent().unwrap_or(&path))?;
    Ok(Target::File(path))
}

fn check_replaceable(kind: &Kind, path: &Path, inputs: &[PathBuf]) -> Result<()> {
    let own = Handle::from_path(path)?;
    let is_own = |other: io::Result<Handle>| other.is_ok_and(|other| other == own);
    // An input may lie within a workspace file or a zip.
    let mut files = inputs.iter().filter_map(|input| input.ancestors().find(|outer| outer.is_file()));
    if let Some(input) = files.find(|input| is_own(Handle::from_path(input))) {
        bail!("it would replace the input {}; name another file", input.display());
    }
    ensure!(!is_own(Handle::stdout()) && !is_own(Handle::stderr()), "what is printed goes there too");
    let old = Blob::from_path(path)?;
    // `mktemp` leaves an empty file to be filled, but an empty checkpoint is the trace of a failed run.
    let is_blank = old.is_empty() && !episcope_importers::is_named_as_policy(&path.to_string_lossy());
    ensure!(
        is_blank || (kind.recognises)(&old),
        "it exists, and is not {}; name another file, or remove it first",
        kind.noun
    );
    // Renaming would replace even a file that was made read-only.
    ensure!(!path.metadata()?.permissions().readonly(), "it is read-only");
    Ok(OpenOptions::new().append(true).open(path).map(drop)?)
}

/// The absolute path at the end of any links, of a file that need not exist.
fn followed(path: &Path) -> Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let is_folder = path.to_string_lossy().ends_with(std::path::is_separator);
        let (folder, name) =
            path.parent().zip(path.file_name()).filter(|_| !is_folder).context("it names a folder")?;
        let folder = folder.canonicalize().context("its folder cannot be found")?;
        match path.read_link() {
            Ok(next) => path = folder.join(next),
            Err(_) => return Ok(folder.join(name)),
        }
    }
    bail!("it is a loop of links")
}

pub fn check_writable(folder: &Path) -> Result<()> {
    written_in(folder, &|_| Ok(())).map(drop).context("no file can be made in the folder")
}

/// A hidden file, which is removed unless it is given a name.
pub fn written_in(folder: &Path, content: Content) -> Result<NamedTempFile> {
    // Past a limit on the size of files, a write must fail rather than end the program.
    #[cfg(unix)]
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Default::default())?;
    let file =
        tempfile::Builder::new().prefix(".episcope-").make_in(folder, |path| File::create_new(path))?;
    write_to(file.as_file(), content)?;
    // A network file system may report a full disk only now.
    file.as_file().sync_all()?;
    Ok(file)
}

/// Gives the file the first path that is free, of those for attempt 0, 1 and so on.
pub fn keep_as_new(mut file: NamedTempFile, path_of: impl Fn(usize) -> PathBuf) -> io::Result<PathBuf> {
    let mut attempt = 0;
    loop {
        let path = path_of(attempt);
        match file.persist_noclobber(&path) {
            Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => file = failure.file,
            kept => return kept.map(|_| path).map_err(|failure| failure.error),
        }
        attempt += 1;
    }
}

fn write_to(sink: impl Write, content: Content) -> Result<()> {
    let mut buffered = BufWriter::new(sink);
    content(&mut buffered)?;
    Ok(buffered.flush()?)
}

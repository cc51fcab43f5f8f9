use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use episcope_core::protocol::{EngineReply, EngineRequest, Progress, ReaderReply, ReaderRequest};
use episcope_native::{Native, content, file_at};
use episcope_saved::Bundle;
use episcope_testing::{example, fixture};
use episcope_workspace::{
    Activity, Dataset, File, Host, Opened, Options, Pending, Result, RunResult, Workspace,
};
pub use pollster::block_on;

#[derive(Default)]
pub struct Storage {
    snapshot: Option<Vec<u8>>,
    bundles: BTreeMap<String, Vec<File>>,
}

type Interference = Box<dyn FnOnce(&Workspace)>;

/// The native host, with storage, and a way to act just as a run's episodes come back.
#[derive(Default)]
struct TestHost {
    native: Native,
    storage: Rc<RefCell<Storage>>,
    interference: RefCell<Option<(Interference, Rc<Workspace>)>>,
    runs: Cell<usize>,
}

impl Host for TestHost {
    fn engine<'a>(
        &'a self,
        request: EngineRequest,
        files: &'a [File],
        on_progress: &'a dyn Fn(Progress),
    ) -> Pending<'a, EngineReply> {
        Box::pin(async move {
            let is_run = matches!(request, EngineRequest::Run(..));
            let reply = self.native.engine(request, files, on_progress).await;
            if is_run {
                self.runs.set(self.runs.get() + 1);
                let interference = self.interference.take();
                interference.into_iter().for_each(|(act, workspace)| act(&workspace));
            }
            reply
        })
    }

    fn reader<'a>(
        &'a self,
        request: ReaderRequest,
        datasets: &'a [Arc<Dataset>],
    ) -> Pending<'a, ReaderReply> {
        self.native.reader(request, datasets)
    }

    fn read<'a>(&'a self, file: &'a File) -> Pending<'a, Vec<u8>> {
        self.native.read(file)
    }

    fn part(&self, file: &File, start: u64, len: u64) -> Result<File> {
        self.native.part(file, start, len)
    }

    fn file_of(&self, path: &str, bytes: &[u8]) -> Result<File> {
        self.native.file_of(path, bytes)
    }

    fn stored(&self) -> Pending<'_, Option<Vec<u8>>> {
        Box::pin(async { Ok(self.storage.borrow().snapshot.clone()) })
    }

    fn stored_files<'a>(&'a self, bundles: &'a [Bundle]) -> Pending<'a, Vec<Vec<File>>> {
        Box::pin(async move {
            Ok(bundles.iter().map(|bundle| self.storage.borrow().bundles[&bundle.key].clone()).collect())
        })
    }

    fn store<'a>(
        &'a self,
        snapshot: Option<Vec<u8>>,
        bundles: Vec<(String, Vec<File>)>,
        may_replace: &'a dyn Fn(&[u8]) -> bool,
    ) -> Pending<'a, bool> {
        Box::pin(async move {
            let writes = self.storage.borrow().snapshot.as_deref().is_none_or(may_replace);
            if writes {
                self.storage.replace(Storage { snapshot, bundles: bundles.into_iter().collect() });
            }
            Ok(writes)
        })
    }

    fn report(&self, _: Option<&Activity>) {}

    fn seconds(&self) -> f64 {
        self.native.seconds()
    }

    fn cores(&self) -> usize {
        1
    }
}

/// A workspace as a browser's tab has it.
pub struct Tab {
    workspace: Rc<Workspace>,
    host: Rc<TestHost>,
}

impl Deref for Tab {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.workspace
    }
}

impl Tab {
    pub fn new() -> Self {
        Self::on(Rc::default())
    }

    fn on(storage: Rc<RefCell<Storage>>) -> Self {
        let host = Rc::new(TestHost { storage, ..TestHost::default() });
        let workspace = Rc::new(Workspace::new(host.clone()));
        block_on(workspace.resume());
        Self { workspace, host }
    }

    pub fn with(files: Vec<File>) -> Self {
        let tab = Self::new();
        tab.drop_files(files);
        tab
    }

    /// Another tab of the same browser, once this one has been stored.
    pub fn reloaded(&self) -> Self {
        block_on(self.keep());
        Self::on(self.host.storage.clone())
    }

    /// The bytes in the host's storage.
    pub fn stored(&self) -> Vec<Vec<u8>> {
        let storage = self.host.storage.borrow();
        let bytes = |file| content(file).expect("a stored file").to_vec().expect("its bytes");
        storage.bundles.values().flatten().map(bytes).chain(storage.snapshot.clone()).collect()
    }

    pub fn file(&self) -> File {
        let saved = block_on(self.save()).expect("it can be saved");
        assert_eq!(saved.left_out, []);
        let bytes =
            saved.parts.iter().flat_map(|part| content(part).expect("a part").to_vec().expect("its bytes"));
        self.host.file_of("saved.episcope", &bytes.collect::<Vec<_>>()).expect("a file")
    }

    /// What a reload gives, and what a workspace file does.
    pub fn copies(&self) -> [Self; 2] {
        [self.reloaded(), Self::with(vec![self.file()])]
    }

    pub fn drop_files(&self, files: Vec<File>) -> Opened {
        block_on(self.open_dropped(files)).expect("the files open")
    }

    /// As `name=value name=value`, after a few short episodes.
    pub fn run(&self, given: &'static str) -> Vec<Arc<RunResult>> {
        block_on(self.evaluate_with(&options(given)))
            .and_then(|outcome| outcome.check())
            .expect("it runs")
            .results
    }

    pub fn press_run(&self) {
        block_on(self.evaluate()).ok();
    }

    pub fn as_the_run_ends(&self, act: impl FnOnce(&Workspace) + 'static) {
        self.host.interference.replace(Some((Box::new(act), self.workspace.clone())));
    }

    pub fn stop_interfering(&self) {
        self.host.interference.take();
    }

    pub fn engine_runs(&self) -> usize {
        self.host.runs.get()
    }

    pub fn first(&self) -> u32 {
        self.sources()[0].id
    }

    pub fn names(&self) -> Vec<String> {
        self.shown_results().iter().map(|result| result.name.clone()).collect()
    }
}

pub fn options(given: &'static str) -> Options {
    let pairs = ["episodes=3", "horizon=12", "backend=cpu"].into_iter().chain(given.split_whitespace());
    pairs
        .filter_map(|pair| pair.split_once('='))
        .fold(Options::default(), |all, (name, value)| all.with(name, value))
}

pub fn named(path: &Path, name: &str) -> File {
    File { path: name.into(), ..file_at(path).unwrap_or_else(|error| panic!("{}: {error}", path.display())) }
}

/// A file, or all those in a folder, under the names that a drop gives.
pub fn shipped(name: &str) -> Vec<File> {
    match example(name).read_dir() {
        Ok(entries) => {
            let mut names: Vec<_> =
                entries.flatten().map(|entry| format!("{name}/{}", entry.file_name().display())).collect();
            names.sort();
            names.iter().flat_map(|name| shipped(name)).collect()
        }
        Err(_) => vec![named(&example(name), name)],
    }
}

pub fn sb3(name: &str) -> File {
    named(&fixture("policies/sb3").join(name), name)
}

pub fn pendulum() -> File {
    sb3("sac_sde_Pendulum-v1.zip")
}

pub fn cartpole() -> File {
    shipped("ppo_CartPole-v1.zip").remove(0)
}

/// It runs only once it is known whether it needs its statistics.
pub fn asking() -> File {
    sb3("ppo_normalized_Pendulum-v1.zip")
}

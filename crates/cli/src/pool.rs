//! Runs a job on several threads, each with its own copy of the policy, as the page's workers do.

use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::{Result, anyhow};
use episcope_core::episode::EpisodeTable;
use episcope_core::policy::{PolicyFiles, PolicyOptions};
use episcope_core::request::{Chunker, Job};
use episcope_engine::{Agent, Simulator};

use indicatif::ProgressBar;

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on Ctrl-C stops the run and keeps what is finished. A second one ends the program.
pub fn stop_on_interrupt() {
    use signal_hook::consts::SIGINT;
    signal_hook::flag::register_conditional_shutdown(SIGINT, 130, INTERRUPTED.clone()).ok();
    signal_hook::flag::register(SIGINT, INTERRUPTED.clone()).ok();
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

struct Shared {
    chunker: Chunker,
    table: EpisodeTable,
    failure: Option<anyhow::Error>,
}

pub fn run(
    files: &PolicyFiles,
    agent: Rc<Agent>,
    options: &PolicyOptions,
    job: &Job,
    workers: usize,
    bar: &ProgressBar,
) -> Result<EpisodeTable> {
    let chunker = Chunker::new(job.episodes, workers, agent.setup.lanes);
    let workers = chunker.workers();
    let table = EpisodeTable::blank(job.episodes as usize, agent.env.rewards.len());
    let shared = Mutex::new(Shared { chunker, table, failure: None });
    let serve = |agent: Result<Rc<Agent>>| {
        if let Err(error) = agent.and_then(|agent| work(agent, job, &shared, bar)) {
            lock(&shared).failure.get_or_insert(error);
        }
    };

    let own_agent = || Ok(Rc::new(Agent::new(&Rc::new(crate::inputs::load(files, options)?), options)?));
    std::thread::scope(|scope| {
        for _ in 1..workers {
            scope.spawn(|| serve(own_agent()));
        }
        serve(Ok(agent));
    });
    let Shared { table, failure, .. } =
        shared.into_inner().map_err(|_| anyhow!("a worker thread crashed"))?;
    failure.map_or(Ok(table), Err)
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

fn work(agent: Rc<Agent>, job: &Job, shared: &Mutex<Shared>, bar: &ProgressBar) -> Result<()> {
    let mut simulator = Simulator::of(agent)?;
    let next_chunk = || {
        let mut shared = lock(shared);
        if shared.failure.is_some() { None } else { shared.chunker.take() }
    };
    while let Some((first, count)) = next_chunk() {
        anyhow::ensure!(!is_interrupted(), "it was interrupted");
        let started = Instant::now();
        let chunk = simulator.run(&job.part(first, count), &mut drop)?;
        let mut shared = lock(shared);
        shared.chunker.record(count, started.elapsed().as_secs_f64());
        shared.table.paste(first as usize, &chunk);
        bar.inc(count.into());
    }
    Ok(())
}

//! Whether the GPU plays whole episodes as the CPU does.

use episcope_core::episode::EpisodeTable;
use episcope_core::request::{Actions, Backend, RunSettings};
use episcope_core::statistics::{Summary, mean};
use episcope_core::text::{brief, percent};

use crate::dispatch::Dispatch;
use crate::tasks::Kind;
use crate::{File, Result, Workspace};

pub const GPU_CHECK_HEADER: [&str; 6] =
    ["Environment", "Actions", "Verdict", "CPU mean", "GPU mean", "Same episodes"];
const EPISODES: u32 = 256;
/// These are played again alone. They fill no workgroup.
const TAIL_EPISODES: u32 = 37;
/// For single precision, as a share of a return.
const TOLERANCE: f64 = 2e-3;
/// Chaotic episodes part, so their mean difference may be this many times its standard error.
const STANDARD_ERRORS: f64 = 4.0;

pub struct GpuCheck {
    pub has_passed: bool,
    pub row: [String; 6],
}

impl Workspace {
    /// The first policy among `files`, on an environment.
    pub async fn check_gpu(&self, files: Vec<File>, env: &str, actions: Actions) -> Result<GpuCheck> {
        let apart = self.apart_with(files).await?;
        let policy = apart.policies().into_iter().next().ok_or("there is no policy to check")?;
        let settings =
            RunSettings { env: vec![env.into()], episodes: EPISODES, actions, ..RunSettings::default() };
        let setup = apart.describe_under(&policy, &settings).await.settled()?;
        let mut dispatch = Dispatch::new(policy.runnable(&settings), setup, actions, Kind::Quiet)?;
        let job = settings.job(dispatch.env.horizon, &dispatch.setup);
        let on_cpu = apart.play_episodes(&dispatch, job).await?.0;

        dispatch.backend = Backend::Gpu;
        let self_test = apart.test_backends(&dispatch.policy, job).await?.fault;
        let on_gpu = apart.play_episodes(&dispatch, job).await?.0;
        let tail = job.part(EPISODES - TAIL_EPISODES, TAIL_EPISODES);
        let is_repeated = on_gpu.returns.ends_with(&apart.play_episodes(&dispatch, tail).await?.0.returns);

        let is_same = |&row: &usize| {
            let (ours, theirs) = (on_cpu.returns[row], on_gpu.returns[row]);
            (ours - theirs).abs() <= TOLERANCE * ours.abs().max(1.0)
                && on_cpu.lengths[row] == on_gpu.lengths[row]
        };
        let same = (0..on_cpu.len()).filter(is_same).count() as f64 / f64::from(EPISODES);
        let fault = self_test.or(match () {
            () if !is_repeated => Some("its episodes depend on their batch".into()),
            () if dispatch.env.dynamics.is_none() && same < 0.95 => Some("its episodes are others".into()),
            () => means_differ(&on_cpu, &on_gpu).then(|| "its mean return is another".into()),
        });
        let row = [
            episcope_envs::label(env),
            if job.stochastic { "sampled" } else { "greedy" }.into(),
            fault.as_ref().map_or("passed".into(), |why| format!("FAILED: {why}")),
            brief(mean(&on_cpu.returns)),
            brief(mean(&on_gpu.returns)),
            percent(same),
        ];
        Ok(GpuCheck { has_passed: fault.is_none(), row })
    }
}

fn means_differ(on_cpu: &EpisodeTable, on_gpu: &EpisodeTable) -> bool {
    let returns = on_cpu.returns.iter().zip(&on_gpu.returns).map(|(ours, theirs)| theirs - ours).collect();
    Summary::of(&EpisodeTable { returns, ..on_cpu.clone() }, None).is_none_or(|gaps| {
        let allowed =
            STANDARD_ERRORS * gaps.std / f64::from(EPISODES).sqrt() + TOLERANCE * mean(&on_cpu.returns).abs();
        gaps.mean.abs() > allowed || gaps.mean.is_nan()
    })
}

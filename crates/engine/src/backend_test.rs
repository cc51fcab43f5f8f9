//! Tries the GPU on a policy before it is trusted with a run: does it agree with the CPU, and is it faster?

use episcope_core::episode::Trace;
use episcope_core::request::{BackendTest, Job};
use episcope_gpu::{GpuError, Program};
use web_time::Instant;

use crate::Simulator;

/// Short enough that single precision has not yet led an episode astray.
const TEST_STEPS: u32 = 12;
const TEST_EPISODES: u32 = 256;
const TEST_REPLAYS: u32 = 3;
const TOLERANCE: f64 = 2e-3;
const CPU_SECONDS: f64 = 0.04;
const GPU_SECONDS: f64 = 0.25;

/// The simulator and the program must be of one agent.
pub async fn test_backends(cpu: &mut Simulator, gpu: &Program, job: &Job) -> Result<BackendTest, GpuError> {
    let mut test = BackendTest { fault: self_test(cpu, gpu, job).await?, ..BackendTest::default() };
    if test.fault.is_none() {
        test.gpu_steps_per_second = gpu.speed(job, GPU_SECONDS).await?;
        let (started, mut steps) = (Instant::now(), 0);
        let part = Job { episodes: 128, horizon: job.horizon.min(64), ..*job };
        while started.elapsed().as_secs_f64() < CPU_SECONDS {
            steps += cpu.run(&part, &mut drop).map_err(on_cpu)?.steps();
        }
        test.cpu_steps_per_second = steps as f64 / started.elapsed().as_secs_f64();
    }
    Ok(test)
}

fn on_cpu(error: episcope_policy::PolicyError) -> GpuError {
    GpuError::Policy(error.to_string())
}

fn agree(ours: f64, theirs: f64) -> bool {
    (ours - theirs).abs() <= TOLERANCE * ours.abs().max(1.0)
}

fn values(trace: &Trace) -> impl Iterator<Item = f64> {
    trace.states.iter().chain(&trace.actions).flat_map(|channel| channel.values.iter().copied())
}

/// Rounding can tip a close choice between two actions, so a few episodes may differ.
async fn self_test(cpu: &mut Simulator, gpu: &Program, job: &Job) -> Result<Option<String>, GpuError> {
    let job = Job { episodes: TEST_EPISODES, horizon: job.horizon.min(TEST_STEPS), ..*job };
    let ours = cpu.run(&job, &mut drop).map_err(on_cpu)?;
    let theirs = match gpu.run(&job, &mut drop).await {
        Err(GpuError::Policy(why)) => return Ok(Some(format!("it failed where the CPU did not: {why}"))),
        outcome => outcome?,
    };
    let differs = |&row: &usize| {
        !agree(ours.returns[row], theirs.returns[row]) || ours.lengths[row] != theirs.lengths[row]
    };
    let differing = (0..ours.len()).filter(differs).count();
    if differing > ours.len() / 20 {
        return Ok(Some(format!(
            "{differing} of {TEST_EPISODES} short episodes had other returns than on the CPU"
        )));
    }
    // A few steps of many tasks pay the same whatever happens, so states and actions are compared too.
    let mut differing = 0;
    for episode in (0..TEST_REPLAYS).map(|index| job.part(index, 1)) {
        let (ours, theirs) = (cpu.replay(&episode).map_err(on_cpu)?, gpu.replay(&episode).await?);
        differing += u32::from(!values(&ours).zip(values(&theirs)).all(|(a, b)| agree(a, b)));
    }
    Ok((2 * differing > TEST_REPLAYS).then(|| "its episodes took another course than on the CPU".into()))
}

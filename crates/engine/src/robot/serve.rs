//! The requests that only a robot's policy takes.

use std::rc::Rc;

use episcope_core::policy::PolicyOptions;
use episcope_core::problem::Problem;
use episcope_core::request::Job;
use episcope_core::robot::{Case, FASTEST, Manifest, Moved, RobotReply, RobotRequest, Steer, TASK};
use episcope_core::text::folder;
use episcope_envs::robot::{Episode, Lanes, Saturated};
use episcope_importers::robot::{choose_contract, task_file};

use super::machines::digest;
use super::{RobotFiles, facts, likeness};
use crate::{Agent, Loaded, Simulator};

const NO_ROBOT: &str = "it did not come with a robot";
const MOST_STEERED_STEPS: u32 = 250;

/// A robot that is being driven by hand, and the policy's memory of it.
pub(crate) struct Live {
    agent: Rc<Agent>,
    simulator: Simulator,
    episode: Episode,
}

/// `agent` is an error while a question is open, which only the requests that take steps mind.
type Serve = fn(
    RobotRequest,
    (&Loaded, &PolicyOptions),
    &mut dyn FnMut() -> Result<Rc<Agent>, Problem>,
    &mut Option<Live>,
) -> Result<RobotReply, Problem>;

episcope_core::part!(Driving, "the code for robots", serve as Serve);

fn serve(
    request: RobotRequest,
    (loaded, options): (&Loaded, &PolicyOptions),
    agent: &mut dyn FnMut() -> Result<Rc<Agent>, Problem>,
    live: &mut Option<Live>,
) -> Result<RobotReply, Problem> {
    let files = loaded.robot.as_ref().ok_or(NO_ROBOT)?;
    let job = |episodes: usize, horizon: u32| Job {
        first_seed: 0,
        episodes: episodes as u32,
        horizon,
        stochastic: false,
    };
    Ok(match request {
        RobotRequest::Facts(draft) => {
            RobotReply::Json(facts::of(loaded, files, options, draft.as_deref())?.to_string())
        }
        RobotRequest::Manifest => RobotReply::Manifest(Some(manifest(loaded, files, options)?)),
        RobotRequest::File(path) => {
            let file = files.files.iter().find(|file| file.path == path).ok_or(NO_ROBOT)?;
            RobotReply::Bytes(file.data.to_vec().map_err(Problem::invalid)?)
        }
        RobotRequest::Play(cases, horizon) => {
            let job = job(cases.len(), horizon);
            RobotReply::Played(simulator(agent()?, cases)?.0.run(&job, &mut drop)?)
        }
        RobotRequest::Replay(case, horizon) => {
            RobotReply::Replayed(simulator(agent()?, vec![case])?.0.replay(&job(1, horizon))?)
        }
        RobotRequest::Saturation(job, seeds) => {
            let (mut simulator, saturated) = simulator(agent()?, Vec::new())?;
            for first_seed in seeds {
                simulator.run(&Job { first_seed, episodes: 1, ..job }, &mut drop)?;
            }
            let ((steps, counts), robot) = (saturated.take(), files.bound()?);
            let shares = counts.into_iter().map(|count| count as f64 / steps as f64);
            RobotReply::Saturation(
                robot.joints.iter().map(|own| own.joint.name.clone()).zip(shares).collect(),
            )
        }
        RobotRequest::Likeness(detail) => RobotReply::Json(likeness::of(&*files.bound()?, detail)),
        RobotRequest::Drive(steer) => RobotReply::Moved(drive(files, agent()?, live, &steer)?),
    })
}

fn simulator(agent: Rc<Agent>, cases: Vec<Case>) -> Result<(Simulator, Saturated), Problem> {
    let mut lanes = Lanes::of(&agent.env, agent.setup.lanes).ok_or(NO_ROBOT)?;
    let saturated = lanes.saturated.clone();
    lanes.cases = cases;
    Ok((Simulator::of(agent)?.in_environment(Box::new(lanes)), saturated))
}

fn drive(
    files: &RobotFiles,
    agent: Rc<Agent>,
    live: &mut Option<Live>,
    steer: &Steer,
) -> Result<Moved, Problem> {
    let Steer { from, command, push, steps } = steer;
    if *steps > MOST_STEERED_STEPS || !command.iter().chain(push).all(|speed| speed.abs() <= FASTEST) {
        return Err(format!(
            "a robot is driven at most {MOST_STEERED_STEPS} steps at a time, and at {FASTEST} m/s"
        )
        .into());
    }
    let same = live.take().filter(|own| Rc::ptr_eq(&own.agent, &agent) && Some(own.episode.moved()) == *from);
    let Live { agent, simulator, episode } = live.insert(match same {
        Some(same) => same,
        None => {
            let episode = Episode::steered(files.bound()?, *command, from.as_ref())?;
            Live { simulator: Simulator::new(agent.clone(), 1)?.begun(), agent, episode }
        }
    });
    let mut observation = vec![0.0; agent.env.observation_space.flat_len()];
    episode.command = *command;
    episode.push(*push);
    for _ in 0..*steps {
        if episode.is_over() {
            break;
        }
        episode.observe(&mut observation);
        let action = simulator.next_action(&observation)?;
        episode.step(action, action);
    }
    Ok(episode.moved())
}

/// The contract is that of the files. One that the user typed is a correction, which is saved as such.
fn manifest(loaded: &Loaded, files: &RobotFiles, options: &PolicyOptions) -> Result<Manifest, Problem> {
    let (assembled, mut answers) = (files.assembled()?, options.answers.clone());
    let is_typed = answers.get(TASK).is_some_and(|text| text.contains('{'));
    answers.0.retain(|(name, _)| name != TASK || !is_typed);
    let contract = choose_contract(&loaded.files.model, files.within.clone(), &files.files, &answers);
    let robot = contract.and_then(|contract| contract.map(|own| files.bind(&own)).transpose());
    let robot = if is_typed { robot.unwrap_or_default() } else { robot? };

    // Whatever lies above them all may give away a user or a machine.
    let mut root = folder(&assembled.main);
    while !root.is_empty() && !assembled.used.iter().all(|path| path.starts_with(&format!("{root}/"))) {
        root = folder(root);
    }
    let name = |path: &String| path[root.len()..].trim_start_matches('/').to_owned();
    let task = robot.map(|robot| {
        let mut task = facts::with_model(&robot, &name(&assembled.main));
        (task["source"], task["assumed"]) =
            (robot.task.source.as_str().into(), robot.task.assumed.clone().into());
        task_file::text(&task)
    });
    let names: Vec<_> = assembled.used.iter().map(|path| (name(path), path.clone())).collect();
    let parts =
        names.iter().map(|(name, _)| name.clone()).chain([assembled.digest.clone()]).chain(task.clone());
    Ok(Manifest { digest: digest(parts), task, files: names })
}

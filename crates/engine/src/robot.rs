//! A policy that came with a robot: its contract and model, bound to each other, are its environment.

mod facts;
mod likeness;
mod machines;
mod serve;

use std::cell::OnceCell;
use std::rc::Rc;

use episcope_containers::blob::InputFile;
use episcope_core::policy::{Decided, PolicyFiles, PolicyFormat, PolicyOptions};
use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::question::Question;
use episcope_core::robot::{MODEL, TASK};
use episcope_core::setting::SettingValues;
use episcope_core::text::{counted, file_name};
use episcope_envs::Env;
use episcope_envs::robot::{Robot, is_robot};
use episcope_importers::robot::{Contract, choose_contract, choose_model, task_file};
use episcope_policy::interpret::interpret;
use episcope_policy::{PolicyError, Result, refusal};

use self::machines::{Assembled, digest};
pub use self::serve::Driving;
pub(crate) use self::serve::Live;
use crate::doubts::Doubts;
use crate::{Loaded, tabular};

const NO_MODEL: &str = "it is a robot's policy, but no MuJoCo model came with it; open it together with the robot's MJCF and meshes";
const NO_CONTRACT: &str = "It came with a MuJoCo model, but nothing says what it observes, or which joints it drives. A task.json does. What is its task?";

/// Nothing is compiled until it is needed, since MuJoCo may have to be fetched first.
pub(crate) struct RobotFiles {
    files: Vec<InputFile>,
    /// In the policy's own file.
    within: Option<Contract>,
    contract: std::result::Result<Option<Contract>, Problem>,
    model: std::result::Result<Option<String>, Problem>,
    assembled: OnceCell<std::result::Result<Rc<Assembled>, Problem>>,
    bound: OnceCell<std::result::Result<Rc<Robot>, Problem>>,
    /// [`choose_robot`], which only [`Robots`] is to link.
    choose: fn(&Self, &Loaded, &PolicyOptions, &mut Doubts) -> Result<Decided<Env>>,
}

type Read = fn(&PolicyFiles, &InputFile, Vec<InputFile>, &SettingValues) -> RobotFiles;

episcope_core::part!(Robots, "the code for robots", RobotFiles::read as Read);

impl RobotFiles {
    fn read(policy: &PolicyFiles, own: &InputFile, files: Vec<InputFile>, answers: &SettingValues) -> Self {
        let within = (policy.format == PolicyFormat::Onnx).then(|| Contract::of_onnx(&own.data)).flatten();
        let contract = choose_contract(&policy.model, within.clone(), &files, answers);
        let model =
            choose_model(&policy.model, contract.as_ref().ok().and_then(Option::as_ref), &files, answers);
        Self {
            files,
            within,
            contract,
            model,
            assembled: OnceCell::new(),
            bound: OnceCell::new(),
            choose: choose_robot,
        }
    }

    pub fn has_model(&self) -> bool {
        self.model != Ok(None)
    }

    fn assembled(&self) -> std::result::Result<Rc<Assembled>, Problem> {
        let lacking = || Problem::new(ProblemKind::Lacks("scene.xml".into()), NO_MODEL);
        let assemble = || machines::assemble(&self.model.clone()?.ok_or_else(lacking)?, &self.files);
        self.assembled.get_or_init(assemble).clone()
    }

    fn bind(&self, contract: &Contract) -> std::result::Result<Robot, Problem> {
        let assembled = self.assembled()?;
        let task = contract.task(&assembled.machine.model)?;
        let mut robot = Robot::new(assembled.machine.clone(), &task).map_err(|why| {
            why.worded(|why| {
                format!("{} and {} do not fit: {why}", contract.name(), file_name(&assembled.main))
            })
        })?;
        robot.digest = digest([assembled.digest.clone(), task_file::write(&robot.task).to_string()]);
        Ok(robot)
    }

    fn bound(&self) -> std::result::Result<Rc<Robot>, Problem> {
        let bind = || match &self.contract.clone()? {
            Some(contract) => self.bind(contract).map(Robot::share),
            None => self.assembled().and(Err(Problem::asking(vec![Question::new(TASK, NO_CONTRACT)]))),
        };
        self.bound.get_or_init(bind).clone()
    }
}

impl Loaded {
    /// A model or a contract alone may merely have lain beside a policy for another environment.
    pub(crate) fn take_robot(&mut self, robot: RobotFiles) {
        let (has_contract, has_model) = (!matches!(robot.contract, Ok(None)), robot.has_model());
        let other = || tabular::choose(self, &PolicyOptions::default(), &mut Doubts::default());
        let is_its_own = match (has_contract, has_model) {
            (true, false) => other().is_err(),
            (false, true) => matches!(other(), Err(PolicyError::Refused(_))),
            (both, _) => both,
        };
        if is_its_own {
            self.model.declared.doubts.retain(|doubt| !["env", "scaling"].contains(&doubt.option.as_str()));
            self.robot = Some(robot);
        }
    }

    pub(crate) fn reads_as_robot(&self, answer: &str) -> bool {
        self.robot.is_some() && [TASK, MODEL].contains(&answer)
    }
}

/// Its robot, unless it has none or another environment was asked for.
pub(crate) fn choose(loaded: &Loaded, options: &PolicyOptions, doubts: &mut Doubts) -> Result<Decided<Env>> {
    match (&loaded.robot, options.env.as_deref().map(is_robot)) {
        (Some(files), None | Some(true)) => (files.choose)(files, loaded, options, doubts),
        (None, Some(true)) => Err(refusal!("a robot runs only the policies that were opened with its files")),
        _ => tabular::choose(loaded, options, doubts),
    }
}

fn choose_robot(
    files: &RobotFiles,
    loaded: &Loaded,
    options: &PolicyOptions,
    doubts: &mut Doubts,
) -> Result<Decided<Env>> {
    let robot = files.bound()?;
    check_sizes(loaded, &robot, options)?;
    doubts.warnings.extend(robot.warnings.iter().cloned());
    for contract in files.contract.iter().flatten().filter(|_| loaded.files.format != PolicyFormat::Packed) {
        let warn = |other| {
            format!(
                "{} names {other:.60}; this runs under it as another checkpoint of that policy.",
                contract.name()
            )
        };
        doubts.warnings.extend(contract.other_policy(&loaded.files.model).map(warn));
    }
    let env = robot.env_for(options.env.as_deref(), &options.scoring)?;
    Ok(Decided::new(env, format!("from {}", robot.task.source)))
}

fn check_sizes(loaded: &Loaded, robot: &Robot, options: &PolicyOptions) -> Result<()> {
    let (model, source) = (&loaded.model, &robot.task.source);
    if robot.observation_len() != model.input_len {
        let terms = robot.task.observation.iter().zip(robot.term_sizes());
        let terms: Vec<_> =
            terms.map(|(term, size)| format!("{} {}", term.signal.name(), size * term.history)).collect();
        let (given, terms) = (counted(robot.observation_len(), "number"), terms.join(", "));
        return Err(refusal!(
            "the policy takes {}, but the observation of {source} has {given}: {terms}",
            model.input_len
        ));
    }
    let actions = episcope_core::space::Space::symmetric(&vec![f32::INFINITY; robot.joints.len()]);
    let is_sound = model.outputs.iter().any(|output| output.width == robot.joints.len());
    match interpret(model, &actions, options) {
        Err(_) if !is_sound => {
            let given = counted(model.outputs.first().map_or(0, |output| output.width), "number");
            Err(refusal!(
                "the policy gives {given}, but {source} drives {}",
                counted(robot.joints.len(), "joint")
            ))
        }
        _ if options.scaling == Some(episcope_core::policy::Scaling::Rescale) => {
            Err(refusal!("a robot's actions have no bounds to be rescaled to; the task's 'scale' does that"))
        }
        other => other.map(drop),
    }
}

//! What the views offer for tasks whose state cannot be set.
#![allow(clippy::unwrap_used)]

use episcope_core::problem::Problem;
use episcope_core::setting::{Form, SettingValues};
use episcope_studies::{FLAGS, Plan, View};

fn plan(env: &str, settings: &[(&str, &str)]) -> Result<Plan, Problem> {
    let answers = settings.iter().fold(SettingValues::default(), |all, (name, value)| all.with(name, value));
    Plan::strictly(episcope_envs::find(env).unwrap(), &answers, false)
}

#[test]
fn each_parameter_has_a_sweep_that_passes_through_its_usual_value() {
    for id in ["LunarLander-v3", "BipedalWalkerHardcore-v3"] {
        let (env, answers) = (episcope_envs::find(id).unwrap(), SettingValues::default());
        let mut form = Form::new(&answers);
        let usual = Plan::read(env.clone(), &mut form, false).unwrap();
        assert_eq!((usual.view, usual.study.goal.pass_mark), (View::Sweep, env.solved_at));
        assert!(form.settings.iter().all(|setting| FLAGS.iter().any(|flag| flag.name == setting.name)));
        for parameter in env.parameters() {
            let plan = plan(id, &[("sweep", &parameter.quantity.key())]).unwrap();
            let span = &plan.study.spans[0];
            assert_eq!(plan.quantity(span), parameter.quantity);
            assert!(
                span.values().iter().any(|value| (value - plan.nominal(span)).abs() < 1e-9),
                "{parameter:?}"
            );
        }
        assert!(plan(id, &[("view", "comparison")]).is_ok());
    }
}

#[test]
fn what_cannot_be_done_names_its_cause() {
    for (setting, cause) in [
        (("view", "map"), "try the sweep"),
        (("show", "settling"), "no target"),
        (("sweep-range", "-12,-5"), "within"),
        (("failure-rule", "false"), "no effect"),
    ] {
        let why = plan("LunarLander-v3", &[setting]).unwrap_err().cause;
        assert!(why.contains(cause), "{why}");
    }
}

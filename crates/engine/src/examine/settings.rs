//! The settings of an examination. Only those that matter to a policy are read, and so shown.

use episcope_core::policy::Scaling;
use episcope_core::setting::Form;
use episcope_core::text::brief;
use episcope_policy::critic::Reads;

use super::Examiner;

episcope_core::choice! {
    CriticActions {
        Unit = "unit", "From −1 to 1";
        Env = "env", "As the environment does";
    }
}

pub struct Settings {
    pub observation: Option<Vec<f32>>,
    pub samples: u32,
    pub bin_width: f64,
    pub seed: u64,
    /// The action components across and up a Q map; the same twice gives a curve.
    pub plane: [usize; 2],
    pub q_step: f64,
    pub has_unit_actions: bool,
    pub discount: f64,
}

impl Settings {
    pub fn read(examiner: &Examiner, form: &mut Form, has_episode: bool) -> Self {
        let reads = examiner.critic.as_ref().map_or(Reads::Nothing, |critic| critic.reads);
        let mut settings = Self {
            observation: if examiner.takes_pictures() {
                None
            } else {
                observation(examiner, form, has_episode)
            },
            ..Self::for_critic(examiner, form)
        };
        if !examiner.head.is_discrete() {
            settings.samples = form.count("samples", "Samples", settings.samples, 1..=1_000_000);
            settings.bin_width = form.number("bin-width", "Bin width", settings.bin_width, 1e-6..=1e6);
            settings.seed = form.count("sample-seed", "Sample seed", 0, 0..=u32::MAX).into();
        }
        if reads != Reads::Nothing {
            let names: Vec<_> = examiner.action_names().into_iter().map(|(name, _)| name).collect();
            settings.plane =
                plane(form, [("action-x", "Q map across"), ("action-y", "Q map up")], &names, [0, 1]);
            settings.q_step = form.number("q-step", "Q map step", settings.q_step, 1e-6..=1e6);
        }
        if has_episode && examiner.has_estimate() {
            settings.discount = form.number("discount", "Discount", settings.discount, 0.0..=1.0);
            let is_stated = examiner.loaded.model.declared.discount.is_some();
            form.because(if is_stated { "as in training" } else { "a guess: the file does not say" });
        }
        settings
    }

    /// The defaults, and the one setting that changes a value estimate.
    pub fn for_critic(examiner: &Examiner, form: &mut Form) -> Self {
        let has_unit_actions = match examiner.critic.as_ref().map(|critic| critic.reads) {
            Some(Reads::SomeAction) => {
                let guess = if examiner.head.scaling == Scaling::Rescale {
                    CriticActions::Unit
                } else {
                    CriticActions::Env
                };
                let scale = form.choice("critic-actions", "The critic takes actions", guess);
                form.because("a guess: as the policy's network gives them");
                scale == CriticActions::Unit
            }
            reads => reads != Some(Reads::EnvAction),
        };
        Self {
            observation: None,
            samples: 5_000,
            bin_width: 0.01,
            seed: 0,
            plane: [0, 0],
            q_step: 0.05,
            has_unit_actions,
            discount: examiner.loaded.model.declared.discount.unwrap_or(0.99),
        }
    }
}

fn observation(examiner: &Examiner, form: &mut Form, has_episode: bool) -> Option<Vec<f32>> {
    let len = examiner.observation_len();
    let padded = |numbers: &[f32]| {
        (0..len).map(|index| numbers.get(index).copied().unwrap_or(0.0)).collect::<Vec<_>>()
    };
    let usual = (!has_episode).then(|| padded(&examiner.loaded.model.declared.usual_observation));
    let shown = usual
        .as_ref()
        .map(|usual| usual.iter().map(|&value| brief(value.into())).collect::<Vec<_>>().join(", "));
    let typed = form.text("observation", "Observation", shown.as_deref().or(Some("")));
    form.if_blank("the step's");
    form.because("type numbers to look elsewhere; those left out are 0");
    let typed = typed.unwrap_or_default().replace('−', "-");
    let words = typed.split([',', ' ', ';', '(', ')', '[', ']']).filter(|word| !word.is_empty());
    match words
        .map(|word| word.parse().ok().filter(|number: &f32| number.is_finite()))
        .collect::<Option<Vec<_>>>()
    {
        Some(numbers) if numbers.is_empty() => usual,
        Some(numbers) if numbers.len() <= len => Some(padded(&numbers)),
        _ => {
            form.refuse(&format!("a list of up to {len} numbers"));
            usual
        }
    }
}

/// Two components, by number.
pub fn plane(
    form: &mut Form,
    settings: [(&str, &str); 2],
    names: &[String],
    usual: [usize; 2],
) -> [usize; 2] {
    if names.len() < 2 {
        return [0, 0];
    }
    let choices: Vec<_> =
        names.iter().enumerate().map(|(index, name)| (index.to_string(), name.clone())).collect();
    [0, 1].map(|axis| {
        let (name, label) = settings[axis];
        let chosen = form.among(name, label, choices.clone(), Some(&usual[axis].to_string()));
        chosen.and_then(|index| index.parse().ok()).unwrap_or(usual[axis])
    })
}

//! Numbers that are kept for each episode beside its return and length.

use serde::{Deserialize, Serialize};

use crate::choice::Choice;
use crate::statistics::{Rate, mean, mean_interval};

crate::choice! {
    /// The measures that Episcope computes. Each name is a key of `metrics`.
    Metric {
        FinalMetres = "final_distance_metres", "Final distance (m)";
        LeastMetres = "min_distance_metres", "Least distance (m)";
        FinalDistance = "final_distance", "Final distance";
        LeastDistance = "min_distance", "Least distance";
        Success = "success_last_step", "Success at the last step";
        SuccessAnyStep = "success_any_step", "Success at any step";
        StepsToSuccess = "steps_to_first_success", "Steps to first success";
        ShareAtGoal = "fraction_of_steps_at_goal", "Share of steps at the goal";

        Fell = "fell", "Fell";
        TimeToFall = "time_to_fall", "Time to fall (s)";
        ForwardSpeed = "forward_speed", "Forward speed (m/s)";
        LinearError = "linear_error", "Velocity error (m/s)";
        AngularError = "angular_error", "Yaw rate error (rad/s)";
        Distance = "distance", "Distance (m)";
        Power = "power", "Power (W)";
        CostOfTransport = "cost_of_transport", "Cost of transport";
        Saturation = "saturation", "Saturation";

        Discounted = "discounted_return", "Discounted return";
        Undiscounted = "undiscounted_return", "Undiscounted return";
        TestDiscounted = "Test/discounted_return", "Discounted return, with the offset";
        TestUndiscounted = "Test/undiscounted_return", "Undiscounted return, with the offset";
        TestSuccess = "Test/success_rate", "Success rate";
        TestDistance = "Test/final_distance", "Distance before the last step";
    }
}

impl Metric {
    /// Whether each episode gives 0 or 1.
    pub fn is_rate(self) -> bool {
        matches!(self, Self::Success | Self::SuccessAnyStep | Self::TestSuccess | Self::Fell)
    }
}

/// One value for each episode; NaN where it has none, such as the time to a success that never came.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measure {
    pub name: String,
    pub values: Vec<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MeasureSummary {
    pub name: String,
    /// Those that have a value.
    pub episodes: usize,
    pub mean: f64,
    /// Wilson's interval for a rate, else Student's. Single precision keeps links short.
    pub ci95: Option<(f32, f32)>,
}

impl Measure {
    pub fn blank(name: &str, episodes: usize) -> Self {
        Self { name: name.into(), values: vec![f64::NAN; episodes] }
    }

    /// Absent if no episode has a value.
    pub fn summary(&self) -> Option<MeasureSummary> {
        let values: Vec<f64> = self.values.iter().copied().filter(|value| value.is_finite()).collect();
        values.first()?;
        let (mean, ci95) = if Metric::parse(&self.name).is_ok_and(Metric::is_rate) {
            let share = Rate::of(values.iter().filter(|&&value| value > 0.0).count(), values.len());
            (share.rate, Some(share.ci95))
        } else {
            (mean(&values), mean_interval(&values))
        };
        let ci95 = ci95.map(|(low, high)| (low as f32, high as f32));
        Some(MeasureSummary { name: self.name.clone(), episodes: values.len(), mean, ci95 })
    }
}

//! Sizes each dispatch by how long the last one took.

/// Far below the shortest watchdog, and short enough for smooth progress.
const TARGET_SECONDS: f64 = 0.05;
const MOST_GROWTH: f64 = 4.0;
const FEWEST_EPISODES: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Pace {
    /// The most that one dispatch plays.
    pub episodes: u32,
    pub steps: u32,
}

impl Pace {
    pub const FIRST: Self = Self { episodes: FEWEST_EPISODES, steps: 1 };

    /// A dispatch grows in episodes, which fill the device, before it grows in steps. `running` episodes were
    /// waiting for the one that took `seconds`.
    pub fn next(self, seconds: f64, running: u32, most: Self) -> Self {
        let growth = (TARGET_SECONDS / seconds.max(1e-4)).min(MOST_GROWTH);
        let scaled = |count: u32| (f64::from(count) * growth).round() as u32;
        let can_widen = growth > 1.0 && self.episodes < running.min(most.episodes);
        // Reading a result back can itself take longer than the target, and fewer episodes would not help.
        let must_narrow = self.steps == 1 && growth < 1.0 / MOST_GROWTH;
        if can_widen || must_narrow {
            Self {
                episodes: scaled(self.episodes.min(running)).clamp(FEWEST_EPISODES, most.episodes),
                ..self
            }
        } else {
            Self { steps: scaled(self.steps).clamp(1, most.steps), ..self }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The longest dispatch and the last, on a device with so many threads, each of which takes so long for a step.
    fn settle(threads: u32, step_seconds: f64, running: u32) -> (f64, Pace) {
        let (mut pace, mut longest) = (Pace::FIRST, 0.0f64);
        for _ in 0..30 {
            let seconds =
                0.002 + f64::from(pace.episodes.min(running).div_ceil(threads) * pace.steps) * step_seconds;
            (longest, pace) =
                (longest.max(seconds), pace.next(seconds, running, Pace { episodes: 1 << 18, steps: 4_096 }));
        }
        (longest, pace)
    }

    #[test]
    fn dispatches_fill_a_device_and_stay_short() {
        let (strong, weak, nearly_done) =
            (settle(1 << 14, 1e-5, 1 << 18), settle(256, 2e-3, 1 << 18), settle(256, 2e-3, 3));
        assert!(strong.1.episodes == 1 << 18 && strong.1.steps > 200, "{strong:?}");
        assert!(weak.1.episodes < 8_000 && weak.1.steps == 1, "{weak:?}");
        assert!([strong, weak, nearly_done].iter().all(|(longest, _)| *longest < 2.0 * TARGET_SECONDS));
    }
}

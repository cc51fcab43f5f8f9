//! Sizes each dispatch by how long the last one took.

/// Far below the shortest watchdog, and short enough for smooth progress.
const TARGET_SECONDS: f64 = 0.05;
/// Where an answer is slow to come, as in Firefox, a dispatch lasts this many times as long as that wait.
const WAITS: f64 = 3.0;
/// A longer wait is taken for a hiccup.
const LONGEST_WAIT_SECONDS: f64 = 0.15;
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
    /// waiting for the one that took `seconds`, of which an empty one would have taken `wait`.
    pub fn next(self, seconds: f64, wait: f64, running: u32, most: Self) -> Self {
        let target = TARGET_SECONDS.max(WAITS * wait.min(LONGEST_WAIT_SECONDS));
        let growth = (target / seconds.max(1e-4)).min(MOST_GROWTH);
        let scaled = |count: u32| (f64::from(count) * growth).round() as u32;
        let can_widen = growth > 1.0 && self.episodes < running.min(most.episodes);
        // One step's own latency can exceed the target a little, and fewer episodes would not help.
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

    const MOST: Pace = Pace { episodes: 1 << 18, steps: 4_096 };

    /// The longest dispatch and the last, on a device with so many threads, each of which takes so long for a step.
    fn settle(threads: u32, step_seconds: f64, running: u32) -> (f64, Pace) {
        let (mut pace, mut longest) = (Pace::FIRST, 0.0f64);
        for _ in 0..30 {
            let seconds =
                0.002 + f64::from(pace.episodes.min(running).div_ceil(threads) * pace.steps) * step_seconds;
            (longest, pace) = (longest.max(seconds), pace.next(seconds, 0.002, running, MOST));
        }
        (longest, pace)
    }

    #[test]
    fn a_browser_that_answers_ten_times_a_second_does_not_hold_the_work_back() {
        const TICK: f64 = 0.1;
        for step_seconds in [1e-5, 1e-3, 2e-2] {
            let (mut pace, mut steps, mut total) = (Pace { episodes: 1_000, steps: 1 }, 0, 0.0);
            while steps < 500 {
                let seconds = (f64::from(pace.steps) * step_seconds / TICK).ceil() * TICK;
                assert!(seconds < 0.5, "{pace:?}");
                (steps, total) = (steps + pace.steps, total + seconds);
                pace = pace.next(seconds, TICK, 1_000, MOST);
            }
            assert!(total < 1.0 + 1.5 * 500.0 * step_seconds, "{total} s at {step_seconds} s a step");
        }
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

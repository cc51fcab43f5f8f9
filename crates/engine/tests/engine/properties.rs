//! Damaged input never panics, and statistics survive being written as JSON.

use episcope_containers::archive::Archive;
use episcope_containers::blob::Blob;
use episcope_core::policy::PolicyOptions;
use episcope_core::request::Job;
use episcope_engine::Simulator;
use episcope_importers::zoo_config::ZooConfig;
use episcope_policy::normalizer::Normalizer;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::support::{file, policy_bytes, try_agent};

pub fn damaged(mut bytes: Vec<u8>, changes: &[(Index, u8)]) -> Vec<u8> {
    for (position, byte) in changes {
        *position.get_mut(&mut bytes) = *byte;
    }
    bytes
}

/// The policy is refused with a reason, or gives finite returns.
fn is_handled(files: &[episcope_containers::blob::InputFile]) -> bool {
    let outcome = try_agent(files, &PolicyOptions::default()).and_then(|agent| {
        let job = Job { first_seed: 0, episodes: 2, horizon: 3, stochastic: true };
        Simulator::new(agent, 2)
            .and_then(|mut simulator| simulator.run(&job, &mut drop))
            .map_err(|error| error.to_string())
    });
    outcome.map_or_else(
        |message| !message.is_empty(),
        |table| table.returns.iter().all(|value| value.is_finite()),
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_onnx_file_is_handled(
        name in select(&["logits_cartpole", "beta_pendulum", "lstm_cartpole", "gru_pendulum"]),
        changes in vec(any::<(Index, u8)>(), 1..4),
    ) {
        let bytes = damaged(policy_bytes(&format!("onnx/{name}.onnx")), &changes);
        prop_assert!(is_handled(&[file("policy.onnx", bytes)]));
    }

    #[test]
    fn a_damaged_pixel_checkpoint_is_handled(changes in vec(any::<(Index, u8)>(), 1..4)) {
        let bytes = std::fs::read(episcope_testing::fixture("car_racing/CarRacing-v0_d=normal.pt")).unwrap();
        // torch may leave checksums out, and then nothing protects the pickle.
        let entries: Vec<_> = (0..bytes.len() - 20).filter(|&at| bytes[at..].starts_with(b"PK\x01\x02")).collect();
        let mut bytes = damaged(bytes, &changes);
        entries.into_iter().for_each(|at| bytes[at + 16..at + 20].fill(0));
        prop_assert!(is_handled(&[file("policy.pt", bytes)]));
    }

    #[test]
    fn any_wrappers_are_handled(words in vec(select(&["FrameSkip", "a.WarpFrame", "skip:", "frame_stack:", "0", "2", "99999999999", "-", "\n", "é"]), 0..6)) {
        let config = format!("env_wrapper: {}", words.join(" "));
        prop_assert!(is_handled(&[file("ppo.zip", policy_bytes("sb3/ppo_CartPole-v1.zip")), file("config.yml", config)]));
    }

    /// The members are damaged after unpacking, where no checksum protects them.
    #[test]
    fn damaged_members_of_a_zip_are_handled(
        name in select(&["ppo_CartPole-v1", "sac_sde_Pendulum-v1", "qrdqn_CartPole-v1"]),
        victim in select(&["data", "policy.pth"]),
        changes in vec(any::<(Index, u8)>(), 1..4),
    ) {
        let archive = Archive::open(&Blob::from_bytes(policy_bytes(&format!("sb3/{name}.zip")))).unwrap();
        let member = |name: &str| file(name, damaged(archive.verified_bytes(name).unwrap(), if name == victim { &changes } else { &[] }));
        prop_assert!(is_handled(&[member("policy.pth"), member("data")]));
    }

    #[test]
    fn damaged_statistics_are_refused_or_usable(changes in vec(any::<(Index, u8)>(), 1..4)) {
        let bytes = damaged(policy_bytes("sb3/ppo_normalized_Pendulum-v1_vecnormalize.pkl"), &changes);
        if let Ok((Some(normalizer), _)) = Normalizer::read(&Blob::from_bytes(bytes)) {
            prop_assert!(normalizer.deviation.iter().all(|deviation| *deviation > 0.0));
        }
    }

    #[test]
    fn json_statistics_are_read_exactly(columns in vec((-1e6..1e6f64, 1e-6..1e6f64), 1..8)) {
        let (mean, deviation): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let text = serde_json::json!({ "Mean": mean, "std": deviation, "clip_obs": 5 }).to_string();
        prop_assert_eq!(Normalizer::read(&Blob::from_bytes(text.into())).unwrap().0, Some(Normalizer { mean, deviation, clip: 5.0, entries: Vec::new() }));
    }

    #[test]
    fn other_entries_of_a_config_change_nothing(noise in vec("[a-z_]{0,8}: ('[ -&(-~]{0,20}'|[a-z0-9.]{0,9})", 0..6), normalize: bool) {
        let noise: String = noise.iter().enumerate().map(|(index, entry)| format!("x{index}{entry}\n")).collect();
        let config = ZooConfig::read([("config.yml", format!("{noise}normalize: {normalize}\n").as_bytes())]);
        prop_assert_eq!(config, ZooConfig { normalizes_observations: Some(normalize), ..ZooConfig::default() });
    }
}

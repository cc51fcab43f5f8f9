//! An exported rollout reads back with the same episodes, values and pictures.

use episcope_core::episode::Channel;
use episcope_records::export::rollout_npz;
use episcope_records::{InputFile, Rollout};
use episcope_testing::reference;

use crate::support::{file, files_under, fixtures, only_rollout};

fn bits(channels: &[Channel], steps: usize) -> Vec<Vec<u64>> {
    channels
        .iter()
        .map(|channel| channel.values.iter().take(steps).map(|value| value.to_bits()).collect())
        .collect()
}

fn check(original: &Rollout) {
    let name = &original.info().path;
    let (bytes, mapping) = rollout_npz(original, None).expect(name);
    let mut copy = only_rollout(&[file("copy.npz", bytes)]);
    let episodes = |rollout: &Rollout| format!("{:?}", rollout.episodes());
    assert_eq!(episodes(&copy), episodes(original), "{name}, as inferred");
    copy.remap(mapping).expect(name);
    assert_eq!(episodes(&copy), episodes(original), "{name}");
    assert_eq!(copy.info().frames.len(), original.info().frames.len(), "{name}");
    for episode in 0..original.info().episodes {
        let [ours, theirs] = [&copy, original].map(|rollout| rollout.trace(episode).expect(name));
        let steps = theirs.steps();
        assert_eq!(bits(&ours.actions, steps), bits(&theirs.actions, steps), "{name}");
        assert_eq!(bits(&ours.states, steps), bits(&theirs.states, steps), "{name}");
        for source in 0..original.info().frames.len() {
            let [ours, theirs] =
                [&copy, original].map(|rollout| rollout.frame(source, episode, steps - 1).expect(name));
            assert_eq!((ours.size, ours.pixels), (theirs.size, theirs.pixels), "{name}");
        }
    }
}

fn check_all(files: &[InputFile]) {
    let rollouts = episcope_records::open(files).rollouts;
    assert!(!rollouts.is_empty());
    rollouts.iter().for_each(check);
}

#[test]
fn every_layout_reads_back_equal() {
    check_all(&fixtures("rollouts"));
}

#[test]
fn conformance_of_exported_rollouts() {
    let Some(root) = reference("") else { return };
    check_all(&files_under(&root, "files/rollouts"));
    check_all(&files_under(&root, "car-racing/rollout_normal_10.pt"));
}

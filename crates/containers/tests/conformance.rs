//! Reads the containers of the reference policies.

use std::path::Path;

use episcope_containers::archive::Archive;
use episcope_containers::blob::Blob;
use episcope_containers::sniff::{Kind, sniff};
use episcope_containers::{json, pickle, torch};
use episcope_testing::reference;

/// Every file of one kind under a folder.
fn files_of_kind(folder: &Path, kind: Kind) -> std::io::Result<Vec<Blob>> {
    let mut found = Vec::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        if path.is_dir() {
            found.extend(files_of_kind(&path, kind)?);
        } else if sniff(&Blob::from_path(&path)?)? == kind {
            found.push(Blob::from_path(&path)?);
        }
    }
    Ok(found)
}

fn from_base64(text: &str) -> Blob {
    const ALPHABET: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let digits: Vec<usize> = text.chars().filter_map(|letter| ALPHABET.find(letter)).collect();
    let groups = digits.chunks(4).flat_map(|group| {
        let word = group.iter().fold(0, |word, &digit| word << 6 | digit as u32) << (6 * (4 - group.len()));
        word.to_be_bytes()[1..group.len()].to_vec()
    });
    Blob::from_bytes(groups.collect())
}

#[test]
fn every_vec_normalize_gives_its_statistics() {
    let Some(zoo) = reference("zoo") else { return };
    let files = files_of_kind(&zoo, Kind::VecNormalize).unwrap();
    assert!(files.len() >= 8);
    for file in files {
        let saved = pickle::load(&file).unwrap();
        assert!(saved.class_name().unwrap().ends_with(".VecNormalize"));
        assert!(saved.get("norm_obs").unwrap().as_bool().is_some());
        assert_eq!(saved.get("epsilon").unwrap().as_f64(), Some(1e-8));
        let variance = saved.get("obs_rms").unwrap().get("var").unwrap().as_array().unwrap();
        assert!(variance.to_f64().unwrap().iter().all(|&value| value > 0.0 && value < 1e3));
    }
}

#[test]
fn every_policy_gives_its_weights_and_pickled_settings() {
    let Some(zoo) = reference("zoo") else { return };
    let files = files_of_kind(&zoo, Kind::Sb3Zip).unwrap();
    assert!(files.len() >= 17);
    for file in files {
        let archive = Archive::open(&file).unwrap();
        let weights = torch::load(&archive.member("policy.pth").unwrap()).unwrap();
        assert!(!weights.entries().is_empty());
        for (name, tensor) in weights.entries() {
            assert!(
                tensor.as_array().unwrap().to_f32().unwrap().iter().all(|value| value.abs() < 1e4),
                "{name}"
            );
        }
        let data = json::parse(&String::from_utf8(archive.verified_bytes("data").unwrap()).unwrap()).unwrap();
        for (name, setting) in data.as_object().unwrap() {
            if let Some(text) = setting[":serialized:"].as_str() {
                let value =
                    pickle::load(&from_base64(text)).unwrap_or_else(|error| panic!("{name}: {error}"));
                if name.ends_with("_space") && value.class_name().unwrap().ends_with("Box") {
                    assert!(value.get("low").unwrap().as_array().is_some());
                }
            }
        }
        let cut = Archive::open(&file.slice(0, file.len() * 9 / 10).unwrap()).err().unwrap();
        assert!(cut.to_string().contains("cut short"), "{cut}");
    }
}

//! Observation and action spaces.
//!
//! A value of any space travels as one flat row of `f32`: a discrete value as its index, boxes and images
//! in C order, a dictionary as its entries one after another.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::{brief, counted};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Space {
    Discrete {
        n: usize,
    },
    Box {
        shape: Vec<usize>,
        low: Vec<f32>,
        high: Vec<f32>,
    },
    /// Pixels from 0 to 255.
    Image {
        height: usize,
        width: usize,
        channels: usize,
        channels_first: bool,
    },
    Dict(Vec<(String, Space)>),
    /// The number of options in each of several choices.
    MultiDiscrete(Vec<usize>),
}

impl Space {
    pub fn vector(low: &[f32], high: &[f32]) -> Self {
        Self::Box { shape: vec![low.len()], low: low.to_vec(), high: high.to_vec() }
    }

    /// A vector whose components lie within ± their limit.
    pub fn symmetric(limits: &[f32]) -> Self {
        Self::vector(&limits.iter().map(|limit| -limit).collect::<Vec<_>>(), limits)
    }

    /// The length of the row that holds one value.
    pub fn flat_len(&self) -> usize {
        match self {
            Self::Discrete { .. } => 1,
            Self::MultiDiscrete(counts) => counts.len(),
            Self::Box { low, .. } => low.len(),
            Self::Image { height, width, channels, .. } => height * width * channels,
            Self::Dict(entries) => entries.iter().map(|(_, space)| space.flat_len()).sum(),
        }
    }

    /// Where an entry of a dictionary lies in the row.
    pub fn entry(&self, key: &str) -> Option<std::ops::Range<usize>> {
        let Self::Dict(entries) = self else { return None };
        let position = entries.iter().position(|(other, _)| other == key)?;
        let start: usize = entries[..position].iter().map(|(_, space)| space.flat_len()).sum();
        Some(start..start + entries[position].1.flat_len())
    }

    /// The options of each choice, if it is discrete or multi-discrete.
    pub fn options(&self) -> &[usize] {
        match self {
            Self::Discrete { n } => std::slice::from_ref(n),
            Self::MultiDiscrete(counts) => counts,
            _ => &[],
        }
    }

    /// The lowest and highest value of each element of the row.
    pub fn bounds(&self) -> Vec<(f32, f32)> {
        match self {
            Self::Discrete { n } => vec![(0.0, n.saturating_sub(1) as f32)],
            Self::MultiDiscrete(counts) => counts.iter().map(|n| (0.0, n.saturating_sub(1) as f32)).collect(),
            Self::Box { low, high, .. } => low.iter().copied().zip(high.iter().copied()).collect(),
            Self::Image { .. } => vec![(0.0, 255.0); self.flat_len()],
            Self::Dict(entries) => entries.iter().flat_map(|(_, space)| space.bounds()).collect(),
        }
    }

    /// Whether values of one space can be read as values of the other, bounds aside.
    pub fn has_layout_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Box { .. }, Self::Box { .. }) => self.flat_len() == other.flat_len(),
            (Self::Dict(ours), Self::Dict(theirs)) => {
                ours.len() == theirs.len()
                    && ours.iter().zip(theirs).all(|(a, b)| a.0 == b.0 && a.1.has_layout_of(&b.1))
            }
            _ => self == other,
        }
    }

    /// Whether the bounds agree. Gym wrote "unbounded" as the largest float, Gymnasium as infinity.
    pub fn has_bounds_of(&self, other: &Self) -> bool {
        let agree = |a: f32, b: f32| {
            let (a, b) = (a.clamp(-1e30, 1e30), b.clamp(-1e30, 1e30));
            (a - b).abs() <= 1e-4 * a.abs().max(b.abs())
        };
        self.has_layout_of(other)
            && self.bounds().iter().zip(other.bounds()).all(|(a, b)| agree(a.0, b.0) && agree(a.1, b.1))
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Discrete { n } => write!(f, "one of {}", counted(*n, "choice")),
            Self::MultiDiscrete(counts) => {
                write!(
                    f,
                    "{} among {} options in all",
                    counted(counts.len(), "choice"),
                    counts.iter().sum::<usize>()
                )
            }
            Self::Box { low, high, .. } => {
                write!(f, "{}", counted(low.len(), "number"))?;
                match (low.as_slice(), high.as_slice()) {
                    ([low], [high]) => {
                        write!(f, " from {} to {}", brief((*low).into()), brief((*high).into()))
                    }
                    _ => Ok(()),
                }
            }
            Self::Image { height, width, channels, .. } => {
                write!(f, "a {height} × {width} image with {}", counted(*channels, "channel"))
            }
            Self::Dict(entries) => {
                let parts: Vec<_> = entries.iter().map(|(key, space)| format!("{key}: {space}")).collect();
                write!(f, "a dictionary ({})", parts.join("; "))
            }
        }
    }
}

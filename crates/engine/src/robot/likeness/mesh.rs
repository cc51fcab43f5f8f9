//! A model's meshes and height fields, thinned until any browser draws them smoothly.

use std::collections::HashMap;

use episcope_envs::mujoco::Physics;
use serde_json::{Value, json};

use super::{Table, counts};

/// Cells along a mesh, in the first and finest attempt to thin it.
const MOST_CELLS: f32 = 256.0;
/// In metres. A smaller part is thinned as if it were this large, since it is seen from as far away as the rest.
const SMALLEST_EXTENT: f32 = 0.25;
/// The steps in which coordinates are written, along a mesh.
const LEVELS: f32 = 4000.0;

pub struct Mesh {
    vertices: Vec<[f32; 3]>,
    faces: Vec<[u32; 3]>,
}

/// Each source tells whether it is a height field, and its number among its kind.
pub fn read(physics: &dyn Physics, sources: &[(bool, usize)]) -> Vec<Mesh> {
    let (vertices, faces) = (physics.bytes("mesh_vert"), physics.bytes("mesh_face"));
    let [first_vertices, vertex_counts, first_faces, face_counts] =
        ["mesh_vertadr", "mesh_vertnum", "mesh_faceadr", "mesh_facenum"].map(|name| counts(physics, name));
    let triples = |bytes: &[u8], first: usize, count: usize| -> Vec<[u32; 3]> {
        let words = bytes[12 * first..][..12 * count].as_chunks::<4>().0;
        words.as_chunks::<3>().0.iter().map(|triple| triple.map(u32::from_le_bytes)).collect()
    };
    let mesh = |&(is_height_field, id): &(bool, usize)| {
        if is_height_field {
            return height_field(physics, id);
        }
        let vertices = triples(&vertices, first_vertices[id], vertex_counts[id]);
        Mesh {
            vertices: vertices.into_iter().map(|vertex| vertex.map(f32::from_bits)).collect(),
            faces: triples(&faces, first_faces[id], face_counts[id]),
        }
    };
    sources.iter().map(mesh).collect()
}

fn height_field(physics: &dyn Physics, id: usize) -> Mesh {
    let [first, rows, columns] =
        ["hfield_adr", "hfield_nrow", "hfield_ncol"].map(|name| counts(physics, name)[id]);
    let (sizes, heights) = (Table::of(physics, "hfield_size", 4), physics.numbers("hfield_data"));
    let across = |index: usize, count: usize| 2.0 * index as f64 / (count.max(2) - 1) as f64 - 1.0;
    let vertex = |index: usize| {
        let shares =
            [across(index % columns, columns), across(index / columns, rows), heights[first + index]];
        std::array::from_fn(|axis| (shares[axis] * sizes.row(id)[axis]) as f32)
    };
    let square = |index: usize| {
        let [corner, above] = [index, index + columns].map(|vertex| vertex as u32);
        [[corner, corner + 1, above + 1], [corner, above + 1, above]]
    };
    let corners = (0..rows.saturating_sub(1) * columns).filter(|index| index % columns + 1 < columns);
    Mesh { vertices: (0..rows * columns).map(vertex).collect(), faces: corners.flat_map(square).collect() }
}

pub fn thin(meshes: &mut [Mesh], most_faces: usize) {
    let mut cells = MOST_CELLS;
    while cells >= 1.0 && meshes.iter().map(|mesh| mesh.faces.len()).sum::<usize>() > most_faces {
        meshes.iter_mut().for_each(|mesh| *mesh = mesh.clustered(mesh.extent().max(SMALLEST_EXTENT) / cells));
        cells *= 0.75;
    }
}

impl Mesh {
    /// MuJoCo centres a mesh.
    fn extent(&self) -> f32 {
        2.0 * self.vertices.as_flattened().iter().fold(f32::EPSILON, |most, value| most.max(value.abs()))
    }

    /// The vertices in each cell of a grid become their mean, and faces that collapse are left out.
    fn clustered(&self, cell: f32) -> Self {
        let (mut clusters, mut sums) = (HashMap::new(), Vec::<([f32; 3], f32)>::new());
        let cluster = |vertex: &[f32; 3]| {
            let index =
                *clusters.entry(vertex.map(|value| (value / cell).floor() as i32)).or_insert_with(|| {
                    sums.push(Default::default());
                    sums.len() - 1
                });
            let (sum, count) = sums[index];
            sums[index] = (std::array::from_fn(|axis| sum[axis] + vertex[axis]), count + 1.0);
            index as u32
        };
        let moved: Vec<_> = self.vertices.iter().map(cluster).collect();
        let faces = self.faces.iter().map(|face| face.map(|vertex| moved[vertex as usize]));
        Self {
            vertices: sums.into_iter().map(|(sum, count)| sum.map(|value| value / count)).collect(),
            faces: faces.filter(|[a, b, c]| a != b && b != c && c != a).collect(),
        }
    }

    pub fn json(&self) -> Value {
        let unit = self.extent() / LEVELS;
        let vertices: Value =
            self.vertices.as_flattened().iter().map(|value| (value / unit).round() as i32).collect();
        json!({ "unit": unit, "vertices": vertices, "faces": self.faces.as_flattened() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fine_ball_is_thinned_to_a_ball() {
        let side = 300u32;
        let vertex = |index: u32| {
            let [around, down] = [index % side, index / side].map(|step| step as f32 / (side - 1) as f32);
            let (around, down) = (around * std::f32::consts::TAU, down * std::f32::consts::PI);
            [around.cos() * down.sin(), around.sin() * down.sin(), down.cos()]
        };
        let square = |at: u32| [[at, at + side, at + 1], [at + 1, at + side, at + side + 1]];
        let faces = (0..side * (side - 1)).filter(|at| at % side + 1 < side).flat_map(square).collect();
        let mut meshes = [Mesh { vertices: (0..side * side).map(vertex).collect(), faces }];
        thin(&mut meshes, 30_000);
        let [Mesh { vertices, faces }] = &meshes;
        assert!((10_000..=30_000).contains(&faces.len()));
        let sixfold_volume = |face: &[u32; 3]| {
            let [a, b, c] = face.map(|vertex| vertices[vertex as usize].map(f64::from));
            (0..3)
                .map(|i| a[i] * (b[(i + 1) % 3] * c[(i + 2) % 3] - b[(i + 2) % 3] * c[(i + 1) % 3]))
                .sum::<f64>()
        };
        let volume = faces.iter().map(sixfold_volume).sum::<f64>() / 6.0;
        assert!((volume / (4.0 / 3.0 * std::f64::consts::PI) - 1.0).abs() < 0.005, "{volume}");
    }
}

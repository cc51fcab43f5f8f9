//! What a compiled model looks like, as the JSON that `public/robots/own-world.js` draws.

mod mesh;

use episcope_core::robot::Detail;
use episcope_envs::mujoco::Physics;
use episcope_envs::robot::Robot;
use serde_json::{Value, json};

use self::mesh::Mesh;

/// As `mjtGeom` numbers them. A height field and a signed distance field are drawn as meshes.
const SHAPES: [&str; 9] =
    ["plane", "mesh", "sphere", "capsule", "ellipsoid", "cylinder", "box", "mesh", "mesh"];
const HEIGHT_FIELD: usize = 1;
const JOINTS: [&str; 4] = ["free", "ball", "slide", "hinge"];
/// MuJoCo's viewer shows the groups below this.
const FIRST_HIDDEN_GROUP: f64 = 3.0;
const UNSET_COLOUR: [f64; 4] = [0.5, 0.5, 0.5, 1.0];
/// The place of the colour among a material's textures.
const COLOUR_TEXTURE: usize = 1;
const TEXTURE_SAMPLES: usize = 4096;
/// Of all meshes together.
const FINE_FACES: usize = 50_000;
const ROUGH_FACES: usize = 5_000;

/// One of the model's arrays, with a row for each of its parts.
struct Table {
    values: Vec<f64>,
    width: usize,
}

impl Table {
    fn of(physics: &dyn Physics, name: &str, width: usize) -> Self {
        Self { values: physics.numbers(name), width }
    }

    fn row(&self, index: usize) -> &[f64] {
        &self.values[index * self.width..][..self.width]
    }

    /// To a micrometre, which keeps the text short.
    fn json(&self, index: usize) -> Value {
        rounded(self.row(index))
    }
}

fn rounded(values: &[f64]) -> Value {
    values.iter().map(|value| (value * 1e6).round() / 1e6).collect()
}

/// Absent where the model has −1.
fn indices(physics: &dyn Physics, name: &str) -> Vec<Option<usize>> {
    physics.numbers(name).into_iter().map(|index| (index >= 0.0).then_some(index as usize)).collect()
}

fn counts(physics: &dyn Physics, name: &str) -> Vec<usize> {
    physics.numbers(name).into_iter().map(|count| count as usize).collect()
}

pub(super) fn of(robot: &Robot, detail: Detail) -> String {
    let (physics, model, base) = (&*robot.machine.physics, &robot.machine.model, robot.base.body);
    let start = model.keyframes.first().map_or(&model.rest, |key| &key.positions);
    let (geoms, mut meshes) = geoms(physics, base, &robot.machine.hidden_geoms);
    let joints = joints(physics);
    mesh::thin(&mut meshes, if detail == Detail::Fine { FINE_FACES } else { ROUGH_FACES });
    let (positions, rotations) = (Table::of(physics, "body_pos", 3), Table::of(physics, "body_quat", 4));
    let body = |(body, parent): (usize, usize)| {
        let own = |parts: &[(usize, Value)]| -> Value {
            parts.iter().filter(|(owner, _)| *owner == body).map(|(_, part)| part.clone()).collect()
        };
        json!({
            "parent": parent,
            "position": positions.json(body),
            "rotation": rotations.json(body),
            "joints": own(&joints),
            "geoms": own(&geoms),
        })
    };
    let bodies: Value = counts(physics, "body_parentid").into_iter().enumerate().map(body).collect();
    let meshes: Vec<_> = meshes.iter().map(|mesh| mesh.json().to_string()).collect();
    format!(
        r#"{{"base":{base},"start":{},"bodies":{bodies},"meshes":[{}]}}"#,
        rounded(start),
        meshes.join(",")
    )
}

/// Each with its body.
fn joints(physics: &dyn Physics) -> Vec<(usize, Value)> {
    let (anchors, axes) = (Table::of(physics, "jnt_pos", 3), Table::of(physics, "jnt_axis", 3));
    let (kinds, addresses) = (counts(physics, "jnt_type"), counts(physics, "jnt_qposadr"));
    let rest = physics.numbers("qpos0");
    let joint = |(joint, body): (usize, usize)| {
        let described = json!({
            "type": JOINTS[kinds[joint]],
            "address": addresses[joint],
            "rest": rest[addresses[joint]],
            "anchor": anchors.json(joint),
            "axis": axes.json(joint),
        });
        (body, described)
    };
    counts(physics, "jnt_bodyid").into_iter().enumerate().map(joint).collect()
}

/// The geoms that are drawn, each with its body, and the meshes that they name. Those `absent` lack their mesh.
fn geoms(physics: &dyn Physics, base: usize, absent: &[usize]) -> (Vec<(usize, Value)>, Vec<Mesh>) {
    let (bodies, kinds) = (counts(physics, "geom_bodyid"), counts(physics, "geom_type"));
    let (roots, groups) = (counts(physics, "body_rootid"), physics.numbers("geom_group"));
    let (paints, data) = (paints(physics), indices(physics, "geom_dataid"));
    let [sizes, positions] = ["geom_size", "geom_pos"].map(|name| Table::of(physics, name, 3));
    let rotations = Table::of(physics, "geom_quat", 4);

    let present = || (0..bodies.len()).filter(|geom| !absent.contains(geom) && kinds[*geom] < SHAPES.len());
    let is_robot = |geom: usize| roots[bodies[geom]] == roots[base];
    let is_visible = |geom: usize| groups[geom] < FIRST_HIDDEN_GROUP && paints[geom].colour[3] > 0.0;
    let bodies_with = |holds: &dyn Fn(usize) -> bool| {
        let mut own: Vec<_> =
            present().filter(|&geom| is_robot(geom) && holds(geom)).map(|geom| bodies[geom]).collect();
        own.dedup();
        own.len()
    };
    // Exports often lack their visual meshes, and then only the shapes that collide show the robot.
    let shows_hidden = 2 * bodies_with(&is_visible) <= bodies_with(&|_| true);

    let (mut drawn, mut sources) = (Vec::<(usize, Value)>::new(), Vec::new());
    let is_drawn = |&geom: &usize| is_visible(geom) || kinds[geom] == 0 || (shows_hidden && is_robot(geom));
    for geom in present().filter(is_drawn) {
        let source =
            data[geom].filter(|_| SHAPES[kinds[geom]] == "mesh").map(|id| (kinds[geom] == HEIGHT_FIELD, id));
        let mesh = source.map(|source| {
            sources.iter().position(|other| *other == source).unwrap_or_else(|| {
                sources.push(source);
                sources.len() - 1
            })
        });
        let Paint { colour, gloss } = paints[geom];
        let has_colour = !is_robot(geom) || (is_visible(geom) && colour != UNSET_COLOUR);
        let described = json!({
            "type": SHAPES[kinds[geom]],
            "size": sizes.json(geom),
            "position": positions.json(geom),
            "rotation": rotations.json(geom),
            "mesh": mesh,
            "colour": has_colour.then(|| rounded(&colour)),
            "gloss": (gloss * 100.0).round() / 100.0,
        });
        // Models converted from URDF have each mesh twice: once to be seen, and once to collide.
        let mut siblings = drawn.iter().rev().take_while(|(body, _)| *body == bodies[geom]);
        let keys = ["type", "size", "position", "rotation", "mesh"];
        if !siblings.any(|(_, other)| keys.iter().all(|key| other[key] == described[key])) {
            drawn.push((bodies[geom], described));
        }
    }
    (drawn, mesh::read(physics, &sources))
}

#[derive(Clone, Copy)]
struct Paint {
    colour: [f64; 4],
    gloss: f64,
}

/// Of each geom. A material's colour shows unless the geom has changed its own, and a texture as its mean.
fn paints(physics: &dyn Physics) -> Vec<Paint> {
    let (own, colours) = (Table::of(physics, "geom_rgba", 4), Table::of(physics, "mat_rgba", 4));
    let (glosses, textures) = (physics.numbers("mat_specular"), indices(physics, "mat_texid"));
    let tints = texture_means(physics);
    let paint = |(geom, material): (usize, Option<usize>)| {
        let own: [f64; 4] = std::array::from_fn(|part| own.row(geom)[part]);
        let Some(material) = material else { return Paint { colour: own, gloss: 0.5 } };
        let texture = textures[material * textures.len() / glosses.len() + COLOUR_TEXTURE];
        let tint = texture.map_or([1.0; 4], |texture| tints[texture]);
        let colour = if own == UNSET_COLOUR { colours.row(material) } else { &own[..] };
        Paint { colour: std::array::from_fn(|part| colour[part] * tint[part]), gloss: glosses[material] }
    };
    indices(physics, "geom_matid").into_iter().enumerate().map(paint).collect()
}

fn texture_means(physics: &dyn Physics) -> Vec<[f64; 4]> {
    let [starts, widths, heights, channels] =
        ["tex_adr", "tex_width", "tex_height", "tex_nchannel"].map(|name| counts(physics, name));
    let levels = physics.bytes("tex_data");
    let mean = |texture: usize| {
        let (pixels, channels) = (widths[texture] * heights[texture], channels[texture].max(1));
        // An odd stride does not keep to one column.
        let samples = levels[starts[texture]..]
            .chunks_exact(channels)
            .take(pixels)
            .step_by((pixels / TEXTURE_SAMPLES) | 1);
        let level = |part: usize| {
            let sum: f64 = samples.clone().map(|pixel| f64::from(pixel[part.min(channels - 1)])).sum();
            sum / 255.0 / samples.len().max(1) as f64
        };
        [level(0), level(1), level(2), 1.0]
    };
    (0..starts.len()).map(mean).collect()
}

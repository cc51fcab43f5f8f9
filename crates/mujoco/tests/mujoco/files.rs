//! Which files a model gets, and what is said of those that it lacks.

use episcope_core::problem::ProblemKind;
use episcope_envs::mujoco::{Compiled, main_models};

use crate::{compile, refusal};

/// With MuJoCo's usual density it weighs `kilograms`.
fn tetrahedron(kilograms: f64) -> String {
    format!("v 0 0 0\nv {} 0 0\nv 0 0.1 0\nv 0 0 0.1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n", 0.6 * kilograms)
}

fn model(head: &str, body: &str) -> String {
    format!("<mujoco>{head}<worldbody><body><freejoint/>{body}</body></worldbody></mujoco>")
}

fn of_mesh(compiler: &str, path: &str) -> String {
    model(
        &format!(r#"<compiler {compiler}/><asset><mesh file="{path}"/></asset>"#),
        r#"<geom type="mesh" mesh="foot"/>"#,
    )
}

fn kilograms(compiled: &Compiled) -> f64 {
    compiled.physics.numbers("body_mass")[1].round()
}

#[test]
fn a_mesh_is_found_where_the_model_says_or_else_by_its_name() {
    let (right, wrong) = (tetrahedron(2.0), tetrahedron(3.0));
    for (compiler, named, path, is_moved) in [
        (r#"meshdir="meshes""#, "foot.obj", "robot/meshes/foot.obj", false),
        (r#"assetdir="../all""#, "foot.obj", "all/foot.obj", false),
        (r#"meshdir="meshes" strippath="true""#, "old/foot.obj", "robot/meshes/foot.obj", false),
        ("", r"Meshes\foot.OBJ", "robot/meshes/foot.obj", false),
        ("", "../../menagerie/assets/foot.obj", "robot/assets/foot.obj", true),
        (r#"meshdir="/home/someone/meshes""#, "foot.obj", "robot/meshes/foot.obj", true),
        ("", "package://robot/meshes/foot.obj", "robot/meshes/foot.obj", true),
    ] {
        let xml = of_mesh(compiler, named);
        let compiled =
            compile(&[("robot/a.xml", &xml), ("robot/old/foot.obj", &wrong), (path, &right)]).unwrap();
        assert_eq!((kilograms(&compiled), !compiled.moved.is_empty()), (2.0, is_moved), "{named}");
        assert_eq!(compiled.used, ["robot/a.xml", path]);
    }
}

#[test]
fn another_mesh_of_the_same_name_is_not_taken() {
    let (light, heavy, xml) = (tetrahedron(2.0), tetrahedron(3.0), of_mesh("", "foot.obj"));
    for (mesh, expected) in [(&light, 2.0), (&heavy, 3.0)] {
        assert_eq!(kilograms(&compile(&[("a.xml", &xml), ("foot.obj", mesh)]).unwrap()), expected);
    }
    assert!(refusal(&[("one/a.xml", &xml), ("two/foot.obj", &light)]).cause.contains("foot.obj is missing"));
    let tie = refusal(&[("a.xml", &xml), ("x/foot.obj", &light), ("y/foot.obj", &heavy)]);
    assert!(tie.cause.contains("either x/foot.obj or y/foot.obj"), "{tie}");
    let both = of_mesh("", r#"collision/foot.obj"/><mesh name="look" file="visual/foot.obj"#);
    assert!(
        refusal(&[("a.xml", &both), ("visual/foot.obj", &light)])
            .cause
            .contains("collision/foot.obj is missing")
    );
}

#[test]
fn nothing_is_read_from_the_disk() {
    let folder = tempfile::tempdir().unwrap();
    let on_disk = |name: &str, text: &str| {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name).display().to_string()
    };
    let (mesh, part) =
        (on_disk("foot.obj", &tetrahedron(2.0)), on_disk("part.xml", "<mujoco><option/></mujoco>"));
    let ball = r#"<geom size="1"/>"#;
    for (xml, name) in [
        (of_mesh("", &mesh), "foot.obj"),
        (of_mesh(&format!(r#"meshdir="{}""#, folder.path().display()), "foot.obj"), "foot.obj"),
        (model(&format!(r#"<include file="{part}"/>"#), ball), "part.xml"),
        (model(&format!(r#"<asset><model name="m" file="{part}"/></asset>"#), ball), "part.xml"),
        (model(&format!(r#"<asset><hfield size="1 1 1 1" file="{mesh}"/></asset>"#), ball), "foot.obj"),
        (model("", &format!(r#"{ball}<flexcomp name="f" type="mesh" file="{mesh}"/>"#)), "foot.obj"),
    ] {
        assert_eq!(refusal(&[("a.xml", &xml)]).kind, ProblemKind::Lacks(name.into()), "{xml}");
    }
    assert!(refusal(&[("a.urdf", "<robot/>")]).cause.contains("is not MJCF"));
}

#[test]
fn a_missing_mesh_is_dropped_only_if_the_physics_is_the_same() {
    let head = r#"<default><default class="look"><geom type="mesh" contype="0" conaffinity="0"/></default></default>
        <asset><mesh file="m/shell.stl" scale="0.001 0.001 0.001"/><mesh file="unused.stl"/>
        <texture type="2d" file="skin.png"/><material name="skin" texture="skin"/></asset>"#;
    let with = |more: &str, geom: &str| {
        model(
            &format!("{head}{more}"),
            &format!(r#"<geom name="ball" size="0.1" mass="4"/><geom name="shell" mesh="shell" {geom}/>"#),
        )
    };
    let bare = compile(&[("a.xml", &with("", r#"class="look" density="0" material="skin""#))]).unwrap();
    assert_eq!(bare.dropped, ["m/shell.stl", "skin.png", "unused.stl"]);
    assert_eq!((kilograms(&bare), bare.hidden_geoms), (4.0, vec![1]));
    let pair = r#"<worldbody><geom name="floor" type="plane" size="1 1 1"/></worldbody>
        <contact><pair geom1="floor" geom2="shell"/></contact>"#;
    for (more, geom, reason) in [
        ("", r#"class="look""#, "it for mass"),
        ("", r#"class="look" mass="1""#, "it for mass"),
        ("", r#"type="mesh" density="0""#, "it for collisions"),
        (pair, r#"class="look" density="0""#, "it for collisions"),
        ("", r#"type="box" density="0""#, "for collisions"),
    ] {
        let cause = refusal(&[("a.xml", &with(more, geom))]).cause;
        assert!(cause.contains("m/shell.stl") && cause.contains(reason), "{geom}: {cause}");
    }
}

#[test]
fn includes_and_attached_models_bring_their_own_meshes() {
    let scene = r#"<mujoco><include file="parts/all.xml"/></mujoco>"#;
    let all = r#"<mujoco><asset><model name="leg" file="leg/leg.xml"/></asset>
        <worldbody><attach model="leg" body="leg" prefix="left/"/></worldbody></mujoco>"#;
    let leg = of_mesh(r#"meshdir="m""#, "foot.obj").replace("<body>", r#"<body name="leg">"#);
    let mesh = tetrahedron(2.0);
    let files = [
        ("scene.xml", scene),
        ("parts/all.xml", all),
        ("parts/leg/leg.xml", &leg),
        ("parts/leg/m/foot.obj", &mesh),
    ];
    let compiled = compile(&files).unwrap();
    assert_eq!((kilograms(&compiled), compiled.used.len(), compiled.moved.len()), (2.0, 4, 0));
    assert_eq!(main_models(&files.map(|(path, text)| (path, text.as_bytes()))), ["scene.xml"]);
    assert!(refusal(&files[..3]).cause.starts_with("the mesh foot.obj is missing"));
}

#[test]
fn an_error_names_the_file_and_line() {
    let scene = r#"<mujoco><include file="part.xml"/></mujoco>"#;
    for (fault, cause) in [
        (r#"<worldbody><geom colour="red"/></worldbody>"#, "unrecognized attribute: 'colour'"),
        (r#"<worldbody><geom type="mesh" mesh="none"/></worldbody>"#, "mesh 'none' not found"),
        (r#"<asset><mesh file="bad.stl"/></asset>"#, "'bad.stl'"),
        (r#"<asset><mesh file="bad.dae"/></asset>"#, "convert bad.dae"),
        ("<worldbody></body>", "worldbody"),
    ] {
        let part =
            format!("\u{feff}<?xml version=\"1.0\"?>\r\n<mujoco><!-- one -- two -->\r\n{fault}\r\n</mujoco>");
        let message =
            refusal(&[("scene.xml", scene), ("part.xml", &part), ("bad.stl", "text"), ("bad.dae", "")]).cause;
        assert!(message.starts_with("part.xml, line 3: ") && message.contains(cause), "{message}");
    }
    assert!(refusal(&[("part.xml", scene)]).cause.contains("included twice"));
    let endless = r#"<mujoco><asset><model file="a.xml"/></asset></mujoco>"#;
    assert!(refusal(&[("a.xml", endless)]).cause.contains("holds itself"));
}

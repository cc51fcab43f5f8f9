//! What the software adapters accept, but Safari or Direct3D's FXC would not.

use episcope_policy::network::{Builder, Linear, Network, Reduce, Unary};
use wgpu::naga::{self, Expression, Statement, TypeInner};

use super::{fits, generate};

const THREAD_BYTES: u32 = 8_192;

fn stack(inputs: usize, widths: &[usize]) -> Network {
    let mut builder = Builder::new(inputs, 0);
    let mut x = Builder::INPUT;
    for &width in widths {
        let layer = Linear { weights: vec![0.5; builder.width(x) * width], bias: vec![0.0; width] };
        let sums = builder.dense(x, layer);
        x = builder.unary(Unary::Relu, sums);
    }
    let best = builder.reduce(Reduce::ArgMax, x);
    builder.finish(&[best], &[])
}

fn compile(network: &Network) -> (naga::Module, naga::valid::ModuleInfo) {
    let source = format!(
        "@group(0) @binding(1) var<storage, read> constants: array<vec4f>;
        var<private> observation: array<f32, {}>;
        var<private> output: array<f32, 1>;
        fn relu(x: vec4f) -> vec4f {{ return x; }}
        fn is_nan(x: f32) -> bool {{ return x != x; }}
        {}",
        network.input_len,
        generate(network, &mut Vec::new()).source
    );
    let module = naga::front::wgsl::parse_str(&source).expect("it is WGSL");
    let mut validator = naga::valid::Validator::new(naga::valid::ValidationFlags::all(), Default::default());
    let info = validator.validate(&module).expect("it is valid");
    (module, info)
}

fn stores(block: &naga::Block) -> Vec<naga::Handle<Expression>> {
    let inner = |statement: &Statement| match statement {
        Statement::Store { pointer, .. } => vec![*pointer],
        Statement::Block(block) => stores(block),
        Statement::If { accept, reject, .. } => [stores(accept), stores(reject)].concat(),
        Statement::Loop { body, continuing, .. } => [stores(body), stores(continuing)].concat(),
        _ => Vec::new(),
    };
    block.iter().flat_map(inner).collect()
}

#[test]
fn a_thread_keeps_within_its_memory_and_writes_no_chosen_component() {
    for network in [stack(3, &[64, 64, 2]), stack(7, &[64; 20]), stack(48, &[512, 256, 128, 12])] {
        assert!(fits(&network));
        let (module, info) = compile(&network);
        for (handle, function) in module.functions.iter() {
            let size = |local: &naga::LocalVariable| module.types[local.ty].inner.size(module.to_ctx());
            assert!(
                function.local_variables.iter().map(|(_, local)| size(local)).sum::<u32>() <= THREAD_BYTES
            );
            for pointer in stores(&function.body) {
                let Expression::Access { base, .. } = function.expressions[pointer] else { continue };
                let TypeInner::Pointer { base, .. } = info[handle][base].ty.inner_with(&module.types) else {
                    panic!("a component of a vector is written");
                };
                assert!(!matches!(module.types[*base].inner, TypeInner::Vector { .. }));
            }
        }
    }
}

#[test]
fn an_input_that_no_thread_can_hold_stays_on_the_cpu() {
    assert!(!fits(&stack(2_100, &[128, 2])));
}

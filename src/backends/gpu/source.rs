//! Assembles each kernel's WGSL: constants from Rust, the common files, then the kernel's own.

use super::KernelShape;
use super::bodies::MotionKernel;
use super::constants::{body_constants, constants, contact_constants, declare, narrow_phase_constants, switches};
use super::contact::Job;
use super::scheme::{Features, Scheme};
use super::storage::{TABLE_ENTRIES, TABLE_STRIDE};
use crate::physics::integrators::runge_kutta;
use crate::scene::Integrator;

/// A kernel that takes part in a substep.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Entry {
    /// Whole substeps, in place of all the others.
    Resident,
    Step,
    Begin,
    Stage,
    Judge,
    Commit,
    Constrain,
    Linearise,
    Multiply,
    Decide,
    Descend,
}

impl Entry {
    fn name(self) -> &'static str {
        match self {
            Self::Resident => "resident",
            Self::Step => "main",
            Self::Begin => "begin",
            Self::Stage => "stage",
            Self::Judge => "judge",
            Self::Commit => "commit",
            Self::Constrain => "constrain_tile",
            Self::Linearise => "linearise_tile",
            Self::Multiply => "multiply",
            Self::Decide => "decide",
            Self::Descend => "descend_tile",
        }
    }

    /// Only the features that it depends on, so that scenes can share what is compiled.
    pub fn program(self, shape: KernelShape, features: Features) -> Program {
        let integrator = match features.integrator {
            Integrator::Midpoint => Integrator::Rk4,
            Integrator::Bdf2 => Integrator::ImplicitEuler,
            other => other,
        };
        let features = match self {
            Self::Step => features,
            Self::Resident if features.scheme().planes() == 0 => features,
            Self::Resident | Self::Stage | Self::Constrain => {
                Features { integrator, skip_stiffness: true, air: true, loads: true, ..features }
            }
            _ => Features { integrator, meshes: features.meshes, contacts: features.contacts, ..Features::ALL },
        };
        Program::Substep(self, shape, features)
    }
}

/// One compiled variant of a kernel.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Program {
    Substep(Entry, KernelShape, Features),
    /// With whether there are loads.
    Inspect(KernelShape, bool),
    Recentre(KernelShape),
    /// With the size of the workgroup that grows impact zones.
    Contact(Job, u32),
    Motion(MotionKernel),
    Culling,
    Edit,
    Surface,
    RenderMesh,
}

macro_rules! shaders {
    ($($name:literal),+) => {
        concat!($(include_str!(concat!("../../../shaders/", $name, ".wgsl")), "\n"),+)
    };
}

impl Program {
    pub fn entry_point(self) -> &'static str {
        match self {
            Self::Substep(entry, ..) => entry.name(),
            Self::Contact(job, _) => job.name(),
            Self::Motion(kernel) => kernel.name(),
            Self::Inspect(..) => "inspect",
            Self::Recentre(_) => "recentre",
            Self::RenderMesh => "follow",
            _ => "main",
        }
    }

    pub fn source(self) -> String {
        let inspect = shaders!("physics/origin", "common/status", "inspect");
        let own = match self {
            Self::Substep(entry, shape, features) => {
                let substep = substep(shape, features);
                let substep = if entry == Entry::Resident {
                    resident(&substep, features.scheme())
                } else {
                    substep + shaders!("pipeline/integrators/tiled")
                };
                switches(features) + &dimensions(shape) + &substep
            }
            Self::Inspect(shape, loads) => switches(Features { loads, ..Features::ALL }) + &dimensions(shape) + inspect,
            Self::Recentre(shape) => switches(Features::ALL) + &dimensions(shape) + inspect,
            Self::Contact(_, zone_workgroup) => bodies() + &contact_constants(zone_workgroup) + contact(),
            Self::Culling => switches(Features::ALL) + shaders!("physics/collider", "culling"),
            Self::Motion(MotionKernel::Pins) => shaders!("pipeline/pins").to_owned(),
            Self::Motion(MotionKernel::Bodies) => bodies() + &narrow_phase_constants() + constraints(),
            Self::Edit => shaders!("physics/origin", "edit").to_owned(),
            Self::Surface | Self::RenderMesh => {
                declare("f32", &[("BULGE_SHARE", crate::model::BULGE_SHARE)]) + shaders!("render/mesh_buffers")
            }
        };
        constants() + shaders!("common/types") + &own
    }
}

fn substep(shape: KernelShape, features: Features) -> String {
    let forces = shaders!("physics/forces/spring", "common/stencil", "physics/forces/air", "physics/forces/load");
    let motion = shaders!(
        "physics/integrators/explicit",
        "physics/collider",
        "common/nearby",
        "physics/friction",
        "physics/contact",
        "common/reaction"
    );
    let scheme = features.scheme();
    let passes = declare("u32", &[("PLANES", scheme.planes())])
        + shaders!(
            "common/status",
            "physics/forces/triangle",
            "physics/forces/pressure",
            "pipeline/integrators/passes",
            "pipeline/integrators/meshes"
        );
    let own = match scheme {
        Scheme::Fused => columns(shape) + shaders!("pipeline/integrators/fused"),
        Scheme::Single => passes + shaders!("pipeline/integrators/explicit"),
        Scheme::RungeKutta | Scheme::Adaptive => {
            let error = runge_kutta::embedded_error();
            let vector = |name, [a, b, c, d]: [f64; 4]| format!("const {name} = vec4f({a:?}, {b:?}, {c:?}, {d:?});\n");
            let weights = vector("ERROR_TRAVEL", error.travel) + &vector("ERROR_VELOCITY", error.velocity);
            passes
                + &weights
                + shaders!(
                    "physics/integrators/runge_kutta",
                    "physics/integrators/step_control",
                    "pipeline/integrators/runge_kutta"
                )
        }
        Scheme::Implicit => {
            passes
                + shaders!(
                    "physics/integrators/filter",
                    "physics/integrators/active_set",
                    "physics/integrators/conjugate_gradients",
                    "physics/integrators/implicit",
                    "pipeline/integrators/implicit"
                )
        }
    };
    [forces, motion, &own].concat()
}

fn resident(substep: &str, scheme: Scheme) -> String {
    let own = match scheme {
        Scheme::Fused | Scheme::Single => shaders!("pipeline/integrators/resident/explicit"),
        Scheme::RungeKutta | Scheme::Adaptive => shaders!("pipeline/integrators/resident/runge_kutta"),
        Scheme::Implicit => shaders!("pipeline/integrators/resident/implicit"),
    };
    let table = declare("u32", &[("TABLE_ENTRIES", TABLE_ENTRIES), ("TABLE_STRIDE", TABLE_STRIDE)]);
    // The fused kernel otherwise only reads the state, which lets a GPU cache it harder.
    substep.replace("<storage, read>", "<storage, read_write>")
        + &table
        + shaders!("pipeline/integrators/resident")
        + own
}

fn contact() -> &'static str {
    shaders!(
        "common/status",
        "common/reaction",
        "pipeline/contact/buffers",
        "geometry/proximity",
        "pipeline/contact/pair",
        "pipeline/contact/nodes",
        "pipeline/contact/broad_phase",
        "pipeline/contact/intersection",
        "pipeline/contact/narrow_phase",
        "pipeline/contact/solver",
        "pipeline/contact/tethers",
        "pipeline/contact/coupling",
        "pipeline/contact/continuous"
    )
}

fn constraints() -> &'static str {
    shaders!(
        "physics/rigid/convex",
        "physics/rigid/manifold",
        "physics/rigid/polytope",
        "physics/rigid/primitive",
        "physics/rigid/facet",
        "physics/rigid/constraint",
        "physics/rigid/finger",
        "pipeline/bodies/meshes",
        "pipeline/bodies/constraints"
    )
}

/// With colliders of any kind, so that throwing another body compiles nothing.
fn bodies() -> String {
    let shared = shaders!("physics/origin", "physics/collider", "physics/friction", "physics/rigid/body");
    body_constants() + &switches(Features { tracks: true, ..Features::ALL }) + shared
}

fn dimensions(shape: KernelShape) -> String {
    let pair = |name, [columns, rows]: [u32; 2]| format!("const {name} = vec2i({columns}, {rows});\n");
    pair("BLOCK", shape.block) + &pair("WORKGROUP", shape.workgroup)
}

/// The step kernel's loops over columns, written out: drivers do not reliably unroll them.
fn columns(shape: KernelShape) -> String {
    let row = |(name, more): (&str, u32)| {
        let calls: String = (0..shape.block[0] + more).map(|index| format!("{name}_column({index}); ")).collect();
        format!("fn {name}_row() {{ {calls}}}\n")
    };
    [("slide", 4), ("pull", 2), ("propose", 0), ("rotate", 0), ("store", 0)].map(row).concat()
}

#[cfg(test)]
pub(super) mod tests {
    use naga::valid::{Capabilities, ValidationFlags, Validator};

    use super::*;
    use crate::backends::gpu::contact::{buffers, shells};
    use crate::backends::gpu::kernel::bindings;
    use crate::backends::gpu::layout::{self, Fields};
    use crate::backends::gpu::status::{CONTROL_BYTES, STATUS_BYTES};
    use crate::backends::gpu::{bodies, meshes, pins};

    /// Validates WGSL, and translates it for Vulkan, Metal and DirectX.
    pub fn translate(source: &str) -> naga::Module {
        use naga::back::{hlsl, msl, spv};
        let module =
            naga::front::wgsl::parse_str(source).unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));
        let info = Validator::new(ValidationFlags::all(), Capabilities::default()).validate(&module);
        let info = info.unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));

        assert!(!spv::write_vec(&module, &info, &Default::default(), None).unwrap().is_empty());
        let options = msl::Options { lang_version: (2, 1), ..Default::default() };
        let (_, metal) = msl::write_string(&module, &info, &options, &Default::default()).unwrap();
        assert!(metal.entry_point_names.iter().all(Result::is_ok));
        let (mut text, options, pipeline) = (String::new(), Default::default(), Default::default());
        let direct_x = hlsl::Writer::new(&mut text, &options, &pipeline).write(&module, &info, None).unwrap();
        assert!(direct_x.entry_point_names.iter().all(Result::is_ok));
        module
    }

    /// The struct of the same name in `module` has the same fields at the same offsets.
    pub fn assert_layout<T: Fields>(module: &naga::Module) {
        let (_, found) = module.types.iter().find(|(_, found)| found.name.as_deref() == Some(T::NAME)).expect(T::NAME);
        let naga::TypeInner::Struct { members, span } = &found.inner else { panic!("{} is no struct", T::NAME) };
        let fields = members.iter().map(|member| (member.name.as_deref().unwrap(), member.offset.into()));
        assert_eq!(fields.collect::<Vec<_>>(), T::offsets(), "{}", T::NAME);
        assert_eq!(u64::from(*span), T::min_size().get(), "{}", T::NAME);
    }

    #[test]
    fn every_kernel_translates_for_every_graphics_api() {
        for shape in ["1x1/16x8", "4x16/8x1"].map(|text| text.parse().unwrap()) {
            let programs = [
                Entry::Step.program(shape, Features::ALL),
                Entry::Step.program(shape, Features::default()),
                Entry::Stage.program(shape, Features { integrator: Integrator::Rk4, ..Features::default() }),
                Entry::Stage.program(shape, Features { integrator: Integrator::Adaptive, ..Features::ALL }),
                Entry::Constrain.program(shape, Features { integrator: Integrator::Bdf2, ..Features::ALL }),
                Entry::Step.program(shape, Features { meshes: true, contacts: true, ..Features::ALL }),
                Entry::Constrain
                    .program(shape, Features { integrator: Integrator::Bdf2, meshes: true, ..Features::ALL }),
                Entry::Resident.program(shape, Features::ALL),
                Entry::Resident.program(shape, Features { meshes: true, ..Features::ALL }),
                Entry::Resident.program(shape, Features { integrator: Integrator::Adaptive, ..Features::ALL }),
                Entry::Resident.program(shape, Features { integrator: Integrator::Bdf2, ..Features::ALL }),
                Entry::Constrain
                    .program(shape, Features { integrator: Integrator::Bdf2, contacts: true, ..Features::ALL }),
                Program::Inspect(shape, true),
                Program::Recentre(shape),
                Entry::Step.program(shape, Features { tracks: true, ..Features::ALL }),
                Program::Culling,
                Program::Edit,
                Program::Surface,
                Program::RenderMesh,
            ];
            let others = Job::ALL
                .map(|(job, _)| Program::Contact(job, 256))
                .into_iter()
                .chain([MotionKernel::Pins, MotionKernel::Bodies].map(Program::Motion));
            for program in programs.into_iter().chain(others.filter(|_| shape.block == [1, 1])) {
                translate(&program.source());
                let is_storage = |(_, entry): &(_, wgpu::BindGroupLayoutEntry)| {
                    matches!(entry.ty, wgpu::BindingType::Buffer { ty: wgpu::BufferBindingType::Storage { .. }, .. })
                };
                let used =
                    bindings(&program.source(), program.entry_point()).unwrap().into_iter().filter(is_storage).count();
                assert!(used as u32 <= wgpu::Limits::default().max_storage_buffers_per_shader_stage, "{program:?}");
            }
        }
    }

    #[test]
    fn rust_and_wgsl_agree_on_every_offset() {
        let (edit, surface) = (translate(&Program::Edit.source()), translate(&Program::Surface.source()));
        assert_layout::<layout::Substep>(&edit);
        assert_layout::<layout::Cloth>(&edit);
        assert_layout::<layout::Placement>(&edit);
        assert_layout::<layout::Tile>(&edit);
        assert_layout::<layout::Collider>(&edit);
        assert_layout::<layout::Edit>(&edit);
        assert_layout::<layout::Sheet>(&surface);
        assert_layout::<layout::RenderPoint>(&surface);
        assert_layout::<layout::Part>(&surface);

        let contact = translate(&Program::Contact(Job::Sweep, 256).source());
        assert_layout::<buffers::Topology>(&contact);
        assert_layout::<buffers::Object>(&contact);
        assert_layout::<buffers::Node>(&contact);
        assert_layout::<buffers::Pair>(&contact);
        assert_layout::<buffers::Contact>(&contact);
        assert_layout::<buffers::WarmStart>(&contact);
        assert_layout::<shells::Tether>(&contact);
        assert_layout::<shells::ShellVertex>(&contact);
        assert_layout::<shells::ShellPose>(&contact);

        // The offset of a struct's array, and the size with one item in that.
        let sizes = |module: &naga::Module, name: &str| {
            let (_, found) = module.types.iter().find(|(_, found)| found.name.as_deref() == Some(name)).unwrap();
            let naga::TypeInner::Struct { members, span } = &found.inner else { panic!("{name} is no struct") };
            [members.last().unwrap().offset, *span].map(u64::from)
        };
        let inspect = translate(&Program::Recentre("1x1/1x1".parse().unwrap()).source());
        assert_eq!(sizes(&inspect, "Status"), [STATUS_BYTES, STATUS_BYTES + CONTROL_BYTES]);
        assert_eq!(sizes(&contact, "Tallies"), [buffers::TALLIES_BYTES, buffers::TALLIES_BYTES + buffers::TALLY_BYTES]);

        let [pins, bodies] =
            [MotionKernel::Pins, MotionKernel::Bodies].map(|kernel| translate(&Program::Motion(kernel).source()));
        assert_layout::<pins::Carrier>(&pins);
        assert_layout::<pins::MovingPin>(&pins);
        assert_layout::<bodies::Body>(&bodies);
        assert_layout::<meshes::MeshEntry>(&bodies);
        assert_layout::<meshes::MeshNode>(&bodies);
        assert_layout::<meshes::MeshTriangle>(&bodies);
        assert_layout::<meshes::MeshVertex>(&bodies);
        assert_eq!(sizes(&bodies, "Manifold")[1], meshes::MANIFOLD_BYTES);
        assert_eq!(
            [sizes(&bodies, "Body")[1], sizes(&bodies, "Constraints")[1]],
            [bodies::BODY_BYTES, bodies::CONSTRAINTS_BYTES]
        );
    }
}

//! Assembles each kernel's WGSL: constants from Rust, the common files, then the kernel's own.

use super::KernelShape;
use super::collision::Job;
use super::constants::{body_constants, collision_constants, constants, declare, switches};
use super::features::Features;
use super::kernel::Binding;
use super::movers::Chore;
use super::recipe::Recipe;
use crate::physics::runge_kutta;
use crate::scene::Integrator;

/// A kernel that takes part in a substep.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Entry {
    Step,
    Begin,
    Stage,
    Judge,
    Commit,
    Hold,
    Linearise,
    Multiply,
    Decide,
    Descend,
    Finish,
}

impl Entry {
    fn name(self) -> &'static str {
        match self {
            Self::Step => "main",
            Self::Begin => "begin",
            Self::Stage => "stage",
            Self::Judge => "judge",
            Self::Commit => "commit",
            Self::Hold => "hold_tile",
            Self::Linearise => "linearise_tile",
            Self::Multiply => "multiply",
            Self::Decide => "decide",
            Self::Descend => "descend_tile",
            Self::Finish => "finish",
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
            Self::Stage | Self::Hold | Self::Finish => {
                Features { integrator, skip_stiffness: true, air: true, loads: true, ..features }
            }
            _ => Features { integrator, meshes: features.meshes, ridges: features.ridges, ..Features::ALL },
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
    Collision(Job, Features),
    Mover(Chore, Features),
    Skin,
    Survey,
    Edit,
    Surface,
}

macro_rules! shaders {
    ($($name:literal),+) => {
        concat!($(include_str!(concat!("../../shaders/", $name, ".wgsl")), "\n"),+)
    };
}

impl Program {
    /// Only the features that it depends on, which are those of the colliders.
    pub fn collision(job: Job, features: Features) -> Self {
        Self::Collision(job, if job == Job::Settle { features.of_colliders() } else { Features::default() })
    }

    /// Likewise. Bodies have any shape, so that throwing another compiles nothing.
    pub fn mover(chore: Chore, features: Features) -> Self {
        let own = match chore {
            Chore::Grip => features.of_colliders(),
            Chore::Bump => Features { moving_colliders: true, tracks: true, ..Features::default() },
            Chore::Steer | Chore::Mark | Chore::List => Features::default(),
        };
        Self::Mover(chore, Features { capsules: true, boxes: true, ..own })
    }

    pub fn entry_point(self) -> &'static str {
        match self {
            Self::Substep(entry, ..) => entry.name(),
            Self::Collision(job, _) => job.name(),
            Self::Mover(chore, _) => chore.name(),
            Self::Skin => "skin",
            Self::Inspect(..) => "inspect",
            Self::Recentre(_) => "recentre",
            _ => "main",
        }
    }

    pub fn bindings(self) -> &'static [Binding] {
        use Binding::{Read, Substep, Uniform, Write};
        match self {
            Self::Substep(Entry::Step, ..) => &[Substep, Read, Read, Write, Write, Read, Read, Read, Read],
            Self::Substep(..) => &[Substep, Write, Write, Write, Write, Read, Read, Read, Read],
            Self::Inspect(..) | Self::Recentre(_) => &[Substep, Write, Read, Write, Read, Write, Read, Write],
            Self::Collision(Job::Exchange, _) => {
                &[Substep, Substep, Write, Write, Read, Write, Write, Write, Read, Write]
            }
            Self::Collision(Job::Settle, _) => &[Substep, Substep, Write, Write, Read, Read, Read, Read, Read],
            Self::Collision(..) => &[Substep, Substep, Write, Write, Read, Read, Write, Write, Write],
            Self::Mover(Chore::Steer, _) => &[Substep, Read, Write, Read, Read, Write],
            Self::Mover(Chore::Grip, _) => &[Substep, Write, Write, Read, Read, Read, Write, Write, Read],
            Self::Mover(Chore::Bump, _) => &[Substep, Read, Write, Write],
            Self::Mover(..) => &[Substep, Write, Write, Read, Read, Read, Write, Write, Write],
            Self::Skin => &[Substep, Read, Write],
            Self::Survey => &[Substep, Write, Read, Read, Read],
            Self::Edit => &[Uniform, Write, Write, Read, Read, Write, Write],
            Self::Surface => &[Uniform, Read, Read, Read, Write, Read],
        }
    }

    pub fn source(self) -> String {
        let inspect = shaders!("common/origin", "common/status", "inspect");
        let own = match self {
            Self::Substep(_, shape, features) => switches(features) + &dimensions(shape) + &substep(shape, features),
            Self::Inspect(shape, loads) => switches(Features { loads, ..Features::ALL }) + &dimensions(shape) + inspect,
            Self::Recentre(shape) => switches(Features::ALL) + &dimensions(shape) + inspect,
            Self::Collision(job, features) => collision(job, features),
            Self::Survey => switches(Features::ALL) + shaders!("common/collider", "survey"),
            Self::Mover(chore, features) => mover(chore, features),
            Self::Skin => shaders!("movers/skin").to_owned(),
            Self::Edit => shaders!("common/origin", "edit").to_owned(),
            Self::Surface => shaders!("surface").to_owned(),
        };
        constants() + shaders!("common/types") + &own
    }
}

fn substep(shape: KernelShape, features: Features) -> String {
    let forces = shaders!("common/spring", "common/stencil", "common/air", "common/load");
    let motion = shaders!(
        "common/integrate",
        "common/collider",
        "common/facet",
        "common/nearby",
        "common/friction",
        "common/contact"
    );
    let recipe = features.recipe();
    let passes = declare("u32", &[("PLANES", recipe.planes(features.ridges))])
        + shaders!(
            "common/status",
            "common/triangle",
            "common/closest",
            "common/passage",
            "common/ledge",
            "passes",
            "meshes",
            "solids"
        )
        + shaders!("common/footing", "ledges", "finish");
    let own = match recipe {
        Recipe::Fused => columns(shape) + shaders!("step"),
        Recipe::Single => passes + shaders!("single"),
        Recipe::RungeKutta | Recipe::Adaptive => {
            let error = runge_kutta::embedded_error();
            let vector = |name, [a, b, c, d]: [f64; 4]| format!("const {name} = vec4f({a:?}, {b:?}, {c:?}, {d:?});\n");
            let weights = vector("ERROR_TRAVEL", error.travel) + &vector("ERROR_VELOCITY", error.velocity);
            passes + &weights + shaders!("common/runge_kutta", "common/pace", "runge_kutta")
        }
        Recipe::Implicit => {
            passes + shaders!("common/freedom", "common/hold", "common/descent", "common/implicit", "implicit")
        }
    };
    [forces, motion, &own].concat()
}

fn collision(job: Job, features: Features) -> String {
    let pairs = shaders!("common/closest", "common/pair", "collision/pairs").to_owned();
    let own = match job {
        Job::Exchange => shaders!("common/status", "collision/exchange").to_owned(),
        Job::Settle => {
            let motion =
                shaders!("common/integrate", "common/collider", "common/facet", "common/friction", "common/contact");
            switches(features) + motion + shaders!("solids", "collision/settle")
        }
        Job::Fit | Job::Search => pairs + shaders!("common/tangle", "collision/boxes", "collision/search"),
        Job::FindContacts | Job::PressContacts => pairs + shaders!("common/press", "collision/contacts"),
        Job::Judge => pairs + shaders!("common/guard", "collision/judge"),
    };
    collision_constants() + shaders!("common/lease", "collision/shared") + &own
}

fn mover(chore: Chore, features: Features) -> String {
    let own = match chore {
        Chore::Steer => return shaders!("movers/steer").to_owned(),
        Chore::Mark | Chore::List => shaders!("common/grip", "movers/roster", "movers/list"),
        Chore::Grip => {
            shaders!(
                "common/integrate",
                "common/facet",
                "common/contact",
                "solids",
                "common/grip",
                "movers/roster",
                "movers/grip"
            )
        }
        Chore::Bump => shaders!("common/bump", "movers/bump"),
    };
    body_constants()
        + &switches(features)
        + shaders!("common/origin", "common/collider", "common/friction", "common/body")
        + own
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
    use crate::gpu::collision::buffers;
    use crate::gpu::layout::{self, Fields};
    use crate::gpu::movers::{bodies, pins, roster, skins};
    use crate::gpu::status::{CONTROL_BYTES, STATUS_BYTES};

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
                Entry::Hold.program(shape, Features { integrator: Integrator::Bdf2, ..Features::ALL }),
                Entry::Stage.program(shape, Features { meshes: true, ..Features::ALL }),
                Entry::Hold.program(shape, Features { integrator: Integrator::Bdf2, meshes: true, ..Features::ALL }),
                Entry::Finish.program(shape, Features { ridges: true, ..Features::ALL }),
                Entry::Hold.program(shape, Features { integrator: Integrator::Bdf2, ridges: true, ..Features::ALL }),
                Program::Inspect(shape, true),
                Program::Recentre(shape),
                Entry::Stage.program(shape, Features { meshes: true, tracks: true, skins: true, ..Features::ALL }),
                Program::Skin,
                Program::Survey,
                Program::Edit,
                Program::Surface,
            ];
            let collision = Job::ALL.map(|job| Program::collision(job, Features { meshes: true, ..Features::ALL }));
            let movers = Chore::ALL.map(|chore| Program::mover(chore, Features { meshes: true, ..Features::ALL }));
            for program in
                programs.into_iter().chain(collision.into_iter().chain(movers).filter(|_| shape.block == [1, 1]))
            {
                let module = translate(&program.source());
                let bound = module.global_variables.iter().filter(|(_, variable)| variable.binding.is_some());
                assert_eq!(bound.count(), program.bindings().len(), "{program:?}");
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
        assert_layout::<layout::Part>(&surface);

        let judge = translate(&Program::collision(Job::Judge, Features::ALL).source());
        assert_layout::<buffers::Round>(&judge);
        assert_layout::<buffers::Layer>(&judge);
        assert_layout::<buffers::Node>(&judge);
        assert_layout::<buffers::Pair>(&judge);
        assert_layout::<buffers::Contact>(&judge);

        // The offset of a struct's array, and the size with one item in that.
        let sizes = |module: &naga::Module, name: &str| {
            let (_, found) = module.types.iter().find(|(_, found)| found.name.as_deref() == Some(name)).unwrap();
            let naga::TypeInner::Struct { members, span } = &found.inner else { panic!("{name} is no struct") };
            [members.last().unwrap().offset, *span].map(u64::from)
        };
        let inspect = translate(&Program::Recentre("1x1/1x1".parse().unwrap()).source());
        assert_eq!(sizes(&inspect, "Status"), [STATUS_BYTES, STATUS_BYTES + CONTROL_BYTES]);
        assert_eq!(sizes(&judge, "Ledger")[0], buffers::LEDGER_BYTES);

        let [steer, list, bump] = [Chore::Steer, Chore::List, Chore::Bump]
            .map(|chore| translate(&Program::mover(chore, Features::ALL).source()));
        assert_layout::<pins::Carrier>(&steer);
        assert_layout::<pins::Leash>(&steer);
        assert_layout::<roster::Grip>(&list);
        assert_layout::<roster::Near>(&list);
        assert_layout::<bodies::Body>(&bump);
        assert_layout::<skins::Refit>(&translate(&Program::Skin.source()));
        assert_eq!(sizes(&list, "Roster")[0], roster::ROSTER_BYTES);
        assert_eq!([sizes(&bump, "Body")[1], sizes(&bump, "Bumps")[1]], [bodies::BODY_BYTES, bodies::BUMPS_BYTES]);
    }
}

//! The largest input that is accepted. A GPU may hold fewer particles than this.

/// Particles in one scene: a grid of 8192², or of 2048² in the 4 GiB of WebAssembly.
pub const MAX_PARTICLES: u32 = if cfg!(target_family = "wasm") { 1 << 22 } else { 1 << 26 };
/// Particles in one scene on the `reference` backend, which stores every spring.
pub const MAX_REFERENCE_PARTICLES: u32 = if cfg!(target_family = "wasm") { 1 << 19 } else { 5_000_000 };
/// Particles in one scene that have `self_collision` on. So many fit any GPU, so it is the same on every backend.
pub const MAX_COLLIDING_PARTICLES: u32 = 1 << 19;
/// Particles in one scene that meet cloth, meshes, rigid bodies or sharp colliders.
pub const MAX_CONTACT_PARTICLES: u32 = 1 << 23;
/// Particles along one side of a grid.
pub const MAX_SIDE: u32 = 16_384;
/// Cloths in one scene.
pub const MAX_CLOTHS: u32 = 16_384;
/// Worlds in one batch.
pub const MAX_WORLDS: u32 = 65_536;
/// Colliders in one scene.
pub const MAX_COLLIDERS: u32 = 4096;
/// Colliders in one scene that have a mass.
pub const MAX_BODIES: u32 = 64;
/// Joints of one skin.
pub const MAX_JOINTS: u32 = 4096;
/// Substeps in one frame.
pub const MAX_SUBSTEPS: u32 = 100_000;
/// Threads of the `cpu` backend.
pub const MAX_THREADS: usize = 1024;
/// Any coordinate that is given, in m.
pub const MAX_COORDINATE: f64 = 1e6;
/// Any component of a velocity that is given, in m/s.
pub const MAX_SPEED: f64 = 1e4;
/// Any component of gravity, in m/s².
pub const MAX_GRAVITY: f64 = 1e6;
/// Any component of an angular velocity that is given, in rad/s.
pub const MAX_SPIN: f64 = 1e4;
/// The size of a scene file or a list of pins, in bytes.
pub const MAX_TEXT_BYTES: u64 = 16 << 20;
/// The width or the height of a picture, in pixels.
pub const MAX_PICTURE_SIDE: u32 = 4096;
/// Iterations of an implicit solve, or attempts of the adaptive integrator in one substep.
pub const MAX_ITERATIONS: u32 = 100_000;
/// The size of a mesh file, and of all buffers of a glTF file together, in bytes.
pub const MAX_MESH_BYTES: u64 = 1 << 30;
/// Triangles in one mesh, once its polygons are split.
pub const MAX_MESH_TRIANGLES: u32 = 2_000_000;
/// Vertices in one mesh: enough for the most triangles when they share none.
pub const MAX_MESH_VERTICES: u32 = 6_000_000;

/// Edges in one sewing pattern, over all its panels.
pub const MAX_PATTERN_EDGES: u32 = 10_000;
/// Vertices that one sewing pattern is meshed into.
pub const MAX_PATTERN_VERTICES: u32 = MAX_COLLIDING_PARTICLES;

/// The share by which a rest length may shrink.
pub const MAX_SHRINKAGE: f64 = 0.9;

//! Upper limits on input. A GPU may hold fewer particles than these limits allow.

/// Maximum particles in one scene: a grid of 8192², or of 2048² in WebAssembly's 4 GiB of memory.
pub const MAX_PARTICLES: u32 = if cfg!(target_family = "wasm") { 1 << 22 } else { 1 << 26 };
/// Maximum particles in one scene on the `reference` backend, which stores every spring.
pub const MAX_REFERENCE_PARTICLES: u32 = if cfg!(target_family = "wasm") { 1 << 19 } else { 5_000_000 };
/// Maximum particles with `self_collision` on in one scene. This many fit on any GPU, so all backends share the limit.
pub const MAX_COLLIDING_PARTICLES: u32 = 1 << 19;
/// Maximum particles in one scene that collide with cloth, meshes, rigid bodies or sharp colliders.
pub const MAX_CONTACT_PARTICLES: u32 = 1 << 23;
/// Maximum particles along one side of a grid.
pub const MAX_SIDE: u32 = 16_384;
/// Maximum cloths in one scene.
pub const MAX_CLOTHS: u32 = 16_384;
/// Maximum worlds in one batch.
pub const MAX_WORLDS: u32 = 65_536;
/// Maximum colliders in one scene.
pub const MAX_COLLIDERS: u32 = 4096;
/// Maximum rigid bodies (colliders with a mass) in one scene.
pub const MAX_BODIES: u32 = 64;
/// Maximum joints in one skin.
pub const MAX_JOINTS: u32 = 4096;
/// Maximum substeps in one frame.
pub const MAX_SUBSTEPS: u32 = 100_000;
/// Maximum threads of the `cpu` backend.
pub const MAX_THREADS: usize = 1024;
/// Maximum magnitude of any input coordinate, in m.
pub const MAX_COORDINATE: f64 = 1e6;
/// Maximum magnitude of any component of an input velocity, in m/s.
pub const MAX_SPEED: f64 = 1e4;
/// Maximum magnitude of any component of gravity, in m/s².
pub const MAX_GRAVITY: f64 = 1e6;
/// Maximum magnitude of any component of an input angular velocity, in rad/s.
pub const MAX_SPIN: f64 = 1e4;
/// Maximum size of a scene file or a list of pins, in bytes.
pub const MAX_TEXT_BYTES: u64 = 16 << 20;
/// Maximum width or height of a picture, in pixels.
pub const MAX_PICTURE_SIDE: u32 = 4096;
/// Maximum iterations of an implicit solve, or attempts of the adaptive integrator in one substep.
pub const MAX_ITERATIONS: u32 = 100_000;
/// Maximum size of a mesh file, and of all buffers of a glTF file together, in bytes.
pub const MAX_MESH_BYTES: u64 = 1 << 30;
/// Maximum triangles in one mesh, after triangulation.
pub const MAX_MESH_TRIANGLES: u32 = 2_000_000;
/// Maximum vertices in one mesh: enough for [`MAX_MESH_TRIANGLES`] triangles that share no vertices.
pub const MAX_MESH_VERTICES: u32 = 6_000_000;

/// Maximum edges in one sewing pattern, over all its panels.
pub const MAX_PATTERN_EDGES: u32 = 10_000;
/// Maximum vertices in the mesh generated from one sewing pattern.
pub const MAX_PATTERN_VERTICES: u32 = MAX_COLLIDING_PARTICLES;

/// Maximum fraction by which a rest length may shrink.
pub const MAX_SHRINKAGE: f64 = 0.9;

// The gas inside a closed cloth. src/physics/forces/pressure.rs gives the reasoning.

fn pressure_force(normal: vec3f, pressure: f32) -> vec3f {
    return normal * (pressure / 6.0);
}

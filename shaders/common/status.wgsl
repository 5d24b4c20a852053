// What the kernels tell the host, and each other from one dispatch to the next.

struct Effort {
    steps: u32,
    rejected_steps: u32,
    iterations: u32,
    shortfalls: u32,
}

// See src/physics/integrators/step_control.rs.
struct StepControl {
    step: f32,
    remaining: f32,
    wanted: f32,
    attempts_left: u32,
}

// See src/physics/integrators/conjugate_gradients.rs.
struct ConjugateGradients {
    stride: f32,
    blend: f32,
    alignment: f32,
    goal: f32,
    rounds: u32,
}

// Where a cloth's solve stands. Unless it is resident, every round of the budget is dispatched, and the idle ones exit early.
struct Control {
    step_control: StepControl,
    descent: ConjugateGradients,
    is_idle: u32,
    is_accepted: u32,
}

// All zeros at time 0.
struct Status {
    // The first frame that failed, and its lowest vertex with the bits inverted, so that zero means none.
    frame: atomic<u32>,
    inverted_vertex: atomic<u32>,
    // The fields of src/effort.rs, each as a low and a high word.
    effort: array<atomic<u32>, 20>,
    controls: array<Control>,
}

// The fields of src/effort.rs, in their order.
const EFFORT_STEPS = 0;
const EFFORT_REJECTED_STEPS = 1;
const EFFORT_ITERATIONS = 2;
const EFFORT_SHORTFALLS = 3;
const EFFORT_ROUNDS = 4;
const EFFORT_REPEATED_SEARCHES = 5;
const EFFORT_SHORTENED_ROUNDS = 6;
const EFFORT_TANGLED_ROUNDS = 7;
const EFFORT_OVERFULL_ROUNDS = 8;
const EFFORT_CONTACTS = 9;

fn count_up(field: i32, amount: u32) {
    if amount > 0u && atomicAdd(&status.effort[2 * field], amount) > ~amount {
        atomicAdd(&status.effort[2 * field + 1], 1u);
    }
}

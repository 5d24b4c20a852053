// Where each cloth is one tile, its workgroup needs no other. Barriers then do what the ends of dispatches do in
// `tiled.wgsl`, and one dispatch takes a run of whole substeps.
//
// The integrator supplies `take_substep(invocation, row)`, which ends in a barrier.

struct Row {
    @size(TABLE_STRIDE) substep: Substep,
}

@group(0) @binding(0) var<uniform> first_substep: Substep;
@group(0) @binding(11) var<uniform> substeps: array<Row, TABLE_ENTRIES>;

var<private> substep: Substep;

@compute @workgroup_size(WORKGROUP.x * WORKGROUP.y)
fn resident(
    // Not an `Invocation`, since WGSL takes a whole struct for varying if one field is, and then forbids the barriers.
    @builtin(workgroup_id) workgroup: vec3u,
    @builtin(num_workgroups) workgroups: vec3u,
    @builtin(local_invocation_index) index: u32,
) {
    if workgroup_index(workgroup, workgroups) >= first_substep.tiles {
        return;
    }
    for (var taken = 0u; taken < first_substep.run_length; taken++) {
        let row = first_substep.row + taken * first_substep.stages;
        substep = substeps[row].substep;
        take_substep(Invocation(workgroup, workgroups, index), row);
    }
}

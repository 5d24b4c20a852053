// After a round: proves that no pair has passed through itself, or asks for a mend.

fn judge_pair(index: u32) {
    let members = pairs[index].members;
    let is_edges = pairs[index].is_edges != 0u;
    let thickness = pairs[index].thickness;
    let moves = moves_of(members);
    if pairs[index].clearance - longest_span(moves, is_edges) > SQUEEZED_SHARE * thickness || is_tangled(members, is_edges) {
        return;
    }
    let starts = starts_of(members);
    let first = proved_gap(starts, is_edges);
    pairs[index].clearance = first.distance;
    if first.distance <= grain_of(members) {
        atomicStore(&ledger.has_lost_track, 1u);
        return;
    }
    let verdict = judge_motion(starts, moves, is_edges, first, thickness);
    if verdict.time < 1.0 {
        atomicMax(&ledger.doubt, bitcast<u32>(1.0 - verdict.time));
        atomicStore(&ledger.has_mends, 1u);
    }
    if verdict.depth > 0.0 {
        let spacings = vec4f(layer_of(members.x).spacing, layer_of(members.y).spacing, layer_of(members.z).spacing, layer_of(members.w).spacing);
        spread(members, CHANGE, verdict.gap.normal, mend_shares(verdict, mobilities_of(members)) * abs(verdict.gap.weights) / spacings);
        burden(members, verdict.gap.weights);
        atomicStore(&ledger.has_mends, 1u);
    }
}

@compute @workgroup_size(LINEAR_WORKGROUP)
fn judge(invocation: Invocation) {
    let count = select(0u, pair_count(), ledger.needs_judging != 0u);
    for (var index = item_of(invocation); index < count; index += invocations(invocation)) {
        judge_pair(index);
    }
}

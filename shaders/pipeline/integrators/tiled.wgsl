// Where a cloth has several tiles, a dispatch takes one pass of one substep.

@group(0) @binding(0) var<uniform> substep: Substep;

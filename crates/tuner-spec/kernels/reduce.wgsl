// Sums a vector in two passes. The first leaves one partial sum for each workgroup, and the second
// adds those up in a single workgroup.
override WG: u32 = 64;
override EACH: u32 = 1;

@group(0) @binding(0) var<storage, read> terms: array<f32>;
@group(0) @binding(1) var<storage, read_write> sums: array<f32>;

var<workgroup> tree: array<f32, WG>;

// Adds up `own` of the whole workgroup, whose size is a power of two.
fn add_up(own: f32, place: u32) -> f32 {
    tree[place] = own;
    for (var half = WG / 2; half > 0; half /= 2) {
        workgroupBarrier();
        if place < half {
            tree[place] += tree[place + half];
        }
    }
    return tree[place];
}

@compute @workgroup_size(WG)
fn partial(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) place: u32) {
    var own = 0.0;
    for (var turn = 0u; turn < EACH; turn++) {
        let index = (group.x * EACH + turn) * WG + place;
        if index < arrayLength(&terms) {
            own += terms[index];
        }
    }
    let sum = add_up(own, place);
    if place == 0 {
        sums[group.x] = sum;
    }
}

@compute @workgroup_size(WG)
fn total(@builtin(local_invocation_index) place: u32) {
    var own = 0.0;
    for (var index = place; index < arrayLength(&terms); index += WG) {
        own += terms[index];
    }
    let sum = add_up(own, place);
    if place == 0 {
        sums[0] = sum;
    }
}

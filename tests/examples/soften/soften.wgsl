// Averages each pixel with its 24 nearest neighbours. One invocation does ROWS pixels of a column.
override WG_X: u32 = 8;
override WG_Y: u32 = 8;
override ROWS: u32 = 1;

@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var softened: texture_storage_2d<rgba8unorm, write>;

fn row_sum(centre: vec2i) -> vec4f {
    let last = vec2i(textureDimensions(picture)) - 1;
    var sum = vec4f();
    for (var step = -2; step <= 2; step++) {
        sum += textureLoad(picture, clamp(centre + vec2(step, 0), vec2(0), last), 0);
    }
    return sum;
}

@compute @workgroup_size(WG_X, WG_Y)
fn soften(@builtin(global_invocation_id) id: vec3u) {
    let top = vec2i(vec2(id.x, id.y * ROWS));
    var sum = vec4f();
    for (var step = -2; step < 2; step++) {
        sum += row_sum(top + vec2(0, step));
    }
    // Going down, one row enters the window and one leaves it.
    for (var row = 0; row < i32(ROWS); row++) {
        let pixel = top + vec2(0, row);
        sum += row_sum(pixel + vec2(0, 2));
        if all(vec2u(pixel) < textureDimensions(softened)) {
            textureStore(softened, pixel, sum / 25);
        }
        sum -= row_sum(pixel - vec2(0, 2));
    }
}

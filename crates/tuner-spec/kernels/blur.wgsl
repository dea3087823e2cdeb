// A 3×3 Gaussian blur. Each of its four samples lies between four texels, and so averages them.
@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var between: sampler;
@group(0) @binding(2) var blurred: texture_storage_2d<rgba8unorm, write>;

@compute @workgroup_size(8, 8)
fn blur(@builtin(global_invocation_id) id: vec3u) {
    let extent = textureDimensions(blurred);
    if any(id.xy >= extent) {
        return;
    }
    var sum = vec4f();
    for (var corner = 0u; corner < 4; corner++) {
        let place = vec2f(id.xy + vec2(corner % 2, corner / 2)) / vec2f(extent);
        sum += textureSampleLevel(picture, between, place, 0.0);
    }
    textureStore(blurred, id.xy, sum / 4);
}

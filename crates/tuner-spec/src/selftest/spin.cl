// Stirs numbers in place. No round can start before the last one ends, so the time follows `rounds`.
kernel void run(global uint *y, uint rounds) {
    uint value = y[get_global_id(0)];
    for (uint round = 0; round < rounds; round++) {
        value = (value ^ (value >> 7)) * 1664525u + round;
    }
    y[get_global_id(0)] = value;
}

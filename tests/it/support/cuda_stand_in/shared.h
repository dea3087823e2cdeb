// What the stand-ins for NVRTC and the driver, and the kernels between them, have to agree on.
#pragma once
#include <stddef.h>
#include <stdint.h>

// Where the running thread is, and how it waits for others. The driver fills it in.
struct StandInThread {
    struct Place { unsigned x, y, z; } thread, block, block_size, grid_size;
    void *dynamic_shared;
    void (*wait_for_block)();
    // Offers `value` to the warp, and returns what the thread in `lane` has offered.
    uint64_t (*shuffle)(uint64_t value, unsigned lane);
};

// A kernel or a variable. A library exports `stand_in_name_N` for the Nth name of its image.
struct StandInName {
    void *address;
    // The rest is for a variable, or else for a kernel.
    size_t variable_bytes;
    void (*call)(void *kernel, void **parameters);
    size_t parameter_count;
    size_t parameter_bytes[32];
};

// A stand-in's "cubin" is this, then one StandInFacts for each name, and then a shared library.
struct StandInImage {
    char magic[8];
    int architecture;
    bool has_barriers;
    size_t name_count, library_bytes;
};
#define STAND_IN_MAGIC "STANDIN"

// What NVIDIA's real compiler has made of one name.
struct StandInFacts {
    char lowered_name[1024];
    int most_threads, static_shared_bytes;
};

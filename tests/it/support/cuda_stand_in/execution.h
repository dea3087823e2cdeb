// Runs one launch on the CPU. Blocks run one after another, and a block's threads are fibers that
// take turns at each barrier.
#pragma once
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <vector>

#include "shared.h"

namespace execution {

const unsigned WARP = 32, MOST_THREADS = 1024;
const size_t STACK_BYTES = 256 << 10, MOST_SHARED_BYTES = 232448;
// Nothing is mapped this close to an allocation, so that a stray access faults.
const size_t GAP_BYTES = 64 << 20;

inline char *allocate_between_gaps(size_t bytes) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    char *start = (char *)mmap(nullptr, bytes + 2 * GAP_BYTES, PROT_NONE, flags, -1, 0);
    mprotect(start + GAP_BYTES, bytes, PROT_READ | PROT_WRITE);
    return start + GAP_BYTES;
}

inline void free_between_gaps(char *start, size_t bytes) { munmap(start - GAP_BYTES, bytes + 2 * GAP_BYTES); }

enum class State { Running, AtBarrier, Done };

struct Fiber {
    jmp_buf resume;
    bool exists;
    State state;
    uint64_t offered;
};

inline StandInThread thread;
inline Fiber fibers[MOST_THREADS];
inline unsigned current;
inline jmp_buf scheduler;
inline sigjmp_buf after_fault;
inline std::function<void()> run_thread;

inline void yield(State state) {
    fibers[current].state = state;
    if (!_setjmp(fibers[current].resume)) _longjmp(scheduler, 1);
}

inline uint64_t shuffle(uint64_t value, unsigned lane) {
    fibers[current].offered = value;
    yield(State::Running);
    uint64_t received = fibers[current / WARP * WARP + lane].offered;
    yield(State::Running);
    return received;
}

inline void fiber_main() {
    for (;;) {
        run_thread();
        yield(State::Done);
    }
}

inline void enter(unsigned index) {
    auto size = thread.block_size;
    current = index;
    thread.thread = {index % size.x, index / size.x % size.y, index / size.x / size.y};
}

// swapcontext makes a system call each time, so it only starts a fiber.
[[gnu::noinline]] inline void resume(unsigned index) {
    enter(index);
    if (_setjmp(scheduler)) return;
    if (fibers[index].exists) _longjmp(fibers[index].resume, 1);
    fibers[index].exists = true;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {allocate_between_gaps(STACK_BYTES), 0, STACK_BYTES};
    makecontext(&context, fiber_main, 0);
    setcontext(&context);
}

// Each warp runs as far as it can before the next one starts, so a missing barrier shows.
inline void run_block_in_fibers(unsigned threads) {
    for (unsigned index = 0; index < threads; index++) fibers[index].state = State::AtBarrier;
    for (bool is_waiting = true; is_waiting;) {
        is_waiting = false;
        for (unsigned first = 0; first < threads; first += WARP) {
            unsigned end = std::min(first + WARP, threads);
            for (State due = State::AtBarrier;; due = State::Running) {
                bool has_run = false;
                for (unsigned index = first; index < end; index++) {
                    if (fibers[index].state != due) continue;
                    resume(index);
                    has_run = is_waiting = true;
                }
                if (!has_run) break;
            }
        }
    }
}

struct Launch {
    StandInThread::Place grid, block;
    size_t dynamic_shared_bytes;
    bool has_barriers;
    std::function<void()> run_thread;
};

inline void run_blocks(const Launch &launch) {
    unsigned threads = launch.block.x * launch.block.y * launch.block.z;
    auto &at = thread.block;
    for (at.z = 0; at.z < launch.grid.z; at.z++)
        for (at.y = 0; at.y < launch.grid.y; at.y++)
            for (at.x = 0; at.x < launch.grid.x; at.x++) {
                if (launch.has_barriers) {
                    run_block_in_fibers(threads);
                    continue;
                }
                for (unsigned index = 0; index < threads; index++) {
                    enter(index);
                    run_thread();
                }
            }
}

// It returns whether the kernel kept to memory that exists.
inline bool run(const Launch &launch) {
    // Dynamic shared memory ends where a gap begins.
    const size_t shared_room = 256 << 10;
    static char *shared = allocate_between_gaps(shared_room);
    thread.dynamic_shared = shared + shared_room - (launch.dynamic_shared_bytes + 15) / 16 * 16;
    thread.grid_size = launch.grid;
    thread.block_size = launch.block;
    thread.wait_for_block = [] { yield(State::AtBarrier); };
    thread.shuffle = shuffle;
    run_thread = launch.run_thread;

    struct sigaction catching = {}, earlier;
    catching.sa_handler = [](int) { siglongjmp(after_fault, 1); };
    sigaction(SIGSEGV, &catching, &earlier);
    volatile bool has_faulted = true;
    if (!sigsetjmp(after_fault, 1)) {
        run_blocks(launch);
        has_faulted = false;
    }
    sigaction(SIGSEGV, &earlier, nullptr);
    return !has_faulted;
}

}

// Stands in for NVIDIA's driver, for tests only. It is compiled against NVIDIA's own cuda.h, runs
// kernels on the CPU, and holds its caller to that header's rules on contexts, limits and errors.
//
// Queued work runs only when it is waited for, so a missing wait shows. A call that breaks a rule is
// also noted in the file STAND_IN_MISUSE, because a caller may ignore its result. STAND_IN_QUIRK is
// `slice`, `cuda-11`, `stub` or `mismatch`.
#include <cuda.h>
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <chrono>
#include <deque>
#include <fstream>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "execution.h"

using Clock = std::chrono::steady_clock;

struct CUctx_st {
    int retained;
};

struct CUstream_st {
    std::deque<std::function<void()>> queued;
};

struct CUevent_st {
    bool is_recorded, is_complete;
    Clock::time_point time;
};

struct CUfunc_st {
    StandInFacts facts;
    StandInName *name;
    bool has_barriers;
    int most_dynamic_shared_bytes;
};

struct CUmod_st {
    void *library;
    std::map<std::string, CUfunc_st> names;
};

namespace {

const size_t MEMORY_BYTES = size_t(2) << 30;
const int USUAL_SHARED_BYTES = 48 << 10;
const std::map<CUdevice_attribute, int> ATTRIBUTES = {
    {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 1024},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 1024},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 64},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 2147483647},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 65535},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 65535},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, execution::MOST_SHARED_BYTES},
    {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
    {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 1},
    {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 1 << 20},
    {CU_DEVICE_ATTRIBUTE_INTEGRATED, 0},
    {CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, 0},
    {CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, 0xee},
    {CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, 0},
    {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
    {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0},
};

std::mutex mutex;
bool is_initialized;
// Once a kernel has faulted, all further work in the process gives this.
CUresult sticky_error;
CUctx_st primary_context;
thread_local std::vector<CUcontext> context_stack;
CUstream_st default_stream;
std::set<CUstream> streams = {&default_stream};
std::set<CUevent> events;
std::set<CUmodule> modules;
std::set<CUfunction> functions;
// The length of each allocation and of each variable, by its address.
std::map<CUdeviceptr, size_t> allocations, variables;

bool has_quirk(const std::string &quirk) {
    const char *given = getenv("STAND_IN_QUIRK");
    return given && quirk == given;
}

CUresult misuse(CUresult result, const char *function, const char *rule) {
    if (const char *file = getenv("STAND_IN_MISUSE")) {
        std::ofstream(file, std::ios::app) << function << " needs " << rule << "\n";
    }
    return result;
}

#define REQUIRE(rule, error) \
    if (!(rule)) return misuse(CUDA_ERROR_##error, __func__, #rule)
#define ENTER() \
    std::lock_guard<std::mutex> lock(mutex); \
    REQUIRE(is_initialized, NOT_INITIALIZED)
#define ENTER_DEVICE(device) \
    ENTER(); \
    REQUIRE(device == 0, INVALID_DEVICE)
#define ENTER_CONTEXT() \
    ENTER(); \
    REQUIRE(!context_stack.empty(), INVALID_CONTEXT); \
    REQUIRE(context_stack.back()->retained > 0, CONTEXT_IS_DESTROYED); \
    if (sticky_error) return sticky_error
#define ENTER_STREAM(stream) \
    ENTER_CONTEXT(); \
    if (!stream) stream = &default_stream; \
    REQUIRE(streams.count(stream), INVALID_HANDLE)

void drain(CUstream stream) {
    for (; !stream->queued.empty(); stream->queued.pop_front()) {
        if (!sticky_error) stream->queued.front()();
    }
}

void drain_all() {
    for (CUstream stream : streams) drain(stream);
}

bool is_device_memory(CUdeviceptr start, size_t bytes) {
    for (const auto *ranges : {&allocations, &variables}) {
        auto range = ranges->upper_bound(start);
        if (range == ranges->begin()) continue;
        --range;
        if (start + bytes <= range->first + range->second) return true;
    }
    return false;
}

size_t free_bytes() {
    size_t left = MEMORY_BYTES;
    for (auto [address, bytes] : allocations) left -= bytes;
    return left;
}

bool is_within(StandInThread::Place place, CUdevice_attribute limit_of_x) {
    unsigned lengths[] = {place.x, place.y, place.z};
    for (int axis = 0; axis < 3; axis++) {
        unsigned limit = ATTRIBUTES.at(CUdevice_attribute(limit_of_x + axis));
        if (lengths[axis] == 0 || lengths[axis] > limit) return false;
    }
    return true;
}

}

CUresult cuInit(unsigned flags) {
    std::lock_guard<std::mutex> lock(mutex);
    REQUIRE(flags == 0, INVALID_VALUE);
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible && strcmp(visible, "0") != 0) return CUDA_ERROR_NO_DEVICE;
    if (has_quirk("crash")) abort();
    if (has_quirk("stub")) return CUDA_ERROR_STUB_LIBRARY;
    if (has_quirk("mismatch")) return CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
    is_initialized = true;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    *version = has_quirk("cuda-11") ? 11080 : 12040;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
    switch (error) {
    case CUDA_ERROR_ILLEGAL_ADDRESS: *name = "CUDA_ERROR_ILLEGAL_ADDRESS"; return CUDA_SUCCESS;
    case CUDA_ERROR_OUT_OF_MEMORY: *name = "CUDA_ERROR_OUT_OF_MEMORY"; return CUDA_SUCCESS;
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH: *name = "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"; return CUDA_SUCCESS;
    default: *name = nullptr; return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuGetErrorString(CUresult error, const char **text) {
    CUresult result = cuGetErrorName(error, text);
    if (result == CUDA_SUCCESS) *text = "the stand-in says no";
    return result;
}

CUresult cuDeviceGetCount(int *count) {
    ENTER();
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    ENTER_DEVICE(ordinal);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
    ENTER_DEVICE(device);
    snprintf(name, length, "Stand-in for CUDA");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    ENTER_DEVICE(device);
    memset(uuid->bytes, 0x11, sizeof uuid->bytes);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
    ENTER_DEVICE(device);
    memset(uuid->bytes, has_quirk("slice") ? 0x22 : 0x11, sizeof uuid->bytes);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    ENTER_DEVICE(device);
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) {
        *value = has_quirk("prohibited") ? CU_COMPUTEMODE_PROHIBITED : CU_COMPUTEMODE_DEFAULT;
        return CUDA_SUCCESS;
    }
    REQUIRE(ATTRIBUTES.count(attribute), INVALID_VALUE);
    *value = ATTRIBUTES.at(attribute);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    ENTER_DEVICE(device);
    *bytes = MEMORY_BYTES;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    ENTER_DEVICE(device);
    if (sticky_error) return sticky_error;
    primary_context.retained++;
    *context = &primary_context;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    ENTER_DEVICE(device);
    REQUIRE(primary_context.retained > 0, INVALID_CONTEXT);
    if (--primary_context.retained > 0 || sticky_error) return CUDA_SUCCESS;
    // The driver would free these itself, but their owner would then hold handles that are no more.
    REQUIRE(allocations.empty() && modules.empty() && events.empty() && streams.size() == 1, INVALID_VALUE);
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
    ENTER();
    REQUIRE(context == &primary_context && context->retained > 0, INVALID_CONTEXT);
    context_stack.push_back(context);
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    ENTER();
    REQUIRE(!context_stack.empty(), INVALID_CONTEXT);
    *context = context_stack.back();
    context_stack.pop_back();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    ENTER_CONTEXT();
    *device = 0;
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *free, size_t *total) {
    ENTER_CONTEXT();
    *free = free_bytes();
    *total = MEMORY_BYTES;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
    ENTER_CONTEXT();
    REQUIRE(bytes > 0, INVALID_VALUE);
    if (bytes > free_bytes()) return CUDA_ERROR_OUT_OF_MEMORY;
    char *start = execution::allocate_between_gaps(bytes);
    // New memory is not cleared.
    memset(start, 0xa5, bytes);
    *address = CUdeviceptr(start);
    allocations[*address] = bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
    ENTER_CONTEXT();
    REQUIRE(allocations.count(address), INVALID_VALUE);
    drain_all();
    execution::free_between_gaps((char *)address, allocations[address]);
    allocations.erase(address);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    ENTER_STREAM(stream);
    REQUIRE(is_device_memory(to, bytes), INVALID_VALUE);
    stream->queued.push_back([=] { memcpy((void *)to, from, bytes); });
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    ENTER_STREAM(stream);
    REQUIRE(is_device_memory(from, bytes), INVALID_VALUE);
    stream->queued.push_back([=] { memcpy(to, (void *)from, bytes); });
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    ENTER_STREAM(stream);
    REQUIRE(is_device_memory(to, bytes) && is_device_memory(from, bytes), INVALID_VALUE);
    stream->queued.push_back([=] { memcpy((void *)to, (void *)from, bytes); });
    return CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
    ENTER_STREAM(stream);
    REQUIRE(is_device_memory(to, bytes), INVALID_VALUE);
    stream->queued.push_back([=] { memset((void *)to, value, bytes); });
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    ENTER_CONTEXT();
    StandInImage header;
    REQUIRE(memcmp(image, STAND_IN_MAGIC, sizeof header.magic) == 0, INVALID_IMAGE);
    memcpy(&header, image, sizeof header);
    REQUIRE(header.architecture == 90, NO_BINARY_FOR_GPU);
    auto *facts = (const StandInFacts *)((const char *)image + sizeof header);

    // The file stays open, or the loader would take a later one with its number for the same.
    int file = memfd_create("kernel", MFD_CLOEXEC);
    REQUIRE(write(file, facts + header.name_count, header.library_bytes) > 0, OUT_OF_MEMORY);
    void *library = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW | RTLD_LOCAL);
    REQUIRE(library, INVALID_IMAGE);
    *(StandInThread **)dlsym(library, "stand_in_thread") = &execution::thread;

    *module = *modules.insert(new CUmod_st{library}).first;
    for (size_t index = 0; index < header.name_count; index++) {
        auto *name = (StandInName *)dlsym(library, ("stand_in_name_" + std::to_string(index)).c_str());
        int dynamic_shared_bytes = USUAL_SHARED_BYTES - facts[index].static_shared_bytes;
        CUfunc_st &own = (*module)->names[facts[index].lowered_name];
        own = {facts[index], name, header.has_barriers, dynamic_shared_bytes};
        if (name->call) functions.insert(&own);
        else variables[CUdeviceptr(name->address)] = name->variable_bytes;
    }
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
    ENTER_CONTEXT();
    REQUIRE(modules.erase(module), INVALID_HANDLE);
    drain_all();
    for (auto &[lowered_name, own] : module->names) {
        functions.erase(&own);
        variables.erase(CUdeviceptr(own.name->address));
    }
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    ENTER_CONTEXT();
    REQUIRE(modules.count(module), INVALID_HANDLE);
    REQUIRE(module->names.count(name) && module->names[name].name->call, NOT_FOUND);
    *function = &module->names[name];
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name) {
    ENTER_CONTEXT();
    REQUIRE(modules.count(module), INVALID_HANDLE);
    if (!module->names.count(name)) {
        // It was not named to the compiler, but both compilers lower a name in the same way.
        void *found = dlsym(module->library, name), *symbol;
        Dl_info info;
        if (!found || !dladdr1(found, &info, &symbol, RTLD_DL_SYMENT)) return CUDA_ERROR_NOT_FOUND;
        module->names[name].name = new StandInName{found, ((ElfW(Sym) *)symbol)->st_size};
        variables[CUdeviceptr(found)] = module->names[name].name->variable_bytes;
    }
    REQUIRE(!module->names[name].name->call, NOT_FOUND);
    *address = CUdeviceptr(module->names[name].name->address);
    *bytes = module->names[name].name->variable_bytes;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
    ENTER_CONTEXT();
    REQUIRE(functions.count(function), INVALID_HANDLE);
    const std::map<CUfunction_attribute, int> known = {
        {CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function->facts.most_threads},
        {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function->facts.static_shared_bytes},
        {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function->most_dynamic_shared_bytes},
    };
    REQUIRE(known.count(attribute), INVALID_VALUE);
    *value = known.at(attribute);
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    ENTER_CONTEXT();
    REQUIRE(functions.count(function), INVALID_HANDLE);
    REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, INVALID_VALUE);
    REQUIRE(size_t(value) + function->facts.static_shared_bytes <= execution::MOST_SHARED_BYTES, INVALID_VALUE);
    function->most_dynamic_shared_bytes = value;
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra) {
    ENTER_STREAM(stream);
    REQUIRE(functions.count(function), INVALID_HANDLE);
    execution::Launch launch = {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, function->has_barriers};
    StandInName *kernel = function->name;
    REQUIRE(is_within(launch.grid, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X), INVALID_VALUE);
    REQUIRE(is_within(launch.block, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X), INVALID_VALUE);
    REQUIRE(int(block_x * block_y * block_z) <= function->facts.most_threads, LAUNCH_OUT_OF_RESOURCES);
    REQUIRE(shared_bytes <= unsigned(function->most_dynamic_shared_bytes), INVALID_VALUE);
    REQUIRE(!extra && (parameters || kernel->parameter_count == 0), INVALID_VALUE);

    // The parameters are copied before this returns.
    std::vector<std::vector<char>> copies;
    for (size_t index = 0; index < kernel->parameter_count; index++) {
        copies.emplace_back((char *)parameters[index], (char *)parameters[index] + kernel->parameter_bytes[index]);
    }
    stream->queued.push_back([=]() mutable {
        std::vector<void *> pointers;
        for (auto &copy : copies) pointers.push_back(copy.data());
        launch.run_thread = [&] { kernel->call(kernel->address, pointers.data()); };
        if (!execution::run(launch)) sticky_error = CUDA_ERROR_ILLEGAL_ADDRESS;
    });
    return CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
    ENTER_STREAM(stream);
    stream->queued.push_back([=] { function(data); });
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    ENTER_CONTEXT();
    REQUIRE(flags == CU_STREAM_DEFAULT || flags == CU_STREAM_NON_BLOCKING, INVALID_VALUE);
    *stream = *streams.insert(new CUstream_st).first;
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
    ENTER_CONTEXT();
    REQUIRE(stream != &default_stream && streams.erase(stream), INVALID_HANDLE);
    drain(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
    ENTER_STREAM(stream);
    drain(stream);
    return sticky_error;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    ENTER_CONTEXT();
    REQUIRE(flags == CU_EVENT_DEFAULT, INVALID_VALUE);
    *event = *events.insert(new CUevent_st{}).first;
    return CUDA_SUCCESS;
}

// Its memory stays, because a stream may still have to pass it.
CUresult cuEventDestroy(CUevent event) {
    ENTER_CONTEXT();
    REQUIRE(events.erase(event), INVALID_HANDLE);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    ENTER_STREAM(stream);
    REQUIRE(events.count(event), INVALID_HANDLE);
    event->is_recorded = true;
    event->is_complete = false;
    stream->queued.push_back([=] {
        event->is_complete = true;
        event->time = Clock::now();
    });
    return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    ENTER_CONTEXT();
    REQUIRE(events.count(start) && events.count(end), INVALID_HANDLE);
    REQUIRE(start->is_recorded && end->is_recorded, INVALID_HANDLE);
    REQUIRE(start->is_complete && end->is_complete, NOT_READY);
    *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count();
    return CUDA_SUCCESS;
}

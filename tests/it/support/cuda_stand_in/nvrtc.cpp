// Stands in for NVRTC, for tests only. It passes every call on to NVIDIA's real one, so that errors,
// names and figures are real. But its "cubin" is the same source compiled for the CPU.
#include <dlfcn.h>
#include <nvrtc.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <regex>
#include <sstream>
#include <string>
#include <vector>

#include "shared.h"

#define REAL(name) ((decltype(&name))dlsym(real_library(), #name))

struct _nvrtcProgram {
    nvrtcProgram real;
    std::string source, image;
    std::vector<std::string> names;
};

static void *real_library() {
    static void *library = dlopen(REAL_NVRTC, RTLD_NOW | RTLD_LOCAL);
    return library;
}

static std::string fetch(nvrtcProgram real, nvrtcResult (*size)(nvrtcProgram, size_t *),
                         nvrtcResult (*get)(nvrtcProgram, char *)) {
    size_t length = 0;
    size(real, &length);
    std::string text(length, 0);
    get(real, text.data());
    return text;
}

// The part of `text` from `start` up to the next `end`.
static std::string between(const std::string &text, const std::string &start, const std::string &end) {
    size_t from = text.find(start);
    if (from == std::string::npos) return "";
    return text.substr(from, text.find(end, from + start.size()) - from);
}

static int number_in(const std::string &text, const char *pattern, int otherwise) {
    std::smatch found;
    return std::regex_search(text, found, std::regex(pattern)) ? std::stoi(found[1]) : otherwise;
}

static StandInFacts facts_of(nvrtcProgram real, const std::string &name) {
    StandInFacts facts = {};
    const char *lowered = "";
    REAL(nvrtcGetLoweredName)(real, name.c_str(), &lowered);
    strncpy(facts.lowered_name, lowered, sizeof facts.lowered_name - 1);

    std::string ptx = fetch(real, REAL(nvrtcGetPTXSize), REAL(nvrtcGetPTX));
    std::string log = fetch(real, REAL(nvrtcGetProgramLogSize), REAL(nvrtcGetProgramLog));
    std::string heading = between(ptx, std::string(".entry ") + lowered + "(", "{");
    std::string usage = between(log, std::string("entry function '") + lowered + "'", "Compile time");
    int by_registers = 65536 / number_in(usage, "Used (\\d+) register", 1) / 32 * 32;
    facts.most_threads = std::min({1024, by_registers, number_in(heading, "maxntid (\\d+)", 1024)});
    facts.static_shared_bytes = number_in(usage, "(\\d+) bytes smem", 0);
    return facts;
}

static std::string host_source(const _nvrtcProgram &program) {
    static const std::regex cuda_header("#include <(cuda_|device_)\\w+\\.h>");
    static const std::regex dynamic_shared("extern __shared__ (.+) (\\w+)\\[\\];");
    std::istringstream lines(program.source);
    std::string text, line;
    while (std::getline(lines, line)) {
        line = std::regex_replace(line, cuda_header, "");
        text += std::regex_replace(line, dynamic_shared, "$1 *$2 = ($1 *)stand_in_thread->dynamic_shared;") + "\n";
    }
    for (size_t index = 0; index < program.names.size(); index++) {
        text += "extern \"C\" { StandInName stand_in_name_" + std::to_string(index) +
                " = stand_in_describe(" + program.names[index] + "); }\n";
    }
    return text;
}

// It is empty if the host's compiler fails, whose messages then go to stderr.
static std::string compile_for_host(const std::string &source, const std::vector<std::string> &options) {
    std::string folder = std::filesystem::temp_directory_path() / "stand-in-XXXXXX";
    if (!mkdtemp(folder.data())) return "";
    std::ofstream(folder + "/kernel.cpp") << source;
    std::ofstream arguments(folder + "/arguments");
    for (const std::string &option : options) {
        if (option.rfind("-D", 0) == 0) arguments << option << "\n";
    }
    arguments << "-include \"" KERNEL_HEADER "\"" << std::endl;
    std::string command = "cd '" + folder + "' && PATH=/usr/bin:/bin g++ -std=c++17 -O1 -w -shared -fPIC "
                          "-fno-gnu-unique -Wl,-Bsymbolic @arguments kernel.cpp -o kernel.so";
    std::ostringstream library;
    if (system(command.c_str()) == 0) library << std::ifstream(folder + "/kernel.so").rdbuf();
    std::filesystem::remove_all(folder);
    return library.str();
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options) {
    nvrtcResult result = REAL(nvrtcCompileProgram)(program->real, count, options);
    if (result != NVRTC_SUCCESS) return result;
    std::string library = compile_for_host(host_source(*program), {options, options + count});
    if (library.empty()) return NVRTC_ERROR_INTERNAL_ERROR;

    std::string ptx = fetch(program->real, REAL(nvrtcGetPTXSize), REAL(nvrtcGetPTX));
    StandInImage header = {STAND_IN_MAGIC};
    header.architecture = number_in(between(ptx, ".target", "\n"), "sm_(\\d+)", 0);
    header.has_barriers = ptx.find(".sync") != std::string::npos;
    header.name_count = program->names.size();
    header.library_bytes = library.size();
    program->image.assign((char *)&header, sizeof header);
    for (const std::string &name : program->names) {
        StandInFacts facts = facts_of(program->real, name);
        program->image.append((char *)&facts, sizeof facts);
    }
    program->image += library;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *size) {
    *size = program->image.size();
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *cubin) {
    program->image.copy(cubin, program->image.size());
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name, int count,
                               const char *const *headers, const char *const *header_names) {
    *program = new _nvrtcProgram{nullptr, source};
    return REAL(nvrtcCreateProgram)(&(*program)->real, source, name, count, headers, header_names);
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
    nvrtcResult result = REAL(nvrtcDestroyProgram)(&(*program)->real);
    delete *program;
    return result;
}

nvrtcResult nvrtcAddNameExpression(nvrtcProgram program, const char *const name) {
    program->names.push_back(name);
    return REAL(nvrtcAddNameExpression)(program->real, name);
}

nvrtcResult nvrtcGetLoweredName(nvrtcProgram program, const char *const name, const char **lowered) {
    return REAL(nvrtcGetLoweredName)(program->real, name, lowered);
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t *size) { return REAL(nvrtcGetPTXSize)(program->real, size); }

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char *ptx) { return REAL(nvrtcGetPTX)(program->real, ptx); }

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *size) {
    return REAL(nvrtcGetProgramLogSize)(program->real, size);
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log) {
    return REAL(nvrtcGetProgramLog)(program->real, log);
}

nvrtcResult nvrtcVersion(int *major, int *minor) { return REAL(nvrtcVersion)(major, minor); }

nvrtcResult nvrtcGetNumSupportedArchs(int *count) { return REAL(nvrtcGetNumSupportedArchs)(count); }

nvrtcResult nvrtcGetSupportedArchs(int *architectures) { return REAL(nvrtcGetSupportedArchs)(architectures); }

// The code that a program registers or loads, and its launches.
#include <algorithm>
#include <list>
#include <sstream>
#include <utility>

#include "recorder/image.h"
#include "recorder/stand_in/device.h"
#include "recorder/stand_in/stand_in.h"
#include "recorder/unpack.h"

namespace syncprove::recorder {

CUDA_ENTRY Status cudaMemcpy(void* to, const void* from, size_t bytes);

namespace {

constexpr uint32_t kMostThreads = 1024, kDefaultSharedBytes = 48 * 1024;

struct Module;

struct Function {
  Module* module;
  Kernel kernel;
  bool is_read = false;
  bool has_code = true;
  uint32_t most_dynamic_shared_bytes = kDefaultSharedBytes;
};

struct Module {
  std::shared_ptr<Image> image;
  std::map<std::string, Function> functions;
  std::optional<std::string> ptx;  ///< Any that it has, as all targets agree on the parameters

  std::vector<Code> codes() const {
    std::vector<Code> all;
    for (const std::string_view piece : image->pieces()) std::ranges::copy(codes_in(piece), std::back_inserter(all));
    return all;
  }
};

struct Registry {
  std::list<Module> modules;
  std::unordered_map<const void*, Function*> functions;  ///< By host stub and by handle
  std::unordered_map<const void*, std::span<char>> variables;
};

Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

thread_local std::vector<LaunchConfig> pending_launches;

Module* add_module(std::shared_ptr<Image> image) {
  const std::lock_guard lock(state_mutex());
  return &registry().modules.emplace_back(Module{std::move(image)});
}

Function* add_function(Module& module, const char* name) {
  Function* function = &module.functions.try_emplace(name, Function{&module, {module.image, name}}).first->second;
  return registry().functions[function] = function;
}

const std::string& ptx_of(Module& module) {
  if (module.ptx) return *module.ptx;
  const std::string_view first = module.image->pieces()[0];
  module.ptx = is_fat_binary(first) || is_cubin(first) ? "" : first;
  for (const Code& code : module.codes()) *module.ptx += code.is_ptx ? unpack_ptx(code) : "";
  return *module.ptx;
}

/// From a list such as `.param .u32 n, .param .align 8 .b8 s[24]`. Nothing if there is no such kernel.
std::optional<std::vector<Kernel::Parameter>> parameters_in(const std::string& ptx, const std::string& name) {
  const std::string start = ".entry " + name;
  size_t at = ptx.find(start);
  while (at != std::string::npos && std::string_view("( \t\r\n").find(ptx[at + start.size()]) == std::string::npos)
    at = ptx.find(start, at + 1);
  if (at == std::string::npos) return std::nullopt;
  std::vector<Kernel::Parameter> parameters;
  std::istringstream list(ptx.substr(at, ptx.find_first_of("){", at) - at));
  size_t end = 0;
  for (std::string item; std::getline(list, item, ',') && item.find(".param") != std::string::npos;) {
    size_t element = 0, alignment = 0;
    std::istringstream words(item.substr(item.find(".param")));
    // An alignment after the type is that of what a pointer addresses.
    for (std::string word; element == 0 && words >> word;) {
      if (word == ".align") words >> alignment;
      if (word.size() > 2 && word[0] == '.') element = std::strtoul(&word[2], nullptr, 10) / 8;
    }
    const size_t bracket = item.find('[');
    const size_t bytes = element * (bracket == std::string::npos ? 1 : std::strtoul(&item[bracket + 1], nullptr, 10));
    alignment = std::max({alignment, element, size_t{1}});
    parameters.push_back({(end + alignment - 1) / alignment * alignment, bytes});
    end = parameters.back().offset + bytes;
  }
  return parameters;
}

Function* find_function(const void* key) {
  const auto found = registry().functions.find(key);
  if (found == registry().functions.end()) return nullptr;
  Function& function = *found->second;
  if (std::exchange(function.is_read, true)) return &function;
  Kernel& kernel = function.kernel;
  kernel.device = device_architecture();
  kernel.parameters = parameters_in(ptx_of(*function.module), kernel.name).value_or(kernel.parameters);
  const std::vector<Code> codes = function.module->codes();
  function.has_code = codes.empty() || code_for(codes, kernel.device) != nullptr;
  return &function;
}

Status launch(const void* function, const Launch& launch, Handle stream) {
  const std::lock_guard lock(state_mutex());
  const Status status = validate(function, launch);
  if (status == kSuccess) record_launch(*find_kernel(function), launch, stream);
  return status;
}

std::span<char> variable(const void* symbol) {
  const std::lock_guard lock(state_mutex());
  const auto found = registry().variables.find(symbol);
  return found == registry().variables.end() ? std::span<char>() : found->second;
}

}  // namespace

unsigned newest_loaded_architecture() {
  unsigned newest = 0;
  for (const Module& module : registry().modules) {
    for (const Code& code : module.codes()) newest = std::max(newest, code.architecture);
  }
  return newest;
}

Kernel* find_kernel(const void* function) {
  Function* found = find_function(function);
  return found == nullptr ? nullptr : &found->kernel;
}

Status validate(const void* function, const Launch& launch) {
  const Function* found = find_function(function);
  if (found == nullptr) return fail(kInvalidFunction);
  const auto refuse = [&](Status status, const std::string& cause) {
    report_problem("a launch of " + found->kernel.name + " failed, as on a GPU: " + cause);
    return fail(status);
  };
  if (!found->has_code) {
    return refuse(kNoCodeForDevice, "it has no code for sm_" + std::to_string(device_architecture()) +
                                        ", and `--arch` chooses another device");
  }
  if (std::ranges::count(launch.grid, 0) + std::ranges::count(launch.block, 0) != 0) return fail(kInvalidConfiguration);
  const auto [x, y, z] = launch.block;
  if (std::max(x, y) > kMostThreads || z > 64 || x * y * z > kMostThreads)
    return refuse(kInvalidConfiguration, "its block is too large");
  if (launch.shared_bytes > found->most_dynamic_shared_bytes)
    return refuse(kInvalidValue, "it has more dynamic shared memory than cudaFuncSetAttribute allowed");
  return kSuccess;
}

// What the code that nvcc generates calls.

CUDA_ENTRY Module* __cudaRegisterFatBinary(const void* wrapper) { return add_module(std::make_shared<Image>(wrapper)); }
CUDA_ENTRY char __cudaInitModule() { return 1; }

CUDA_ENTRY void __cudaUnregisterFatBinary(Module* module) {
  const std::lock_guard lock(state_mutex());
  std::erase_if(registry().functions, [&](const auto& entry) { return entry.second->module == module; });
  registry().modules.remove_if([&](const Module& other) { return &other == module; });
}

CUDA_ENTRY void __cudaRegisterFunction(Module* module, const void* stub, char*, const char* name) {
  const std::lock_guard lock(state_mutex());
  Function* function = add_function(*module, name);
  registry().functions.try_emplace(stub, function);
}

CUDA_ENTRY void __cudaRegisterVar(Module*, const void* symbol, char*, const char*, int, size_t bytes) {
  const std::lock_guard lock(state_mutex());
  registry().variables[symbol] = {static_cast<char*>(allocate(bytes)), bytes};
}

CUDA_ENTRY void __cudaRegisterManagedVar(Module*, void** address, char*, const char*, int, size_t bytes) {
  const std::lock_guard lock(state_mutex());
  *address = allocate(bytes);
  registry().variables[*address] = {static_cast<char*>(*address), bytes};
}

CUDA_ENTRY unsigned __cudaPushCallConfiguration(Extents grid, Extents block, size_t shared_bytes, Handle stream) {
  pending_launches.push_back({grid.all(), block.all(), static_cast<uint32_t>(shared_bytes), stream});
  return 0;
}

CUDA_ENTRY Status __cudaPopCallConfiguration(Dim3* grid, Dim3* block, size_t* shared_bytes, Handle* stream) {
  if (pending_launches.empty()) return fail(kMissingConfiguration);
  const LaunchConfig& config = pending_launches.back();
  std::tie(*grid, *block, *shared_bytes, *stream) =
      std::tie(config.grid, config.block, config.shared_bytes, config.stream);
  pending_launches.pop_back();
  return kSuccess;
}

// Modules and libraries that are loaded at run time.

CUDA_ENTRY Status cuModuleLoadData(Module** result, const void* image) {
  return image == nullptr ? fail(kInvalidValue) : give(result, add_module(std::make_shared<Image>(image)));
}

CUDA_ENTRY Status cuModuleLoad(Module** result, const char* path) {
  std::shared_ptr<Image> image = Image::from_file(path);
  return image->pieces()[0].empty() ? fail(kFileNotFound) : give(result, add_module(std::move(image)));
}

CUDA_ENTRY Status cuModuleUnload(Module* module) {
  __cudaUnregisterFatBinary(module);
  return kSuccess;
}

CUDA_ENTRY Status cuModuleGetFunction(Function** result, Module* module, const char* name) {
  const std::lock_guard lock(state_mutex());
  if (!ptx_of(*module).empty() && !parameters_in(ptx_of(*module), name)) return fail(kNotFound);
  return give(result, add_function(*module, name));
}

// Functions, by their stubs or their handles.

CUDA_ENTRY Status cudaGetKernel(Function** result, const void* function) {
  const std::lock_guard lock(state_mutex());
  Function* found = find_function(function);
  return found == nullptr ? fail(kInvalidFunction) : give(result, found);
}

CUDA_ENTRY Status cudaFuncSetAttribute(const void* function, int attribute, uint32_t value) {
  const std::lock_guard lock(state_mutex());
  Function* found = find_function(function);
  if (found == nullptr) return fail(kInvalidFunction);
  if (attribute == kMaxDynamicShared && value > most_shared_bytes()) return fail(kInvalidValue);
  if (attribute == kMaxDynamicShared) found->most_dynamic_shared_bytes = value;
  if (attribute >= kClusterWidth && attribute <= kClusterDepth)
    found->kernel.cluster[attribute - kClusterWidth] = value;
  return kSuccess;
}

/// CUB and Thrust choose their tuning by the versions.
CUDA_ENTRY Status cudaFuncGetAttributes(FunctionAttributes* result, const void* function) {
  const std::lock_guard lock(state_mutex());
  const Function* found = find_function(function);
  if (found == nullptr) return fail(kInvalidFunction);
  const std::vector<Code> codes = found->module->codes();
  const Code* code = code_for(codes, device_architecture());
  const int version = static_cast<int>(code == nullptr ? device_architecture() : code->architecture);
  return give(result, {.threads = kMostThreads,
                       .registers = 32,
                       .ptx_version = version,
                       .binary_version = version,
                       .most_dynamic_shared_bytes = static_cast<int>(found->most_dynamic_shared_bytes)});
}

CUDA_ENTRY Status cudaLaunchKernel(const void* function, Extents grid, Extents block, void** arguments,
                                   size_t shared_bytes, Handle stream) {
  return launch(function, {grid.all(), block.all(), static_cast<uint32_t>(shared_bytes), arguments}, stream);
}

CUDA_ENTRY Status cudaLaunchCooperativeKernel(const void* function, Extents grid, Extents block, void** arguments,
                                              size_t shared_bytes, Handle stream) {
  Launch cooperative{grid.all(), block.all(), static_cast<uint32_t>(shared_bytes), arguments};
  cooperative.is_cooperative = true;
  return launch(function, cooperative, stream);
}

CUDA_ENTRY Status cudaLaunchKernelExC(const LaunchConfig* config, const void* function, void** arguments) {
  return launch(function, launch_of(*config, arguments, nullptr), config->stream);
}

CUDA_ENTRY Status cuLaunchKernelEx(const LaunchConfig* config, const void* function, void** arguments, void** extra) {
  return launch(function, launch_of(*config, arguments, extra), config->stream);
}

CUDA_ENTRY Status cuLaunchKernel(const void* function, uint32_t grid_x, uint32_t grid_y, uint32_t grid_z, uint32_t x,
                                 uint32_t y, uint32_t z, uint32_t shared_bytes, Handle stream, void** arguments,
                                 void** extra) {
  return launch(function, {{grid_x, grid_y, grid_z}, {x, y, z}, shared_bytes, arguments, extra}, stream);
}

CUDA_ENTRY Status cuLaunchCooperativeKernel(const void* function, uint32_t grid_x, uint32_t grid_y, uint32_t grid_z,
                                            uint32_t x, uint32_t y, uint32_t z, uint32_t shared_bytes, Handle stream,
                                            void** arguments) {
  return cudaLaunchCooperativeKernel(function, {grid_x, grid_y, grid_z}, {x, y, z}, arguments, shared_bytes, stream);
}

// Variables.

CUDA_ENTRY Status cudaGetSymbolAddress(void** result, const void* symbol) {
  return variable(symbol).empty() ? fail(kInvalidSymbol) : give(result, variable(symbol).data());
}

CUDA_ENTRY Status cudaGetSymbolSize(size_t* result, const void* symbol) {
  return variable(symbol).empty() ? fail(kInvalidSymbol) : give(result, variable(symbol).size());
}

CUDA_ENTRY Status cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset) {
  const std::span<char> to = variable(symbol);
  return offset + bytes > to.size() ? fail(kInvalidValue) : cudaMemcpy(to.data() + offset, from, bytes);
}

CUDA_ENTRY Status cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset) {
  const std::span<char> from = variable(symbol);
  return offset + bytes > from.size() ? fail(kInvalidValue) : cudaMemcpy(to, from.data() + offset, bytes);
}

}  // namespace syncprove::recorder

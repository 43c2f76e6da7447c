// The recorder for a machine with a GPU. The driver loads it from CUDA_INJECTION64_PATH, and it then hears of the
// program's calls through CUPTI, whichever way the program was linked.
#include <dlfcn.h>

#include <sstream>

#include "recorder/cupti/graphs.h"
#include "recorder/image.h"
#include "recorder/protocol.h"

namespace syncprove::recorder {
namespace {

struct Recorder {
  Kernels kernels;
  Graphs graphs{kernels};
  std::unordered_map<Handle, std::vector<std::string>> links;
};

Recorder& recorder() {
  static auto* const instance = new Recorder;
  return *instance;
}

/// Most calls are read only in their leading arguments, which each take a word.
template <class T = Handle>
T argument(const CallbackData& call, size_t index) {
  return *reinterpret_cast<const T*>(static_cast<const Handle*>(call.arguments) + index);
}

Handle result(const CallbackData& call) { return *argument<Handle*>(call, 0); }

/// A `_ptsz` call's default stream is the thread's own.
Handle stream_of(const CallbackData& call, Handle stream) {
  constexpr uintptr_t kLegacy = 1, kPerThread = 2;
  thread_local char own_stream = 0;
  const auto number = reinterpret_cast<uintptr_t>(stream);
  if (number == kPerThread || (number == 0 && std::string_view(call.name).ends_with("_ptsz"))) return &own_stream;
  return number == kLegacy ? nullptr : stream;
}

template <bool kIsCooperative>
void on_launch(const CallbackData& call) {
  struct Arguments {
    Handle function;
    Dim3 grid, block;
    uint32_t shared_bytes;
    Handle stream;
    void** arguments;
    void** extra;  // A cooperative launch lacks it.
  };
  const auto* given = static_cast<const Arguments*>(call.arguments);
  Launch launch{given->grid, given->block, given->shared_bytes, given->arguments,
                kIsCooperative ? nullptr : given->extra};
  launch.is_cooperative = kIsCooperative;
  record_launch(recorder().kernels.find(given->function), launch, stream_of(call, given->stream));
}

void on_launch_with_attributes(const CallbackData& call) {
  const auto& config = *argument<const LaunchConfig*>(call, 0);
  record_launch(recorder().kernels.find(argument(call, 1)),
                launch_of(config, argument<void**>(call, 2), argument<void**>(call, 3)),
                stream_of(call, config.stream));
}

void on_old_launch(const CallbackData& call) { report_problem(std::string(call.name) + " is not recorded"); }

void on_load(const CallbackData& call) {
  recorder().kernels.load(result(call), std::make_shared<Image>(argument(call, 1)));
}
void on_load_file(const CallbackData& call) {
  recorder().kernels.load(result(call), Image::from_file(argument<const char*>(call, 1)));
}
void on_unload(const CallbackData& call) { recorder().kernels.unload(argument(call, 0)); }
void on_derive(const CallbackData& call) { recorder().kernels.derive(result(call), argument(call, 1)); }

/// `cuFuncSetAttribute` and `cuKernelSetAttribute` name the attribute in different places.
template <size_t kPlace>
void on_set_attribute(const CallbackData& call) {
  const int attribute = argument<int>(call, kPlace);
  if (attribute >= kClusterWidth && attribute <= kClusterDepth) recorder().kernels.forget_handles();
}

template <bool kIsFile>
void on_link_input(const CallbackData& call) {
  constexpr int kPtx = 1;
  if (argument<int>(call, 1) != kPtx) return;
  const char* given = argument<const char*>(call, 2);
  recorder().links[argument(call, 0)].emplace_back(kIsFile ? Image::from_file(given)->pieces()[0] : given);
}
void on_link(const CallbackData& call) { record_link(*argument<void**>(call, 1), recorder().links[argument(call, 0)]); }
void on_link_end(const CallbackData& call) { recorder().links.erase(argument(call, 0)); }

template <class Map>
void on_encode(const CallbackData& call) {
  const auto& map = *static_cast<const Map*>(call.arguments);
  tensor_maps().add(map.map, box_bytes(map), layout_text(map));
}
void on_encode_unknown_box(const CallbackData& call) { tensor_maps().add(argument(call, 0), 0); }

template <bool kIsFromHost>
void on_copy(const CallbackData& call) {
  record_interruption();
  if (tensor_maps().is_empty()) return;
  const bool is_readable = kIsFromHost || allocation_of(argument<uint64_t>(call, 1)) == 0;
  tensor_maps().note_upload(argument<uint64_t>(call, 0), is_readable ? argument(call, 1) : nullptr,
                            argument<size_t>(call, 2));
}

void on_graph(const CallbackData& call) { recorder().graphs.record_graph(argument(call, 1)); }

template <size_t kPlace>
void on_add_node(const CallbackData& call) {
  recorder().graphs.note_node(result(call), *argument<const GraphNode*>(call, kPlace));
}

template <class Parameters>
void on_update_kernel(const CallbackData& call) {
  recorder().graphs.record_kernel(argument(call, 1), KernelNodeV2{*argument<const Parameters*>(call, 2)});
}

void on_update_child(const CallbackData& call) { recorder().graphs.record_graph(argument(call, 2)); }

void on_update_node(const CallbackData& call) {
  const auto& node = *argument<const GraphNode*>(call, 2);
  if (node.type == GraphNode::kKernel) recorder().graphs.record_kernel(argument(call, 1), node.kernel);
  if (node.type == GraphNode::kGraph) recorder().graphs.record_graph(node.graph);
}

using Handler = void (*)(const CallbackData&);

/// By name, without the suffix for per-thread default streams.
constexpr std::pair<std::string_view, Handler> kHandlers[] = {
    {"cuLaunchKernel", on_launch<false>},
    {"cuLaunchCooperativeKernel", on_launch<true>},
    {"cuLaunchKernelEx", on_launch_with_attributes},
    {"cuLaunch", on_old_launch},
    {"cuLaunchGrid", on_old_launch},
    {"cuLaunchGridAsync", on_old_launch},
    {"cuLaunchCooperativeKernelMultiDevice", on_old_launch},
    {"cuModuleLoadData", on_load},
    {"cuModuleLoadDataEx", on_load},
    {"cuModuleLoadFatBinary", on_load},
    {"cuLibraryLoadData", on_load},
    {"cuModuleLoad", on_load_file},
    {"cuLibraryLoadFromFile", on_load_file},
    {"cuModuleUnload", on_unload},
    {"cuLibraryUnload", on_unload},
    {"cuLibraryGetModule", on_derive},
    {"cuKernelGetFunction", on_derive},
    {"cuFuncSetAttribute", on_set_attribute<1>},
    {"cuKernelSetAttribute", on_set_attribute<0>},
    {"cuLinkAddData_v2", on_link_input<false>},
    {"cuLinkAddFile_v2", on_link_input<true>},
    {"cuLinkComplete", on_link},
    {"cuLinkDestroy", on_link_end},
    {"cuTensorMapEncodeTiled", on_encode<TiledMap>},
    {"cuTensorMapEncodeIm2col", on_encode<Im2colMap>},
    {"cuTensorMapEncodeIm2colWide", on_encode_unknown_box},
    {"cuMemcpyHtoD_v2", on_copy<true>},
    {"cuMemcpyHtoDAsync_v2", on_copy<true>},
    {"cuMemcpy", on_copy<false>},
    {"cuMemcpyAsync", on_copy<false>},
    {"cuGraphAddNode", on_add_node<4>},
    {"cuGraphAddNode_v2", on_add_node<5>},
    {"cuGraphInstantiate", on_graph},
    {"cuGraphInstantiate_v2", on_graph},
    {"cuGraphInstantiateWithFlags", on_graph},
    {"cuGraphInstantiateWithParams", on_graph},
    {"cuGraphExecUpdate", on_graph},
    {"cuGraphExecUpdate_v2", on_graph},
    {"cuGraphExecKernelNodeSetParams", on_update_kernel<KernelNode>},
    {"cuGraphExecKernelNodeSetParams_v2", on_update_kernel<KernelNodeV2>},
    {"cuGraphExecChildGraphNodeSetParams", on_update_child},
    {"cuGraphExecNodeSetParams", on_update_node},
};

/// Null for a call that makes no difference.
Handler handler_of(std::string_view name) {
  for (const auto& [wanted, handler] : kHandlers) {
    if (name == wanted) return handler;
  }
  for (const char* part : {"Synchronize", "cuMemcpy", "cuMemset", "cuMemFree", "cuStreamWait", "cuStreamQuery",
                           "cuEventQuery", "cuGraphLaunch"}) {
    if (name.find(part) != std::string_view::npos) return [](const CallbackData&) { record_interruption(); };
  }
  return nullptr;
}

constexpr int kDriverDomain = 1, kAlreadySubscribed = 39;
/// Above the number of any callback that has a handler.
constexpr uint32_t kCallbackLimit = 2048;
std::array<Handler, kCallbackLimit> handlers;

/// A call that failed launched and loaded nothing.
void on_call(void*, int domain, uint32_t number, const CallbackData* call) {
  if (domain != kDriverDomain || call->is_exit == 0 || *call->result != 0) return;
  const std::lock_guard lock(state_mutex());
  try {
    handlers.at(number)(*call);
  } catch (const std::exception& error) {
    report_problem(std::string(call->name) + " could not be recorded: " + error.what());
  }
}

/// The program's own copy comes first, as two in one process would contend for the driver.
void* open_cupti() {
  const char* listed = std::getenv(kCuptiVariable);
  std::vector<std::string> names;
  std::istringstream paths(listed == nullptr ? "" : listed);
  for (std::string path; std::getline(paths, path, ':');) names.push_back(path);
  for (const char* name : {"libcupti.so.13", "libcupti.so.12"}) {
    if (void* loaded = dlopen(name, RTLD_LAZY | RTLD_NOLOAD)) return loaded;
    names.emplace_back(name);
  }
  for (const std::string& name : names) {
    if (void* opened = name.empty() ? nullptr : dlopen(name.c_str(), RTLD_LAZY)) return opened;
  }
  return nullptr;
}

void subscribe() {
  void* cupti = open_cupti();
  if (cupti == nullptr) {
    return report_problem(
        "cannot find CUPTI, which recording on a GPU needs; run `pip install 'syncprove[cuda]'`, or set "
        "SYNCPROVE_CUPTI to the path of libcupti.so");
  }
  const auto ask = [cupti](const char* name, auto... arguments) {
    const auto function = reinterpret_cast<int (*)(decltype(arguments)...)>(dlsym(cupti, name));
    return function == nullptr ? kNoSuchFunction : function(arguments...);
  };
  Handle subscriber = nullptr;
  if (const int status = ask("cuptiSubscribe", &subscriber, &on_call, Handle()); status != 0) {
    return report_problem(status == kAlreadySubscribed
                              ? "CUPTI is taken by a profiler, a debugger or a sanitizer; run the program without it"
                              : "CUPTI refuses to start, with error " + std::to_string(status) +
                                    "; it may be too old for the GPU, or too new for the driver");
  }
  for (uint32_t number = 1; number < kCallbackLimit; ++number) {
    const char* full_name = nullptr;
    if (ask("cuptiGetCallbackName", kDriverDomain, number, &full_name) != 0 || full_name == nullptr) continue;
    std::string_view name = full_name;
    if (name.ends_with("_ptsz") || name.ends_with("_ptds")) name = name.substr(0, name.rfind('_'));
    handlers[number] = handler_of(name);
    if (handlers[number] != nullptr && ask("cuptiEnableCallback", 1U, subscriber, kDriverDomain, number) != 0)
      report_problem("CUPTI does not report calls of " + std::string(name));
  }
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  static std::once_flag once;
  const std::lock_guard lock(state_mutex());
  std::call_once(once, subscribe);
  return 1;
}

}  // namespace syncprove::recorder

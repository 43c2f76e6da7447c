#include "launches/gather.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "diagnose/findings.h"
#include "launches/hints.h"
#include "launches/predecessors.h"
#include "launches/samples.h"
#include "launches/slice.h"
#include "project/cache.h"
#include "ptx/parser.h"
#include "recorder/protocol.h"
#include "recorder/unpack.h"
#include "report/sources.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace syncprove::launches {
namespace {

namespace fs = std::filesystem;

constexpr unsigned kFirstWithClusters = 90;

/// The modules of PTX that the code which ran was made from, and what to say of a kernel that is in none of them.
struct Candidates {
  std::vector<std::string> texts;
  std::string target;
  std::string reason;
};

/// PTX for another target says nothing of the code that ran, since `__CUDA_ARCH__` may have changed the source.
Candidates search_fat_binary(std::string_view image, const Residence& residence) {
  const std::vector<recorder::Code> codes = recorder::codes_in(image);
  const recorder::Code* ran = recorder::code_for(codes, residence.device);
  if (ran == nullptr) return {.reason = "its code is in a form that holds no PTX, such as that of `-dlto`"};
  const unsigned made_from = ran->is_ptx || residence.ptx_version == 0 ? ran->architecture : residence.ptx_version;
  Candidates found{.target = ran->target(),
                   .reason = fmt::format("there is no PTX for the machine code that ran; `-gencode "
                                         "arch=compute_{0}{1},code=[{2},compute_{0}{1}]` embeds it",
                                         made_from, ran->suffix, ran->target())};
  for (const recorder::Code& code : codes) {
    if (!code.is_ptx || code.architecture != made_from || code.suffix != ran->suffix) continue;
    std::string text = recorder::unpack_ptx(code);
    text.empty() ? void(found.reason = "its PTX cannot be decompressed") : found.texts.push_back(std::move(text));
  }
  return found;
}

Candidates search_image(const fs::path& path, std::string_view image, const Residence& residence) {
  if (image.empty()) return {.reason = "its code was loaded in a way that is not recorded"};
  if (recorder::is_fat_binary(image)) return search_fat_binary(image, residence);
  if (!recorder::is_cubin(image)) return {{std::string(image)}, {}, "the PTX that was loaded has no such kernel"};
  Candidates found{.target = fmt::format("sm_{}", residence.device),
                   .reason =
                       "it was loaded as machine code alone; load its PTX (`nvcc -ptx`, nvrtcGetPTX) or a fat "
                       "binary (`nvcc -fatbin`) instead"};
  for (std::string input;
       fs::exists(input = fmt::format("{}{}{}", path.string(), recorder::kLinkedInfix, found.texts.size()));)
    found.texts.push_back(read_file(input));
  return found;
}

/// So that the record is the same wherever the project lies.
std::string with_relative_files(const std::string& ptx) {
  const std::string here = "\"" + (fs::current_path() / "").string();
  std::istringstream lines(ptx);
  std::string result;
  for (std::string line; std::getline(lines, line); result.append(line).push_back('\n')) {
    if (here.size() > 2 && line.find(".file") != std::string::npos) line = replace_all(line, here, "\"");
  }
  return result;
}

/// Completes a module whose kernels are known.
void add_code(Module& module, const ptx::Program& program) {
  std::set<std::string_view> launched;
  for (const ptx::Function* kernel : program.kernels()) {
    const std::string name(kernel->name);
    module.kernels.contains(name) ? void(launched.insert(kernel->name)) : void(module.never_launched.insert(name));
  }
  module.target = program.module().target;
  module.ptx = slice(program, launched);
  for (const auto& [number, file] : program.module().files) {
    // Outside the project, a file may be of a cache that is gone tomorrow.
    const bool is_own = fs::path(file).is_relative() && !diagnose::Frame{file}.is_library();
    if (std::error_code absent; is_own && fs::is_regular_file(file, absent))
      module.sources[file] = project::digest_of_file(file);
  }
}

/// A kernel and its code, however many processes left a hint for it.
using Compiled = std::pair<std::string_view, std::string_view>;

Compiled identity_of(const Hint& hint) { return {hint.kernel, hint.cubin.empty() ? hint.ptx : hint.cubin}; }

class Gatherer {
 public:
  Gatherer(fs::path spool, BoxReader boxes_in)
      : spool_(std::move(spool)),
        boxes_in_(boxes_in),
        log_(read_log(spool_)),
        result_{{}, {log_.problems.begin(), log_.problems.end()}, {log_.notes.begin(), log_.notes.end()}},
        hints_(read_hints(spool_, result_.problems)) {}

  Gathered gather(bool saw_launches) && {
    compare_with_predecessors();
    for (auto& [residence, kernels] : log_.launches) add_image(residence, kernels);
    std::set<Compiled> idle;
    for (const Hint& hint : hints_) {
      if (launched_.contains(identity_of(hint))) continue;
      saw_launches ? void(idle.insert(identity_of(hint))) : add_unlaunched(hint);
    }
    if (!saw_launches && !hints_.empty())
      result_.notes.emplace_back(
          "there is no GPU, so each compiled kernel is checked as its framework would launch it");
    if (!idle.empty())
      result_.notes.push_back(
          fmt::format("{} compiled, never launched, and so not checked", counted(idle.size(), "kernel")));
    remove_repeats();
    return std::move(result_);
  }

 private:
  void compare_with_predecessors() {
    // By the predecessor's image and name.
    std::map<Residence, std::map<std::string, std::vector<Sighting*>>> dependents;
    for (auto& [residence, kernels] : log_.launches) {
      for (auto& [name, sightings] : kernels) {
        for (Sighting& seen : sightings) {
          if (seen.earlier) dependents[{seen.earlier->image, residence.device}][seen.predecessor].push_back(&seen);
        }
      }
    }
    for (const auto& [residence, kernels] : log_.launches) {
      const auto found = dependents.find({residence.image, residence.device});
      if (found == dependents.end()) continue;
      auto wanted = found->second;
      std::erase_if(wanted, [&, &launched = kernels](const auto& entry) { return !launched.contains(entry.first); });
      try {
        for (const std::string& text : texts_of(residence)) compare_with(ptx::Program(ptx::parse(text, "")), wanted);
      } catch (const std::exception&) {
        // Nothing is then known of what is shared, and the predecessor's own module gets the reason.
        continue;
      }
    }
  }

  std::vector<std::string> texts_of(const Residence& residence) const {
    const std::string image = read_file(spool_ / residence.image);
    std::vector<std::string> texts = search_image(spool_ / residence.image, image, residence).texts;
    for (const Hint& hint : hints_) {
      if (hint.describes(image)) texts.push_back(hint.ptx);
    }
    return texts;
  }

  static void compare_with(const ptx::Program& program,
                           const std::map<std::string, std::vector<Sighting*>>& dependents) {
    for (const ptx::Function* function : program.kernels()) {
      const auto found = dependents.find(std::string(function->name));
      if (found == dependents.end()) continue;
      const ir::Kernel code = program.lower(*function);
      for (Sighting* seen : found->second) seen->sharings = find_sharings(*seen, seen->earlier.value(), code);
    }
  }

  void add_image(const Residence& residence, Sightings& kernels) {
    const std::string file = report::relative_path(*log_.files[residence.image].begin());
    Candidates candidates;
    try {
      const std::string image = read_file(spool_ / residence.image);
      for (const Hint& hint : hints_) {
        if (!kernels.contains(hint.kernel) || !hint.describes(image)) continue;
        Sightings own;
        own.insert(kernels.extract(hint.kernel));
        add_module(hint.origin, hint.ptx, residence, own, &hint);
        kernels.merge(own);
        launched_.insert(identity_of(hint));
      }
      candidates = search_image(spool_ / residence.image, image, residence);
      for (const std::string& text : candidates.texts) add_module(file, text, residence, kernels, nullptr);
    } catch (const InputError& error) {
      candidates.reason = error.what();
    }
    Module rest{.file = file, .target = candidates.target, .reason = candidates.reason};
    for (const auto& [name, sightings] : kernels) rest.kernels[name];
    if (!rest.kernels.empty()) result_.record.modules.push_back(std::move(rest));
  }

  /// Takes the kernels that the text defines out of `kernels`.
  void add_module(const std::string& file, const std::string& text, const Residence& residence, Sightings& kernels,
                  const Hint* hint) {
    if (kernels.empty()) return;
    Module module{file};
    try {
      const ptx::Program program(ptx::parse(with_relative_files(text), file));
      for (const ptx::Function* function : program.kernels()) {
        const auto seen = kernels.find(std::string(function->name));
        if (seen == kernels.end()) continue;
        Kernel& kernel = module.kernels[seen->first];
        // A launch that states no cluster has one of a single block.
        for (Sighting& one : seen->second) {
          if (!one.cluster && has_clusters(program.module())) one.cluster.emplace();
        }
        kernel = distil(program.lower(*function), seen->second);
        kernel.lacks_extremes |= log_.cut.contains({residence.image, seen->first});
        kernel.is_cut |= kernel.lacks_extremes;
        if (hint != nullptr) complete(kernel, *hint);
      }
      if (module.kernels.empty()) return;
      add_code(module, program);
    } catch (const std::exception& error) {
      module = {.file = file, .reason = describe_failure(error)};
      for (const auto& [name, sightings] : kernels) {
        if (text.find(name) != std::string::npos) module.kernels[name];
      }
    }
    for (const auto& [name, kernel] : module.kernels) kernels.erase(name);
    result_.record.modules.push_back(std::move(module));
  }

  static bool has_clusters(const ptx::Module& module) {
    const size_t digits = module.target.find('_') + 1;
    return std::strtoul(std::string(module.target.substr(digits)).c_str(), nullptr, 10) >= kFirstWithClusters;
  }

  void complete(Kernel& kernel, const Hint& hint) const {
    const ir::Boxes boxes = boxes_in_(hint.flags);
    kernel.flags = hint.flags;
    for (const char* recorded : {"block", "grid", "cluster", "shared", "box"}) kernel.flags.erase(recorded);
    const auto with_boxes = [&](Sample sample) {
      sample.launch.boxes.by_map.insert(boxes.by_map.begin(), boxes.by_map.end());
      if (boxes.others) sample.launch.boxes.others = boxes.others;
      return sample;
    };
    for (const Sample& sample : std::exchange(kernel.samples, {})) kernel.samples.insert(with_boxes(sample));
    if (kernel.replay) kernel.replay->sample = with_boxes(kernel.replay->sample);
  }

  void add_unlaunched(const Hint& hint) {
    Module& module = result_.record.modules.emplace_back(Module{hint.origin});
    module.kernels[hint.kernel].flags = hint.flags;
    try {
      const ptx::Program program(ptx::parse(with_relative_files(hint.ptx), hint.origin));
      if (program.find_function(hint.kernel) == nullptr) throw InputError("its PTX has no such kernel");
      add_code(module, program);
      // The module's other kernels have hints of their own.
      module.never_launched.clear();
    } catch (const InputError& error) {
      module.reason = error.what();
    }
  }

  /// Several processes may compile one kernel, and the order of their files is chance.
  void remove_repeats() {
    std::map<std::string, Module> distinct;
    for (Module& module : result_.record.modules) {
      std::string text = render(Record{{module}});
      distinct.try_emplace(std::move(text), std::move(module));
    }
    result_.record.modules.clear();
    for (auto& [text, module] : distinct) result_.record.modules.push_back(std::move(module));
  }

  const fs::path spool_;
  const BoxReader boxes_in_;
  Log log_;
  Gathered result_;
  const std::vector<Hint> hints_;
  std::set<Compiled> launched_;
};

}  // namespace

Gathered gather(const fs::path& spool, bool saw_launches, BoxReader boxes_in) {
  return Gatherer(spool, boxes_in).gather(saw_launches);
}

}  // namespace syncprove::launches

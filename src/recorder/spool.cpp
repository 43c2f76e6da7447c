#include "recorder/spool.h"

#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <optional>
#include <sstream>
#include <utility>

#include "recorder/image.h"
#include "recorder/protocol.h"
#include "support/hash.h"

namespace syncprove::recorder {

/// Of one kernel. It outlives handles and modules, so that loading the same code again adds nothing.
struct History {
  /// The launches that agree in all but their grids, shared sizes and arguments.
  struct Group {
    std::unordered_set<uint64_t> examined;  ///< By their bytes
    std::unordered_set<uint64_t> written;   ///< By what is left once the addresses are gone
    uint32_t least_shared = UINT32_MAX;
    uint32_t most_shared = 0;
  };
  std::string name;
  std::string image;
  std::unordered_map<uint64_t, Group> groups;
  bool is_cut = false;
};

namespace {

/// For each group. They bound the time that a long run spends here, and the size of the spool.
constexpr size_t kMostExamined = 1024, kMostWritten = 256;
constexpr size_t kWord = sizeof(uint64_t);

/// The launch that another may depend on.
struct Predecessor {
  const History* history = nullptr;
  std::vector<std::string> arguments;
  bool was_dependent = false;
  /// How many interruptions there had been before it. With no number, only its kernel is known.
  std::optional<uint64_t> interruptions;
};

struct State {
  std::string folder;
  TensorMaps maps;
  std::map<std::pair<std::string, std::string>, History> histories;
  std::unordered_map<Handle, Predecessor> last_in_stream;
  uint64_t interruptions = 0;
  std::unordered_set<void*> mapped_pages;  ///< Now or earlier
  std::set<std::string> reported;
};

/// Never destroyed, since a program may launch kernels while it exits.
State& state() {
  static auto* const instance = [] {
    const char* folder = std::getenv(kSpoolVariable);
    return new State{folder == nullptr ? "" : folder};
  }();
  return *instance;
}

/// The file is opened for each piece, as a program may close descriptors that it does not know.
bool append(const std::string& name, std::string_view bytes) {
  const int file = open((state().folder + "/" + name).c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  for (ssize_t done = 0; file >= 0 && !bytes.empty(); bytes.remove_prefix(std::max<ssize_t>(done, 0))) {
    if ((done = write(file, bytes.data(), bytes.size())) < 0 && errno != EINTR) break;
  }
  if (!bytes.empty()) std::fprintf(stderr, "syncprove: error: cannot record a launch: %s\n", std::strerror(errno));
  if (file >= 0) close(file);
  return bytes.empty();
}

void log(const std::ostringstream& line) {
  if (!state().folder.empty()) append(kLogName, line.str() + "\n");
}

/// The program's own locale might group digits.
std::ostringstream start_line(const char* kind) {
  std::ostringstream line;
  line.imbue(std::locale::classic());
  line << kind;
  return line;
}

void report(const char* kind, const std::string& text) {
  if (!state().reported.insert(text).second) return;
  std::ostringstream line = start_line(kind);
  line << ' ' << std::quoted(text);
  log(line);
}

/// Another process may be writing the same file.
void publish(const std::string& name, const std::vector<std::string_view>& pieces) {
  const std::string path = state().folder + "/" + name, suffix = ".part" + std::to_string(getpid());
  if (state().folder.empty() || access(path.c_str(), F_OK) == 0) return;
  if (std::ranges::all_of(pieces, [&](std::string_view piece) { return append(name + suffix, piece); }))
    std::rename((path + suffix).c_str(), path.c_str());
}

uint64_t hash_of(std::string_view bytes) { return std::hash<std::string_view>()(bytes); }

std::string name_of_image(const std::vector<std::string_view>& pieces) {
  uint64_t hash = 1;
  for (const std::string_view piece : pieces) hash = mix(hash, hash_of(piece));
  return kImagePrefix + std::to_string(hash);
}

/// Null if it is in no loaded file; empty for the program.
const char* object_holding(const void* address) {
  std::pair<uintptr_t, const char*> query{reinterpret_cast<uintptr_t>(address), nullptr};
  const auto visit = [](dl_phdr_info* object, size_t, void* data) {
    auto& [wanted, found] = *static_cast<decltype(query)*>(data);
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0 &&
          wanted - object->dlpi_addr - segment.p_vaddr < segment.p_memsz)
        found = object->dlpi_name;
    }
    return found != nullptr ? 1 : 0;
  };
  dl_iterate_phdr(visit, &query);
  return query.second;
}

uint64_t word_at(std::string_view bytes, size_t at) {
  uint64_t word = 0;
  std::memcpy(&word, bytes.data() + at, kWord);
  return word;
}

/// Whether host memory lies behind it. The driver reserves low ranges in which many a pair of 32-bit numbers falls, so
/// there the memory must also be readable.
bool is_mapped(uint64_t address) {
  static const uint64_t kPage = sysconf(_SC_PAGESIZE);
  constexpr uint64_t kHeapsAndStacks = uint64_t{1} << 46;
  void* const page = reinterpret_cast<void*>(address / kPage * kPage);
  if (state().mapped_pages.contains(page)) return true;
  unsigned char byte = 0;
  const iovec to{&byte, 1}, from{page, 1};
  if (mincore(page, 1, &byte) != 0) return false;
  if (address < kHeapsAndStacks && process_vm_readv(getpid(), &to, 1, &from, 1, 0) < 0 && errno == EFAULT) return false;
  return state().mapped_pages.insert(page).second;
}

/// For a word that is in none of CUDA's allocations. One past the end of a buffer is an address too.
bool is_other_address(uint64_t word) { return is_mapped(word) || (word % 4096 == 0 && is_mapped(word - 1)); }

struct Box {
  size_t parameter;
  size_t offset;
  uint32_t bytes;
  bool is_held;  ///< The argument has the map itself, and not its address
};

/// The bytes of each argument; nothing if the launch does not give them.
void gather_arguments(const Kernel& kernel, const Launch& launch, std::vector<std::string_view>& arguments) {
  constexpr uintptr_t kBufferKey = 1;
  const char* buffer = nullptr;
  for (void** item = launch.extra; item != nullptr && *item != nullptr; item += 2) {
    if (reinterpret_cast<uintptr_t>(item[0]) == kBufferKey) buffer = static_cast<const char*>(item[1]);
  }
  arguments.clear();
  for (size_t i = 0; (launch.arguments != nullptr || buffer != nullptr) && i < kernel.parameters.size(); ++i) {
    const auto [offset, bytes] = kernel.parameters[i];
    arguments.emplace_back(buffer != nullptr ? buffer + offset : static_cast<const char*>(launch.arguments[i]), bytes);
  }
}

std::vector<Box> find_boxes(const std::vector<std::string_view>& arguments) {
  const TensorMaps& maps = state().maps;
  std::vector<Box> boxes;
  for (size_t i = 0; !maps.is_empty() && i < arguments.size(); ++i) {
    for (size_t at = 0; at + kWord <= arguments[i].size(); at += kWord) {
      const auto held = at + kTensorMapBytes <= arguments[i].size() ? maps.box_of(&arguments[i][at]) : std::nullopt;
      if (const auto box = held ? held : maps.box_at(word_at(arguments[i], at)))
        boxes.push_back({i, at, *box, held.has_value()});
      if (held) at += kTensorMapBytes - kWord;
    }
  }
  return boxes;
}

/// Numbers the addresses of one or two launches, so that the log shows only how they are related.
class AddressNumbers {
 public:
  /// Puts zeros in the place of the arguments' addresses, and returns the list of those. Where each lies in its
  /// allocation goes to `places`.
  std::string extract(std::vector<std::string>& arguments, std::ostream& places) {
    // A packed struct may have a pointer anywhere.
    constexpr uint64_t kLowest = uint64_t{1} << 16, kLowestUnaligned = uint64_t{1} << 40, kHighest = uint64_t{1} << 48;
    std::ostringstream addresses = start_line("");
    size_t count = 0;
    for (size_t i = 0; i < arguments.size(); ++i) {
      std::string& bytes = arguments[i];
      for (size_t at = 0; at + kWord <= bytes.size(); ++at) {
        const uint64_t word = word_at(bytes, at);
        if (word < (at % 4 == 0 ? kLowest : kLowestUnaligned) || word >= kHighest) continue;
        const uint64_t allocation = allocation_of(word);
        if (allocation == 0 && (at % 4 != 0 || !is_other_address(word))) continue;
        const uint64_t ended = word == allocation ? allocation_of(word - 1) : 0;
        addresses << ' ' << i << ' ' << at << ' '
                  << allocations_.try_emplace(allocation, allocations_.size()).first->second << ' '
                  << pointers_.try_emplace(word, pointers_.size()).first->second << ' '
                  << allocations_.try_emplace(ended, allocations_.size()).first->second;
        places << ' ' << (allocation == 0 ? 0 : word - allocation) << ' '
               << (allocation == 0 ? 0 : size_of_allocation(allocation));
        ++count;
        bytes.replace(at, kWord, kWord, '\0');
        at += kWord - 1;
      }
    }
    return std::to_string(count) + addresses.str();
  }

 private:
  std::map<uint64_t, size_t> allocations_{{0, 0}}, pointers_;
};

void describe_arguments(std::vector<std::string> arguments, AddressNumbers& numbers, std::ostream& line,
                        std::ostream& places) {
  const std::string addresses = numbers.extract(arguments, places);
  line << ' ' << arguments.size();
  for (const std::string& bytes : arguments) {
    line << " x";
    for (const unsigned char byte : bytes) line << "0123456789abcdef"[byte >> 4] << "0123456789abcdef"[byte & 15];
  }
  line << ' ' << addresses;
}

/// Whether the two launches can overlap, as far as the calls between them show.
bool is_adjacent(const Predecessor* predecessor) {
  return predecessor != nullptr && predecessor->interruptions == state().interruptions;
}

void describe_predecessor(const Predecessor* predecessor, AddressNumbers& numbers, std::ostream& line) {
  if (!is_adjacent(predecessor)) return void(line << " 0");
  std::vector<std::string> arguments = predecessor->arguments;
  std::ostringstream places;
  line << " 1 " << predecessor->history->image << ' ' << predecessor->was_dependent << ' '
       << numbers.extract(arguments, places);
}

History& history_of(Kernel& kernel) {
  if (kernel.history == nullptr)
    kernel.history =
        &state()
             .histories
             .try_emplace({kernel.image->spooled(), kernel.name}, History{kernel.name, kernel.image->spooled()})
             .first->second;
  return *kernel.history;
}

void note_cut(Kernel& kernel) {
  if (std::exchange(kernel.history->is_cut, true)) return;
  std::ostringstream line = start_line("more ");
  line << kernel.image->spooled() << ' ' << std::quoted(kernel.name);
  log(line);
}

void record(Kernel& kernel, const Launch& launch, const Dim3& cluster, const Predecessor* predecessor) {
  static auto& arguments = *new std::vector<std::string_view>;  // A repeat allocates nothing.
  gather_arguments(kernel, launch, arguments);
  const std::vector<Box> boxes = find_boxes(arguments);
  const std::set<uint32_t>& uploaded = state().maps.uploaded_boxes();
  const History* before = predecessor != nullptr ? predecessor->history : nullptr;
  uint64_t hash = mix(mix(kernel.device, launch.is_cooperative), reinterpret_cast<uintptr_t>(before));
  hash = mix(mix(mix(hash, SequenceHash()(launch.block)), SequenceHash()(cluster)), uploaded.size());
  for (const Box& box : boxes) hash = mix(mix(mix(hash, box.parameter), box.offset), box.bytes);
  History::Group& group = history_of(kernel).groups[hash];

  hash = mix(SequenceHash()(launch.grid), launch.shared_bytes);
  for (const std::string_view argument : arguments) hash = mix(hash, hash_of(argument));
  if (is_adjacent(predecessor)) {
    hash = mix(hash, predecessor->was_dependent ? 2 : 1);
    for (const std::string& argument : predecessor->arguments) hash = mix(hash, hash_of(argument));
  }
  if (group.examined.contains(hash)) return;
  const bool is_extreme = launch.shared_bytes < group.least_shared || launch.shared_bytes > group.most_shared;
  if (!is_extreme && (group.examined.size() >= kMostExamined || group.written.size() >= kMostWritten))
    return note_cut(kernel);
  group.examined.insert(hash);
  group.least_shared = std::min(group.least_shared, launch.shared_bytes);
  group.most_shared = std::max(group.most_shared, launch.shared_bytes);

  std::ostringstream line = start_line("launch ");
  line << kernel.image->spooled() << ' ' << std::quoted(kernel.image->file()) << ' ' << std::quoted(kernel.name) << ' '
       << kernel.device << ' ' << kernel.ptx_version;
  for (const Dim3& shape : {launch.grid, launch.block, cluster})
    line << ' ' << shape[0] << ' ' << shape[1] << ' ' << shape[2];
  line << ' ' << launch.shared_bytes << ' ' << launch.is_cooperative << ' '
       << std::quoted(before == nullptr ? "" : before->name);
  std::ostringstream places = start_line("");
  AddressNumbers numbers;
  describe_arguments({arguments.begin(), arguments.end()}, numbers, line, places);
  line << ' ' << boxes.size();
  for (const Box& box : boxes) line << ' ' << box.parameter << ' ' << box.offset << ' ' << box.bytes;
  line << ' ' << uploaded.size();
  for (const uint32_t bytes : uploaded) line << ' ' << bytes;
  describe_predecessor(predecessor, numbers, line);
  // Other buffers make no other launch, so the first ones stand for all.
  if (!group.written.insert(hash_of(line.view())).second) return;
  line << places.view();
  for (const Box& box : boxes)
    line << ' ' << std::quoted(box.is_held ? state().maps.layout_text_of(&arguments[box.parameter][box.offset]) : "");
  log(line);
}

/// The device may give a launch either of its cluster shapes.
void record(Kernel& kernel, const Launch& launch, const Predecessor* predecessor) {
  // All that can be said of a kernel with no PTX is that it ran, and most of a framework's launches are of those.
  if (kernel.image->lacks_ptx() && !history_of(kernel).groups.empty()) return;
  const int error = errno;
  record(kernel, launch, launch.cluster[0] != 0 ? launch.cluster : kernel.cluster, predecessor);
  if (launch.preferred_cluster[0] != 0) record(kernel, launch, launch.preferred_cluster, predecessor);
  errno = error;
}

}  // namespace

std::string file_holding(const void* address) {
  const char* object = object_holding(address);
  std::error_code absent;
  return std::filesystem::canonical(object == nullptr || *object == '\0' ? "/proc/self/exe" : object, absent);
}

Image::Image(const void* start) : pieces_(pieces_of_image(start)) {
  if (object_holding(pieces_[0].data()) != nullptr) return;
  for (const std::string_view piece : pieces_) copy_ += piece;
  pieces_ = {copy_};
}

std::shared_ptr<Image> Image::from_file(const char* path) {
  auto image = std::make_shared<Image>();
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  image->pieces_ = {image->copy_ = std::move(bytes).str()};
  std::error_code absent;
  image->file_ = std::filesystem::canonical(path, absent);
  return image;
}

const std::string& Image::spooled() {
  if (!name_.empty()) return name_;
  // The library that held it may have been closed since.
  if (copy_.empty() && !pieces_.empty() && object_holding(pieces_[0].data()) == nullptr) pieces_.clear();
  const auto has_ptx = [](std::string_view piece) {
    return !is_fat_binary(piece) || std::ranges::any_of(codes_in(piece), &Code::is_ptx);
  };
  lacks_ptx_ = copy_.empty() && std::ranges::none_of(pieces_, has_ptx);
  if (file_.empty()) file_ = file_holding(pieces_.empty() ? nullptr : pieces_[0].data());
  publish(name_ = name_of_image(pieces_), pieces_.empty() ? std::vector<std::string_view>(1) : pieces_);
  return name_;
}

void Launch::apply(std::span<const LaunchAttribute> attributes) {
  for (const LaunchAttribute& attribute : attributes) {
    if (attribute.id == LaunchAttribute::kCluster) cluster = attribute.value;
    if (attribute.id == LaunchAttribute::kPreferredCluster) preferred_cluster = attribute.value;
    if (attribute.id == LaunchAttribute::kCooperative) is_cooperative = attribute.value[0] != 0;
    if (attribute.id == LaunchAttribute::kDependent) is_dependent = attribute.value[0] != 0;
  }
}

Launch launch_of(const KernelNode& node) {
  return {node.grid, node.block, node.shared_bytes, node.arguments, node.extra};
}

Launch launch_of(const LaunchConfig& config, void** arguments, void** extra) {
  Launch launch{config.grid, config.block, config.shared_bytes, arguments, extra};
  launch.apply({config.attributes, config.attribute_count});
  return launch;
}

std::recursive_mutex& state_mutex() {
  static auto* const mutex = [] {
    // A recursive mutex knows its owner by an id that the child's thread does not have.
    pthread_atfork([] { state_mutex().lock(); }, [] { state_mutex().unlock(); },
                   [] { std::construct_at(&state_mutex()); });
    return new std::recursive_mutex;
  }();
  return *mutex;
}

TensorMaps& tensor_maps() { return state().maps; }

void record_launch(Kernel& kernel, const Launch& launch, Handle stream) {
  Predecessor& last = state().last_in_stream[stream];
  // Grids cannot overlap before sm_90, though libraries such as CUB ask for it on every device.
  const bool is_dependent = launch.is_dependent && (kernel.device == 0 || kernel.device >= 90);
  record(kernel, launch, is_dependent && last.history != nullptr ? &last : nullptr);
  // The default stream waits for the others, and they for it.
  record_interruption();
  last.history = &history_of(kernel);
  last.was_dependent = is_dependent;
  last.interruptions.reset();
  if (kernel.image->lacks_ptx()) return;
  static auto& arguments = *new std::vector<std::string_view>;
  gather_arguments(kernel, launch, arguments);
  last.arguments.assign(arguments.begin(), arguments.end());
  last.interruptions = state().interruptions;
}

void record_interruption() { ++state().interruptions; }

void record_node(Kernel& kernel, const Launch& launch, Kernel* predecessor) {
  const Predecessor before{predecessor == nullptr ? nullptr : &history_of(*predecessor)};
  record(kernel, launch, predecessor == nullptr ? nullptr : &before);
}

void record_link(const void* cubin, const std::vector<std::string>& ptx) {
  const std::string name = name_of_image(pieces_of_image(cubin)) + kLinkedInfix;
  for (size_t i = 0; i < ptx.size(); ++i) publish(name + std::to_string(i), {ptx[i]});
}

void report_problem(const std::string& text) { report("problem", text); }
void report_note(const std::string& text) { report("note", text); }

}  // namespace syncprove::recorder

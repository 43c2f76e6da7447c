// Between two barriers, a few threads often combine some shared words and store the result for all to load, as in the
// second stage of a block's reduction. Each reader can combine those words itself, by the same operations in the same
// order. The stage between the barriers is then empty, and one of them can go.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "restructure/contraction.h"
#include "restructure/dataflow.h"
#include "restructure/patch.h"
#include "restructure/rewrites.h"

namespace syncprove::restructure {
namespace {

/// With more words, the shuffles of a few threads are quicker than the loads of all.
constexpr ptrdiff_t kMaxLeaves = 8;
constexpr size_t kMaxNodes = 48;

/// A word of shared memory: its variable and offset, or kNone and its distance from the load that is replaced.
using Leaf = std::pair<uint32_t, int32_t>;

/// How one thread's value comes about. Operands come before their users.
struct Formula {
  /// An instruction on other nodes and its own constants, or with no statement a word of shared memory.
  struct Node {
    const ptx::Statement* statement = nullptr;
    std::vector<uint32_t> operands;  ///< kNone for a constant
    Leaf leaf;
  };

  bool is_like(const Formula& other) const {
    return std::ranges::equal(nodes, other.nodes, [](const Node& a, const Node& b) {
      if (a.statement == nullptr || b.statement == nullptr) return a.statement == b.statement && a.leaf == b.leaf;
      const auto constant = [](const ptx::Operand& one) { return one.name.empty() ? one.value : 0; };
      return a.statement->text == b.statement->text && a.operands == b.operands &&
             std::ranges::equal(a.statement->operands, b.statement->operands, {}, constant, constant);
    });
  }

  std::vector<Node> nodes;
};

class Recomputer {
 public:
  explicit Recomputer(const Traced& kernel)
      : kernel_(kernel),
        listing_(kernel.listing),
        dataflow_(kernel),
        accesses_(dataflow_.accesses()),
        products_(find_unrounded_products(listing_.kernel())),
        patch_(listing_) {
    for (AccessId id = 0; id < accesses_.size(); ++id) by_line_[accesses_[id].step->line] = id;
  }

  std::optional<Rewrite> run() {
    std::vector<Rewrite::Note> notes;
    // The readers of one stage cannot be another.
    for (uint32_t epoch = 0; epoch < kernel_.trace.epochs.size(); ++epoch) {
      if (empty_stage(epoch, notes)) ++epoch;
    }
    if (notes.empty()) return std::nullopt;
    return Rewrite{patch_.apply(), std::move(notes)};
  }

 private:
  /// What is needed to follow one value back.
  struct Search {
    const Epoch& epoch;
    const Touch& reader;
    int32_t origin;
    Formula formula;
    std::map<std::tuple<LineId, unsigned, std::string_view>, uint32_t> known;
  };

  static std::span<const ptx::Operand> data_in(const Line& line) {
    return items_of(line.front().operands[line.is("st") ? 1 : 0]);
  }

  bool has_whole_words(const Access& access) const {
    const std::span<const ptx::Operand> data = data_in(listing_[access.step->line]);
    return access.touch->is_plain && data.size() * kWordBytes == access.touch->bytes &&
           std::ranges::all_of(data, [&](const ptx::Operand& item) { return listing_.register_bits(item.name) == 32; });
  }

  bool runs(LineId line, unsigned thread) const {
    const Trace::Branch& leaving = kernel_.trace.branches[block_of(kernel_.flow, line)];
    return (by_line_.contains(line) ? accesses_[by_line_.at(line)].touch->lanes : leaving.taken | leaving.falls)
        .has(thread);
  }

  /// Whether each thread runs some of the stage's lines in their order, and it is known which.
  bool is_straight(const Epoch& epoch) const {
    if (epoch.opener == kNone || epoch.closer == kNone || epoch.closer < epoch.opener) return false;
    for (BlockId id = 0; id < kernel_.flow.size(); ++id) {
      const Block& block = kernel_.flow[id];
      if (block.end <= epoch.opener || block.end > epoch.closer || block.taken == kNone) continue;
      const LineId target = kernel_.flow[block.taken].first;
      if (target < block.end || target > epoch.closer ||
          !(kernel_.trace.branches[id].taken & kernel_.trace.branches[id].falls).empty())
        return false;
    }
    return true;
  }

  /// The node for what a thread has in a register just before a line, or kNone.
  uint32_t follow(Search& search, LineId before, unsigned thread, std::string_view name) const {
    const auto writes = [&](const ptx::Statement& statement) {
      return std::ranges::count(results_of(statement), name, &ptx::Operand::name) > 0;
    };
    while (before > search.epoch.start &&
           (std::ranges::none_of(listing_[before - 1].statements, writes) || !runs(before - 1, thread)))
      --before;
    if (before == search.epoch.start || search.known.size() > 4 * kMaxNodes || products_.contains(name)) return kNone;
    const auto [entry, is_new] = search.known.try_emplace({before - 1, thread, name}, kNone);
    return is_new ? entry->second = define(search, before - 1, thread, name) : entry->second;
  }

  uint32_t define(Search& search, LineId id, unsigned thread, std::string_view name) const {
    const Line& line = listing_[id];
    const ptx::Statement& statement = line.front();
    const bool is_shuffle = kernel_.trace.sources.contains(id);
    Formula::Node node;
    if (by_line_.contains(id)) {
      const Access& load = accesses_[by_line_.at(id)];
      if (!has_whole_words(load) || !load.sure.has(thread)) return kNone;
      const auto word = std::ranges::find(data_in(line), name, &ptx::Operand::name) - data_in(line).begin();
      const int32_t offset = load.touch->offsets[thread] + static_cast<int32_t>(word * kWordBytes);
      node.leaf = load.touch->variable == search.reader.variable ? Leaf(kNone, offset - search.origin)
                                                                 : Leaf(load.touch->variable, offset);
    } else if (!statement.guard.empty() || results_of(statement).empty() || results_of(statement)[0].name != name ||
               !(is_shuffle || (line.is_arithmetic() && statement.operands[0].kind == ptx::Operand::Kind::Name))) {
      return kNone;
    } else if (is_shuffle) {
      const Datum lane = in_thread(kernel_.trace.sources.at(id), thread);
      const unsigned source = thread / ir::kWarpSize * ir::kWarpSize + lane.number;
      return lane.is_number() && search.epoch.members.has(source)
                 ? follow(search, id, source, statement.operands[1].name)
                 : kNone;
    } else if (line.is("mov") && listing_.register_bits(statement.operands[1].name) != 0 &&
               statement.operands[1].value == 0 && !statement.operands[1].negated) {
      return follow(search, id, thread, statement.operands[1].name);
    } else {
      node.statement = &statement;
      for (const ptx::Operand& operand : std::span(statement.operands).subspan(1)) {
        if (!operand.parts.empty() || operand.negated) return kNone;
        node.operands.push_back(operand.name.empty() ? kNone : follow(search, id, thread, operand.name));
        if (!operand.name.empty() && node.operands.back() == kNone) return kNone;
      }
    }
    search.formula.nodes.push_back(std::move(node));
    return search.formula.nodes.size() - 1;
  }

  /// One formula for a word of a load in all of its threads.
  std::optional<Formula> formula_for(const Access& load, unsigned word, uint32_t epoch) const {
    std::optional<Formula> common;
    const unsigned per_word = kWordBytes / load.cell_bytes;
    const auto fails = [&](unsigned thread) {
      const VersionId version = load.seen[load.slot(thread, word * per_word)];
      if (version == kForgotten) return true;
      const Dataflow::Source source = dataflow_.source_of(version);
      const Access& store = accesses_[source.store];
      if (store.step->epoch != epoch || !store.sure.has(source.thread)) return true;
      Search search{kernel_.trace.epochs[epoch], *load.touch, load.touch->offsets[thread]};
      const std::string_view stored = data_in(listing_[store.step->line])[source.part / per_word].name;
      if (follow(search, store.step->line, source.thread, stored) == kNone) return true;
      if (!common) common = search.formula;
      return !common->is_like(search.formula);
    };
    bool has_failed = false;
    load.touch->lanes.for_each([&](unsigned thread) { has_failed = has_failed || fails(thread); });
    if (has_failed || common->nodes.size() > kMaxNodes ||
        std::ranges::count(common->nodes, nullptr, &Formula::Node::statement) > kMaxLeaves)
      return std::nullopt;
    return common;
  }

  /// Loads the words, as vectors where they are aligned. Returns their registers.
  std::map<Leaf, std::string> load_leaves(const Access& load, const std::vector<Formula>& formulas, Code& code) {
    std::map<Leaf, std::string> leaves;
    for (const Formula& formula : formulas) {
      for (const Formula::Node& node : formula.nodes) {
        if (node.statement == nullptr && !leaves.contains(node.leaf)) leaves[node.leaf] = patch_.new_register(32);
      }
    }
    const ptx::Statement& old = listing_[load.step->line].front();
    for (auto leaf = leaves.begin(); leaf != leaves.end();) {
      const Leaf first = leaf->first;
      const bool is_near = first.first == kNone;
      const ir::Variable& array = kernel_.machine.variables()[is_near ? load.touch->variable : first.first];
      const auto fits = [&](int32_t bytes) {
        for (int32_t at = 0; at < bytes; at += kWordBytes) {
          if (!leaves.contains({first.first, first.second + at})) return false;
        }
        const auto is_misaligned = [&](unsigned thread) {
          return ((is_near ? load.touch->offsets[thread] : 0) + first.second) % bytes != 0;
        };
        return array.alignment % bytes == 0 && load.touch->lanes.where(is_misaligned).empty();
      };
      std::vector<std::string> names(fits(16) ? 4 : fits(8) ? 2 : 1);
      for (std::string& name : names) name = leaf++->second;
      ptx::Operand address =
          is_near ? old.operands[1] : ptx::Operand{.kind = ptx::Operand::Kind::Address, .name = array.name};
      address.value += first.second;
      code.push_back(fmt::format(
          "{}ld{}{}.b32 {{{}}}, {};", guard_of(old), is_near && load.touch->is_generic ? "" : ".shared",
          names.size() == 1 ? "" : fmt::format(".v{}", names.size()), fmt::join(names, ", "), print(address)));
    }
    return leaves;
  }

  void replace(const Access& load, const std::vector<Formula>& formulas) {
    Code code;
    const std::map<Leaf, std::string> leaves = load_leaves(load, formulas, code);
    const Line& line = listing_[load.step->line];
    for (size_t word = 0; word < formulas.size(); ++word) {
      std::vector<std::string> names;
      for (const Formula::Node& node : formulas[word].nodes) {
        names.push_back(node.statement == nullptr
                            ? leaves.at(node.leaf)
                            : patch_.new_register(listing_.register_bits(node.statement->operands[0].name)));
        if (node.statement == nullptr) continue;
        ptx::Statement copy = *node.statement;
        copy.operands[0].name = names.back();
        for (size_t i = 0; i < node.operands.size(); ++i) {
          if (node.operands[i] != kNone) copy.operands[i + 1].name = names[node.operands[i]];
        }
        code.push_back(print(copy));
      }
      code.push_back(fmt::format("{}mov.b32 {}, {};", guard_of(line.front()), data_in(line)[word].name, names.back()));
    }
    patch_.replace(load.step->line, code);
  }

  /// Drops the stores of a stage, and all that only served them.
  void drop_stage(const Epoch& epoch) {
    const BlockId block = block_of(kernel_.flow, epoch.closer);
    Names read;
    for (LineId id = epoch.closer; id-- > epoch.start;) {
      const Line& line = listing_[id];
      const auto is_needed = [&](const ptx::Operand& result) {
        return read.contains(result.name) || is_live(listing_, kernel_.flow, block, epoch.closer, result.name);
      };
      if ((by_line_.contains(id) || line.is("shfl.sync") || line.is_arithmetic()) &&
          std::ranges::none_of(results_of(line.front()), is_needed)) {
        patch_.replace(id, {});
        continue;
      }
      for (const ptx::Statement& statement : line.statements) {
        read.insert(statement.guard);
        for (const ptx::Operand& operand : statement.operands) add_names(operand, read);
      }
    }
  }

  bool empty_stage(uint32_t stage, std::vector<Rewrite::Note>& notes) {
    const Epoch& epoch = kernel_.trace.epochs[stage];
    if (!is_straight(epoch)) return false;
    const auto is_of_stage = [&](VersionId version) {
      return version != kForgotten && accesses_[dataflow_.source_of(version).store].step->epoch == stage;
    };
    std::vector<bool> is_detached(accesses_.size());
    std::map<AccessId, std::vector<Formula>> readers;
    for (AccessId id = 0; id < accesses_.size(); ++id) {
      const Access& access = accesses_[id];
      if (access.step->epoch == stage && !has_whole_words(access)) return false;
      if (access.touch->writes || access.step->epoch != stage + 1 || std::ranges::none_of(access.seen, is_of_stage))
        continue;
      if (!has_whole_words(access)) return false;
      is_detached[id] = true;
      for (unsigned word = 0; word < access.words(); ++word) {
        std::optional<Formula> formula = formula_for(access, word, stage);
        if (!formula) return false;
        readers[id].push_back(std::move(*formula));
      }
    }
    if (readers.empty()) return false;
    const std::vector<bool> is_needed = dataflow_.residency(is_detached).is_needed;
    for (AccessId id = 0; id < accesses_.size(); ++id) {
      if (accesses_[id].step->epoch == stage && accesses_[id].touch->writes && is_needed[id]) return false;
    }
    for (const auto& [id, formulas] : readers) {
      replace(accesses_[id], formulas);
      notes.push_back({listing_.input_line(accesses_[id].step->line),
                       "each thread works this value out itself, from the words that it was made of"});
    }
    drop_stage(epoch);
    return true;
  }

  const Traced& kernel_;
  const Listing& listing_;
  const Dataflow dataflow_;
  const std::vector<Access>& accesses_;
  const Names products_;
  std::map<LineId, AccessId> by_line_;
  Patch patch_;
};

}  // namespace

std::optional<Rewrite> recompute_stages(const Traced& kernel) { return Recomputer(kernel).run(); }

}  // namespace syncprove::restructure

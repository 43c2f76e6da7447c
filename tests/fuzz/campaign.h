// A run of many generated modules.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "fuzz/generator.h"
#include "fuzz/judge.h"

namespace syncprove::fuzz {

enum class Family : uint8_t { Block, Hopper, Blackwell, Grid };

struct CampaignOptions {
  Tools tools;
  uint64_t first_seed = 1;
  int modules = 10;
  int kernels_per_module = 100;
  int max_parts = kMaxParts;
  int nvcc_period = 10;  ///< Every so many modules go through nvcc
  int saves_per_kind = 2;
  bool saves_unproved = false;
  bool stops_at_first = false;
  bool only_prints = false;
  Family family = Family::Block;
  std::filesystem::path findings = "fuzz-findings";
};

/// The names of the kernels that show each kind of result.
using Ranking = std::map<std::string, std::vector<std::string>>;

class Campaign {
 public:
  explicit Campaign(CampaignOptions options) : options_(std::move(options)), judge_(options_.tools) {}

  /// Prints violations as they are found and a summary at the end. Returns whether there was none.
  bool run();

 private:
  struct Tally {
    int kernels = 0;
    std::map<Verdict, int> verdicts;
    int unproved_with_fault = 0;
    int edited = 0;
    int restructured = 0;
    int repaired = 0;
    int specialised = 0;
    int conditional = 0;
    int witnesses = 0;
    int runs = 0;
    int discarded_runs = 0;

    void add(const Judgement& judgement);
    void print(const std::string& label) const;
  };

  Recipe recipe_for(uint64_t seed) const;
  Kernel generate(const std::string& name, uint64_t seed, const Setup& setup) const;
  void run_module(uint64_t seed);
  void shrink_and_save(const Kernel& kernel, const Recipe& recipe, const std::string& kind);
  void print_summary() const;

  CampaignOptions options_;
  Judge judge_;
  std::map<std::string, Tally> tallies_;  ///< By kind of module
  Tally total_;
  int skipped_ = 0;
  Ranking violations_;
  Ranking unproved_reasons_;  ///< Of kernels in which the oracle saw no fault
};

}  // namespace syncprove::fuzz

#pragma once

#include "restructure/listing.h"
#include "restructure/restructure.h"

namespace syncprove::restructure {

/// Proves the forms of one kernel under one launch. Values are moved on the strength of the proof, so it must need no
/// assumption that an edit cannot check.
class Prover {
 public:
  using Proof = std::shared_ptr<const check::Result>;

  Prover(const Lower& lower, check::Options options);

  /// Of the kernel as the user gave it, which settles what the others may assume. With `seeks_limits` it may add
  /// limits on parameters, where they buy an edit. Null if there is no proof, or the shape is not one that was stated.
  Proof prove_original(const Listing& listing, bool seeks_limits);
  Proof prove(const Listing& listing, uint64_t dynamic_bytes) const;

  const check::Options& options() const { return options_; }
  ir::Kernel lower(const Listing& listing) const;

 private:
  Proof if_firm(check::Result result) const;

  const Lower& lower_;
  check::Options options_;
};

}  // namespace syncprove::restructure

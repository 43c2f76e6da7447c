// The engine's insides as text, for finding out why a kernel is unproved or slow. The form is not public.
#pragma once

#include <set>

#include "check/checker.h"

namespace syncprove::diagnose {

enum class Dump : uint8_t {
  Ir,
  Events,
  Queries,  ///< Needs `Options::keeps_queries`
  Statistics,
};

std::string dump(const check::Result& result, const std::set<Dump>& parts);

}  // namespace syncprove::diagnose

// Constructors that let generated code be written much as it will read.
#pragma once

#include <string>
#include <utility>

#include "fuzz/kernel.h"

namespace syncprove::fuzz {

using Kind = Statement::Kind;

inline Statement assign(const Expr& target, const Expr& value) { return {Kind::Assign, target.value, {value}}; }
inline Statement load(const Expr& target, const Place& place) { return {Kind::Load, target.value, {}, {place}}; }
inline Statement store(const Place& place, const Expr& value) { return {Kind::Store, 0, {value}, {place}}; }
inline Statement commit() { return {Kind::Commit}; }
inline Statement wait_groups(int left) { return {.kind = Kind::Wait, .number = left}; }
inline Statement warp_barrier(const Expr& mask = -1) { return {Kind::WarpBarrier, 0, {mask}}; }

inline Statement barrier(std::string form = "bar.sync", int id = 0) {
  return {.kind = Kind::Barrier, .number = id, .form = std::move(form)};
}

inline Statement collective(Kind kind, const Expr& target, std::string form, std::vector<Expr> values) {
  return {.kind = kind, .target = target.value, .values = std::move(values), .form = std::move(form)};
}

/// In `form`, $0, $1, ... stand for the places and then the values.
inline Statement assembly(std::string form, std::vector<Place> places = {}, std::vector<Expr> values = {}) {
  return {Kind::Assembly, 0, std::move(values), std::move(places), 0, std::move(form)};
}

/// The same after `count` results, which go to the variables from `first` on.
inline Statement assembly(const Expr& first, int count, std::string form, std::vector<Place> places = {},
                          std::vector<Expr> values = {}) {
  return {Kind::Assembly, first.value, std::move(values), std::move(places), count, std::move(form)};
}

inline Block& operator+=(Block& block, Statement statement) {
  block.push_back(std::move(statement));
  return block;
}

inline Block& operator+=(Block& block, const Block& more) {
  block.insert(block.end(), more.begin(), more.end());
  return block;
}

}  // namespace syncprove::fuzz

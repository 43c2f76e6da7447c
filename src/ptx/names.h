#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ir/builder.h"
#include "ptx/syntax.h"

namespace syncprove::ptx {

/// What a name stands for: a register or an object in memory.
struct Binding {
  bool is_register = false;
  uint32_t index = 0;  ///< The builder's variable, or the kernel's. A vector register's elements follow it
  const Declaration* declaration = nullptr;
  bool is_element = false;  ///< Of a vector register, as in `v.x`

  unsigned elements() const { return is_register && !is_element ? declaration->vector_width : 1; }
};

/// The names in scope within one call of one function.
class Names {
 public:
  explicit Names(ir::Builder& builder) : builder_(builder), scopes_(1) {}

  void open_scope() { scopes_.emplace_back(); }
  void close_scope();
  void bind(std::string_view name, Binding binding);
  void declare_registers(const Declaration& declaration);
  std::optional<Binding> find(std::string_view name);

 private:
  struct Entry {
    Binding binding;
    size_t depth = 0;
    /// The registers of a `%r<N>` range, made on first use because N may be huge.
    std::unordered_map<uint32_t, uint32_t> members;
  };
  using Table = std::unordered_map<std::string_view, std::vector<Entry>>;

  void add(Table& table, std::string_view name, Binding binding);
  std::optional<Binding> find_whole(std::string_view name);
  uint32_t new_register(const Declaration& declaration);

  ir::Builder& builder_;
  Table single_;
  Table ranges_;
  std::vector<std::vector<std::vector<Entry>*>> scopes_;
};

}  // namespace syncprove::ptx

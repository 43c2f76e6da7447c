#pragma once

#include <memory>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ir/kernel.h"
#include "ptx/syntax.h"

namespace syncprove::ptx {

/// A parsed module with the tables that all of its kernels share.
class Program {
 public:
  explicit Program(Module module);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  const Module& module() const { return module_; }
  const std::vector<const Function*>& kernels() const { return kernels_; }
  const Function* find_function(std::string_view name) const;
  const Declaration* find_variable(std::string_view name) const;
  /// The unknown directive outside any function that mentions the name; for an empty name, one that mentions none.
  const UnknownText* find_unknown(std::string_view name) const;
  /// Whether code other than one kernel of this module may run the function, so that an edit in it could harm them.
  bool is_shared(const Function& function) const;
  bool is_in_initializer(std::string_view name) const { return in_initializers_.contains(name); }
  /// One variable for all that are sure to start where this one does.
  const Declaration& first_at_address_of(const Declaration& variable) const;

  /// The functions whose address is taken, or that another module can call; some more than once.
  const std::vector<const Function*>& addressed_functions() const { return addressed_; }

  bool has_products() const { return has_products_; }

  /// Translates one kernel, with its calls inlined. Throws InputError on invalid PTX. Safe to call concurrently.
  ir::Kernel lower(const Function& kernel) const;

 private:
  void place_dynamic_arrays();
  void count_users();

  Module module_;
  std::shared_ptr<const ir::LineTable> line_table_;
  std::vector<const Function*> kernels_;
  std::vector<const Function*> addressed_;
  std::unordered_map<std::string_view, const Function*> functions_;
  std::unordered_map<std::string_view, const Declaration*> variables_;
  std::unordered_map<std::string_view, const UnknownText*> unknown_;
  std::unordered_map<const Function*, unsigned> users_;
  std::unordered_map<const Declaration*, const Declaration*> first_at_address_;
  std::unordered_set<std::string_view> in_initializers_;
  bool has_products_ = false;
};

}  // namespace syncprove::ptx

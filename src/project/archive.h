// Moves records to and from bytes, for the cache and between processes. Only the program that wrote the bytes reads
// them, so the layout may change freely. A record that is not plain data lists its fields in an overload of `transfer`.
#pragma once

#include "project/cache.h"
#include "project/compilation.h"
#include "report/entry.h"

namespace syncprove::project {

class Archive {
 public:
  Archive(std::string& bytes, bool reads, const Roots& roots) : bytes_(bytes), reads_(reads), roots_(roots) {}

  template <class... T>
  void operator()(T&... values) {
    (move(values), ...);
  }

 private:
  void move(std::string& text);
  void move(std::filesystem::path& path);
  void move_bytes(void* data, size_t size);

  template <class T>
  void move(std::optional<T>& value) {
    bool is_there = value.has_value();
    move(is_there);
    if (is_there) move(reads_ ? value.emplace() : *value);
  }

  template <class A, class B>
  void move(std::pair<A, B>& pair) {
    (*this)(pair.first, pair.second);
  }

  template <class T>
  void move(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      move_bytes(&value, sizeof value);
    } else if constexpr (requires { typename T::mapped_type; }) {
      move_items<std::pair<typename T::key_type, typename T::mapped_type>>(value);
    } else if constexpr (requires { typename T::key_type; }) {
      move_items<typename T::key_type>(value);
    } else if constexpr (requires { value.resize(0); }) {
      size_t size = value.size();
      move(size);
      value.resize(size);
      for (auto& item : value) move(item);
    } else {
      transfer(*this, value);
    }
  }

  template <class Item, class Tree>
  void move_items(Tree& tree) {
    std::vector<Item> items(tree.begin(), tree.end());
    move(items);
    if (reads_) tree.insert(items.begin(), items.end());
  }

  std::string& bytes_;
  bool reads_;
  const Roots& roots_;
  size_t at_ = 0;
};

void transfer(Archive& archive, diagnose::KernelReport& report);
void transfer(Archive& archive, report::Entry& entry);
void transfer(Archive& archive, report::Unchecked& unchecked);
void transfer(Archive& archive, Compilation& compilation);
void transfer(Archive& archive, OwnPart& own);

template <class T>
std::string pack(T value, const Roots& roots = {}) {
  std::string bytes;
  Archive(bytes, false, roots)(value);
  return bytes;
}

template <class T>
T unpack(std::string bytes, const Roots& roots = {}) {
  T value;
  Archive(bytes, true, roots)(value);
  return value;
}

}  // namespace syncprove::project

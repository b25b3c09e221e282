#pragma once

#include <llvm/ADT/StringMap.h>

#include <cstring>
#include <string>
#include <vector>

#include "runtime/fail.h"
#include "runtime/standalone/tables.h"

namespace braze::compiler {

namespace tables = runtime::standalone;

/// Writes an export's tables, from the leaves to the root. Equal lists are written once.
class TableWriter {
 public:
  template <class Item>
  tables::List<Item> list(const std::vector<Item>& items) {
    static_assert(std::has_unique_object_representations_v<Item>, "padding would be random bytes");
    return append<Item>(items.data(), items.size());
  }
  tables::Text text(const std::string& text) { return append(text.c_str(), text.size() + 1); }

  std::string finish(const tables::Root& root) && {
    static_assert(std::has_unique_object_representations_v<tables::Root>);
    std::memcpy(bytes_.data(), &root, sizeof root);
    return std::move(bytes_);
  }

 private:
  template <class Item>
  tables::List<Item> append(const Item* items, std::size_t count) {
    const llvm::StringRef bytes(reinterpret_cast<const char*>(items), count * sizeof(Item));
    const auto [entry, is_new] = offsets_.try_emplace(bytes, bytes_.size());
    if (is_new) {
      bytes_ += bytes;
      bytes_.resize(llvm::alignTo(bytes_.size(), alignof(tables::Root)));
    }
    if (bytes_.size() > INT32_MAX) fail("export: the plans take more than the limit of 2 GiB");
    return {entry->second, static_cast<std::uint32_t>(count)};
  }

  std::string bytes_ = std::string(sizeof(tables::Root), '\0');
  llvm::StringMap<std::uint32_t> offsets_;
};

}  // namespace braze::compiler

#pragma once

#include <algorithm>
#include <vector>

#include "runtime/tensor/byte_span.h"

namespace braze::runtime {

/// Finds which of many spans of memory intersect another, without looking at them all. It keeps its
/// memory when it is cleared.
class SpanIndex {
 public:
  void clear() { entries_.clear(); }
  void add(ByteSpan span, std::size_t number) {
    Entry& entry = entries_.emplace_back();
    entry.span = {span.begin, span.end};
    entry.number = number;
  }

  /// Must come between `add` and `for_each_intersecting`.
  void sort() {
    if (entries_.size() > 1) std::ranges::sort(entries_, {}, begin_of);
    std::uintptr_t reach = 0;
    for (Entry& entry : entries_) entry.reach = reach = std::max(reach, entry.span.end);
  }

  /// Calls `visit` with the number of each span that intersects `span`.
  void for_each_intersecting(ByteSpan span, const auto& visit) const {
    auto entry = std::ranges::lower_bound(entries_, span.end, {}, begin_of);
    while (entry != entries_.begin() && std::prev(entry)->reach > span.begin) {
      --entry;
      if (entry->span.intersects(span)) visit(entry->number);
    }
  }

 private:
  struct Entry {
    ByteSpan span;
    std::size_t number = 0;
    /// The furthest end of this span and of those that begin before it.
    std::uintptr_t reach = 0;
  };
  static constexpr auto begin_of = [](const Entry& entry) { return entry.span.begin; };

  std::vector<Entry> entries_;
};

}  // namespace braze::runtime

#pragma once

#include <cstdint>

namespace braze::testing {

/// How often any thread of this program has called `operator new`.
std::int64_t allocation_count();

std::int64_t allocations_in(const auto& action) {
  const std::int64_t before = allocation_count();
  action();
  return allocation_count() - before;
}

}  // namespace braze::testing

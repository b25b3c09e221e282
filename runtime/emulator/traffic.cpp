#include "runtime/emulator/traffic.h"

#include <algorithm>
#include <utility>

#include "runtime/fail.h"

namespace braze::runtime::cuda {
namespace {

thread_local TrafficCounter* current_counter = nullptr;

/// The distinct pieces of `unit` bytes that `addresses` fall in, which it overwrites.
std::span<std::uintptr_t> distinct_units(std::span<std::uintptr_t> addresses, std::size_t unit) {
  addresses = {addresses.begin(), std::ranges::remove(addresses, 0U).begin()};
  for (std::uintptr_t& address : addresses) address /= unit;
  std::ranges::sort(addresses);
  return {addresses.begin(), std::ranges::unique(addresses).begin()};
}

/// Wide accesses are served half or a quarter of a warp at a time.
std::int64_t conflicts_in(std::span<std::uintptr_t> addresses, int bytes) {
  const std::size_t unit = std::max(bytes, bank_bytes);
  const std::size_t banks = bank_count * bank_bytes / unit;
  std::int64_t conflicts = 0;
  for (; !addresses.empty(); addresses = addresses.subspan(banks)) {
    std::array<int, bank_count> users{};
    for (const std::uintptr_t word : distinct_units(addresses.first(banks), unit))
      ++users[word % banks];
    conflicts += std::max(std::ranges::max(users) - 1, 0);
  }
  return conflicts;
}

}  // namespace

TrafficCounter* TrafficCounter::current() { return current_counter; }

bool TrafficCounter::is_ignored(std::uintptr_t address) const {
  return std::ranges::any_of(
      ignored_, [&](ByteSpan span) { return span.intersects({address, address + 1}); });
}

void TrafficCounter::record(int thread, std::uintptr_t address, const Access& access) {
  if (is_ignored(address)) return;
  std::vector<Site>& sites = warps_[thread / warp_size];
  if (access.site >= sites.size()) sites.resize(access.site + 1);
  Site& site = sites[access.site];
  site.access = access;
  const std::uint32_t run = site.runs[thread % warp_size]++;
  if (run == site.requests.size()) site.requests.emplace_back();
  site.requests[run][thread % warp_size] = address;
}

void TrafficCounter::record_run(std::uintptr_t address, std::size_t bytes) {
  if (bytes > 0 && !is_ignored(address))
    total_.sectors += ((address + bytes - 1) / sector_bytes) - (address / sector_bytes) + 1;
}

void TrafficCounter::finish_block() {
  for (std::vector<Site>& sites : warps_) {
    for (Site& site : sites) {
      for (Request& request : site.requests) {
        if (site.access.is_shared) {
          total_.bank_conflicts += conflicts_in(request, site.access.bytes);
        } else {
          total_.sectors += std::ssize(distinct_units(request, sector_bytes));
        }
      }
      site.requests.clear();
      site.runs = {};
    }
  }
}

}  // namespace braze::runtime::cuda

braze::Traffic braze::count_traffic(const std::function<void()>& calls,
                                    const std::vector<View>& ignored) {
  using runtime::cuda::current_counter;
  if (current_counter != nullptr) fail("count_traffic: this thread is counting already");
  std::vector<runtime::ByteSpan> spans;
  for (const View& view : ignored) {
    if (view.layout().is_ragged())
      fail("count_traffic: cannot ignore a ragged batch; list its samples");
    spans.push_back(runtime::ByteSpan::of(reinterpret_cast<std::uintptr_t>(view.data()),
                                          view.dtype(), view.layout()));
  }
  runtime::cuda::TrafficCounter counter(std::move(spans));
  const std::shared_ptr<void> stop(nullptr, [](void*) { current_counter = nullptr; });
  current_counter = &counter;
  calls();
  return counter.total();
}

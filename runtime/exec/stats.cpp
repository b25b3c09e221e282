#include "runtime/exec/stats.h"

#include <algorithm>

#include "runtime/fail.h"
#include "runtime/threads/fork.h"

namespace braze::runtime {
namespace {

constexpr std::size_t misses_kept = 64;
constexpr std::size_t differences_named = 4;

/// The positions at which two lists of traits disagree.
std::vector<std::size_t> differences(const std::vector<Trait>& a, const std::vector<Trait>& b) {
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    if (a[i].value != b[i].value) positions.push_back(i);
  }
  return positions;
}

}  // namespace

ProgramStats::ProgramStats(const Program& program, const Threading& threading, Math math,
                           std::string signature)
    : nanoseconds_(program.launches.size()), signature_(std::move(signature)) {
  for (const Launch& launch : program.launches) {
    kernels_.push_back({.name = launch.name,
                        .work = {.elements = launch.elements, .bytes = launch.bytes},
                        .lanes = launch.lanes,
                        .threads = program.device == Device::cpu
                                       ? threading.threads_for(launch.tiles, launch.cycles)
                                       : launch.block.threads,
                        .math = math});
  }
}

std::span<std::atomic<std::int64_t>> ProgramStats::time_call() {
  ++timed_calls_;
  return nanoseconds_;
}

void ProgramStats::add_to(Metrics& metrics) const {
  const std::int64_t timed_calls = timed_calls_;
  const std::int64_t calls = calls_.total();
  Work& total = metrics.work;
  total.calls += calls;
  total.timed_calls += timed_calls;
  for (std::size_t i = 0; i < kernels_.size(); ++i) {
    const Work& once = kernels_[i].work;
    KernelMetrics& kernel = metrics.kernels.emplace_back(kernels_[i]);
    kernel.signature = signature_;
    kernel.work = {.calls = calls,
                   .elements = calls * once.elements,
                   .bytes = calls * once.bytes,
                   .timed_calls = timed_calls,
                   .timed_bytes = timed_calls * once.bytes,
                   .seconds = static_cast<double>(nanoseconds_[i]) / 1e9};
    total.elements += kernel.work.elements;
    total.bytes += kernel.work.bytes;
    total.timed_bytes += kernel.work.timed_bytes;
    total.seconds += kernel.work.seconds;
  }
}

std::string FunctionStats::difference_from_nearest(const std::vector<Trait>& traits) const {
  if (misses_.empty()) return "the first signature";
  const std::vector<Trait>& nearest =
      std::ranges::min_element(misses_.rbegin(), misses_.rend(), {}, [&](const RecordedMiss& old) {
        return differences(traits, old.traits).size();
      })->traits;
  const std::vector<std::size_t> positions = differences(traits, nearest);
  if (positions.empty()) return "the same as one that was evicted";

  std::vector<std::string> parts;
  for (const std::size_t i : positions) {
    if (parts.size() == differences_named) {
      parts.push_back(fmt::format("and {} more", positions.size() - differences_named));
      break;
    }
    parts.push_back(
        fmt::format("{} is {}, was {}", traits[i].subject, traits[i].value, nearest[i].value));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

void FunctionStats::retire_unused_programs() {
  programs_.remove_if([&](const auto& program_stats) {
    if (program_stats.use_count() > 1) return false;
    Metrics closing{.work = retired_};
    program_stats->add_to(closing);
    retired_ = closing.work;
    return true;
  });
  last_in_use_ = programs_.size();
}

void FunctionStats::record_miss(std::shared_ptr<const ProgramStats> program_stats,
                                std::vector<Trait> traits, double seconds) {
  const Lock lock(mutex_);
  if (programs_.size() >= 2 * last_in_use_) retire_unused_programs();
  programs_.push_back(std::move(program_stats));
  Miss miss{.difference = difference_from_nearest(traits), .compile_seconds = seconds};
  misses_.push_back({std::move(miss), std::move(traits)});
  if (misses_.size() > misses_kept) misses_.pop_front();
  ++miss_count_;
  compile_seconds_ += seconds;
}

CacheStats FunctionStats::cache_stats() const {
  const Lock lock(mutex_);
  return {.hits = hits_.total(), .misses = miss_count_, .compile_seconds = compile_seconds_};
}

Metrics FunctionStats::metrics() const {
  Metrics metrics{.cache = cache_stats()};
  const Lock lock(mutex_);
  metrics.work = retired_;
  for (const auto& program_stats : programs_) {
    const std::size_t listed = metrics.kernels.size();
    program_stats->add_to(metrics);
    if (program_stats.use_count() == 1) metrics.kernels.resize(listed);
  }
  for (const RecordedMiss& recorded : misses_) metrics.misses.push_back(recorded.miss);
  return metrics;
}

}  // namespace braze::runtime

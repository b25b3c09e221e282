#include "runtime/exec/stats.h"

#include <algorithm>

#include "runtime/exec/runner.h"
#include "runtime/fail.h"
#include "runtime/threads/fork.h"

namespace braze::runtime {
namespace {

/// Each miss that is reported is compared with at least as many before it.
constexpr std::int64_t misses_reported = 64;
constexpr std::int64_t misses_kept = 2 * misses_reported;
constexpr std::size_t plans_kept = 64;
constexpr std::size_t differences_named = 4;

/// The positions at which two lists of traits disagree.
std::vector<std::size_t> differences(const std::vector<Trait>& a, const std::vector<Trait>& b) {
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    if (a[i].value != b[i].value) positions.push_back(i);
  }
  return positions;
}

/// `earlier` has the latest first.
std::string difference_from_nearest(const std::vector<Trait>& traits,
                                    const std::deque<std::vector<Trait>>& earlier) {
  const auto nearest = std::ranges::min_element(
      earlier, {}, [&](const std::vector<Trait>& old) { return differences(traits, old).size(); });
  if (nearest == earlier.end()) return "unlike the last ones";
  const std::vector<std::size_t> positions = differences(traits, *nearest);
  if (positions.empty()) return "the same as one that was evicted";

  std::vector<std::string> parts;
  for (const std::size_t i : positions) {
    if (parts.size() == differences_named) {
      parts.push_back(fmt::format("and {} more", positions.size() - differences_named));
      break;
    }
    parts.push_back(
        fmt::format("{} is {}, was {}", traits[i].subject, traits[i].value, (*nearest)[i].value));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string describe(const NewShape& difference) {
  if (!difference.name) return "only its strides are new";
  return fmt::format("the shape of {} is {}, was {}", quote(*difference.name), difference.shape,
                     difference.was);
}

}  // namespace

ProgramStats::ProgramStats(const Program& program, Values values, const Threading& threading,
                           Math math, Describer signature)
    : nanoseconds_(program.launches.size()),
      excesses_(program.launches.size()),
      signature_(std::move(signature)) {
  for (const Launch& launch : program.launches) {
    kernels_.push_back({.name = launch.name,
                        .work = {.elements = launch.elements.at(values),
                                 .bytes = launch.bytes.at(values),
                                 .timed_flops = launch.flops.at(values)},
                        .lanes = launch.lanes,
                        .threads = program.device == Device::cpu
                                       ? threads_for(launch, threading, values)
                                       : launch.block.threads,
                        .math = math,
                        .origins = launch.origins});
  }
}

void ProgramStats::count_sizes(const Program& program, Values values, bool is_timed) {
  if (!has_other_sizes_) has_other_sizes_ = true;
  for (std::size_t i = 0; i < kernels_.size(); ++i) {
    const Launch& launch = program.launches[i];
    const std::int64_t bytes = launch.bytes.at(values) - kernels_[i].work.bytes;
    excesses_[i].elements += launch.elements.at(values) - kernels_[i].work.elements;
    excesses_[i].bytes += bytes;
    if (!is_timed) continue;
    excesses_[i].timed_bytes += bytes;
    excesses_[i].timed_flops += launch.flops.at(values) - kernels_[i].work.timed_flops;
  }
}

std::span<std::atomic<std::int64_t>> ProgramStats::time_call() {
  ++timed_calls_;
  return nanoseconds_;
}

std::string ProgramStats::signature() const {
  return (*signature_)().summary + (has_other_sizes_ ? ", and other sizes" : "");
}

std::vector<KernelMetrics> ProgramStats::add_to(Work& total) const {
  const std::int64_t timed_calls = timed_calls_;
  const std::int64_t calls = calls_.total();
  std::vector<KernelMetrics> kernels = kernels_;
  total.calls += calls;
  total.timed_calls += timed_calls;
  for (std::size_t i = 0; i < kernels_.size(); ++i) {
    const Work& once = kernels_[i].work;
    KernelMetrics& kernel = kernels[i];
    kernel.work = {.calls = calls,
                   .elements = (calls * once.elements) + excesses_[i].elements,
                   .bytes = (calls * once.bytes) + excesses_[i].bytes,
                   .timed_calls = timed_calls,
                   .timed_bytes = (timed_calls * once.bytes) + excesses_[i].timed_bytes,
                   .seconds = static_cast<double>(nanoseconds_[i]) / 1e9,
                   .timed_flops = (timed_calls * once.timed_flops) + excesses_[i].timed_flops};
    total.elements += kernel.work.elements;
    total.bytes += kernel.work.bytes;
    total.timed_bytes += kernel.work.timed_bytes;
    total.timed_flops += kernel.work.timed_flops;
    total.seconds += kernel.work.seconds;
  }
  return kernels;
}

std::vector<Miss> FunctionStats::describe_misses() const {
  std::vector<Miss> misses;
  std::deque<std::vector<Trait>> earlier;
  for (std::int64_t number = miss_count_ - std::ssize(misses_); number < miss_count_; ++number) {
    const auto& [seconds, signature, new_shape] = misses_[number % misses_kept];
    std::vector<Trait> traits = signature ? (*signature)().traits : std::vector<Trait>();
    if (number >= miss_count_ - misses_reported) {
      misses.push_back({new_shape     ? describe(*new_shape)
                        : number == 0 ? "the first signature"
                                      : difference_from_nearest(traits, earlier),
                        seconds});
    }
    if (signature) earlier.push_front(std::move(traits));
  }
  return misses;
}

void FunctionStats::retire_unused_programs() {
  programs_.remove_if([&](const auto& program_stats) {
    if (program_stats.use_count() > 1) return false;
    program_stats->add_to(retired_);
    return true;
  });
  last_in_use_ = programs_.size();
}

void FunctionStats::add(std::shared_ptr<const ProgramStats> program_stats) {
  const Lock lock(mutex_);
  if (programs_.size() >= 2 * last_in_use_) retire_unused_programs();
  programs_.push_back(std::move(program_stats));
}

void FunctionStats::push(RecordedMiss miss) {
  if (miss_count_ < misses_kept) misses_.emplace_back();
  misses_[miss_count_++ % misses_kept] = std::move(miss);
}

void FunctionStats::record_miss(Describer signature, double seconds) {
  const Lock lock(mutex_);
  push({.seconds = seconds, .signature = std::move(signature)});
  compile_seconds_ += seconds;
}

void FunctionStats::record_miss(NewShape difference) {
  const Lock lock(mutex_);
  push({.new_shape = std::move(difference)});
}

void FunctionStats::reserve_misses() {
  const Lock lock(mutex_);
  misses_.reserve(misses_kept);
}

void FunctionStats::record_plan(NewPlan plan) {
  const Lock lock(mutex_);
  plans_.push_back(std::move(plan));
  if (plans_.size() > plans_kept) plans_.pop_front();
  ++plan_count_;
}

CacheStats FunctionStats::cache_stats() const {
  const Lock lock(mutex_);
  return {.hits = hits_.total(),
          .misses = miss_count_,
          .compile_seconds = compile_seconds_,
          .plans = plan_count_};
}

Metrics FunctionStats::metrics() const {
  Metrics metrics{.cache = cache_stats()};
  const Lock lock(mutex_);
  metrics.work = retired_;
  metrics.work.calls += call_adjustment_;
  metrics.work.timed_calls += timed_call_adjustment_;
  for (const auto& program_stats : programs_) {
    std::vector<KernelMetrics> kernels = program_stats->add_to(metrics.work);
    if (program_stats.use_count() == 1) continue;
    for (const std::string signature = program_stats->signature();
         KernelMetrics& kernel : kernels) {
      kernel.signature = signature;
      metrics.kernels.push_back(std::move(kernel));
    }
  }
  metrics.misses = describe_misses();
  metrics.plans.assign(plans_.begin(), plans_.end());
  return metrics;
}

}  // namespace braze::runtime

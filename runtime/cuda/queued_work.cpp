#include "runtime/cuda/queued_work.h"

#include <algorithm>

#include "runtime/threads/fork.h"

namespace braze::runtime::cuda {

void QueuedWork::note(Stream stream) noexcept {
  if (context_.is_capturing(stream)) return;
  const Libcuda& api = Libcuda::get();
  try {
    // A handle may be used again for a new stream, or mean another stream on each thread.
    unsigned long long id = 0;
    context_.call("identify a stream", api.stream_id, stream, &id);
    const Lock lock(mutex_);
    context_.call("record an event", api.record_event, event_for(id), stream);
  } catch (const std::exception&) {
    context_.try_call(api.synchronize_stream, stream);
  }
}

CUevent_st* QueuedWork::event_for(unsigned long long stream_id) {
  for (const Mark& mark : marks_) {
    if (mark.stream_id == stream_id && mark.held.empty()) return mark.event.get();
  }
  // A program that keeps making streams would otherwise leave a mark for each.
  constexpr std::size_t most_idle_marks = 64;
  if (marks_.size() >= most_idle_marks)
    marks_.remove_if([&](const Mark& mark) { return mark.held.empty() && is_reached(mark); });
  marks_.push_back({stream_id, context_.create_event(cu::event_disable_timing), {}});
  return marks_.back().event.get();
}

/// Any error but "not ready" counts as reached, since the context then runs no more work.
bool QueuedWork::is_reached(const Mark& mark) {
  return context_.try_call(Libcuda::get().query_event, mark.event.get()) != cu::error_not_ready;
}

void QueuedWork::release(const std::shared_ptr<void>& resource) noexcept {
  collect();
  try {
    const Lock lock(mutex_);
    for (Mark& mark : marks_) mark.held.push_back(resource);
  } catch (const std::bad_alloc&) {
    drain();
  }
}

void QueuedWork::collect() noexcept {
  // Freeing may take long, so these go after the lock does.
  std::list<Mark> reached;
  const Lock lock(mutex_);
  for (auto next = marks_.begin(); next != marks_.end();) {
    const auto mark = next++;
    if (is_reached(*mark)) reached.splice(reached.end(), marks_, mark);
  }
}

void QueuedWork::drain() noexcept {
  std::list<Mark> reached;
  const Lock lock(mutex_);
  for (const Mark& mark : marks_)
    context_.try_call(Libcuda::get().synchronize_event, mark.event.get());
  reached.swap(marks_);
}

}  // namespace braze::runtime::cuda

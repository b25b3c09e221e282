// Releases memory and code in stream order. A call sees only views, so nothing says which tensors
// it uses; whatever is released therefore outlives all the work that was queued before.
//
// Waiting for the whole device would do that too, but it invalidates any graph that another thread
// is capturing. Streams cannot be asked later either, since their owner may have destroyed them. So
// each call leaves an event behind it.
#pragma once

#include <list>
#include <mutex>
#include <vector>

#include "runtime/cuda/context.h"

namespace braze::runtime::cuda {

/// Thread-safe.
class QueuedWork {
 public:
  explicit QueuedWork(Context& context) : context_(context) {}

  /// Takes note of the work that `stream` has so far. A captured stream has none.
  void note(Stream stream) noexcept;
  /// Holds `resource` until the work that has been noted is finished, and `collect` finds it so.
  void release(const std::shared_ptr<void>& resource) noexcept;
  /// Lets go of the resources that no work can be using.
  void collect() noexcept;
  /// Waits for all the work that has been noted, and lets go of every resource.
  void drain() noexcept;

 private:
  /// A point in a stream. It moves on with the stream for as long as it holds nothing.
  struct Mark {
    unsigned long long stream_id = 0;
    std::shared_ptr<CUevent_st> event;
    std::vector<std::shared_ptr<void>> held;
  };

  CUevent_st* event_for(unsigned long long stream_id);
  bool is_reached(const Mark& mark);

  Context& context_;
  std::mutex mutex_;
  std::list<Mark> marks_;
};

}  // namespace braze::runtime::cuda

#include "runtime/exec/workspace.h"

#include <algorithm>
#include <atomic>
#include <utility>

namespace braze::runtime {
namespace {

/// The head of a linked list. It is a plain pointer so that calls from the destructors of static
/// objects, which run after those of the main thread's own objects, still find it valid.
thread_local Workspace* idle_workspaces = nullptr;

std::atomic<unsigned> workspaces_made = 0;

}  // namespace

/// Frees a thread's workspaces when it ends.
struct Workspace::Reaper {
  ~Reaper() {
    while (idle_workspaces != nullptr)
      delete std::exchange(idle_workspaces, idle_workspaces->next_idle_);
  }
};

Workspace::Workspace() : id_(workspaces_made++) { thread_local const Reaper reaper; }

Workspace::Lease::Lease() : workspace_(idle_workspaces) {
  if (workspace_ == nullptr) workspace_ = new Workspace;
  idle_workspaces = workspace_->next_idle_;
  workspace_->inputs.clear();
  workspace_->layouts.clear();
  workspace_->addresses.clear();
  workspace_->stream = nullptr;
}

Workspace::Lease::~Lease() {
  workspace_->program.release();
  workspace_->graph.release();
  workspace_->next_idle_ = std::exchange(idle_workspaces, workspace_);
}

void Workspace::grow(std::size_t bytes) {
  // Sizes that creep up, as a KV cache's do, must not make every call allocate.
  bytes = std::max(bytes, memory_bytes_ + (memory_bytes_ / 2));
  memory_.reset();
  memory_bytes_ = 0;
  memory_ = allocate(bytes);
  memory_bytes_ = bytes;
}

}  // namespace braze::runtime

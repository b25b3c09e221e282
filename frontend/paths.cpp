#include "frontend/paths.h"

#include "frontend/binding.h"
#include "frontend/ports.h"
#include "runtime/exec/stopwatch.h"
#include "runtime/fail.h"
#include "runtime/threads/fork.h"

namespace braze::frontend {
namespace {

using runtime::Port;
using runtime::Workspace;

/// Beyond this many paths, the least recently used one is dropped.
constexpr std::size_t most_paths = 64;

bool has_the_shapes(const Path& path, runtime::Values values, Paths::Inputs inputs) {
  return std::ranges::equal(
      path.ports.inputs, inputs, [&](const Port& port, Arguments::Item input) {
        return port.has_shape(input.view != nullptr ? input.view->shape() : Shape(), values);
      });
}

/// Adds the segment of `leg`, and then those of its loop.
void add_segments(const Leg& leg, std::vector<const Segment*>& segments) {
  if (leg.segment) segments.push_back(leg.segment.get());
  if (!leg.loop) return;
  for (const Leg& inner : leg.loop->body) add_segments(inner, segments);
}

/// In the order that they run. Unless `all`, it leaves out those that follow a measured value.
std::vector<const Segment*> segments_of(const Path& path, bool all) {
  std::vector<const Segment*> segments;
  for (const Leg& leg : path.legs) {
    add_segments(leg, segments);
    if (leg.measures && !all) break;
  }
  return segments;
}

/// Binds `call` to dense layouts, which live in the result.
std::vector<Layout> bind_densely(Workspace& call, const runtime::Interface& ports,
                                 std::span<const std::int64_t> symbols) {
  const std::vector<std::int64_t> values = evaluate(ports.formulas, symbols);
  std::vector<Layout> layouts = dense_layouts(ports.inputs, values);
  for (const Layout& layout : dense_layouts(ports.outputs, values)) layouts.push_back(layout);
  bind_layouts(call, layouts);
  return layouts;
}

}  // namespace

void Paths::add(std::shared_ptr<const Path> path) const {
  if (path->failure) return;
  const runtime::Lock lock(mutex_);
  std::erase(paths_, path);
  paths_.insert(paths_.begin(), std::move(path));
  if (paths_.size() > most_paths) paths_.pop_back();
}

Paths::Way Paths::choose(Inputs inputs, std::span<const std::int64_t> known) const {
  std::vector<std::shared_ptr<const Path>> paths;
  {
    const runtime::Lock lock(mutex_);
    paths = paths_;
  }
  for (const std::shared_ptr<const Path>& path : paths) {
    Way way{path, path->symbols_for(inputs, known)};
    if (!retrace_) {
      if (const auto objection = path->objection(way.symbols, known.size()))
        fail("run: the graph does not hold for these sizes: {}", *objection);
      return way;
    }
    if (path->admits(way.symbols, known.size()) &&
        has_the_shapes(*path, path->values_at(way.symbols), inputs))
      return way;
  }
  const runtime::Stopwatch stopwatch;
  const std::shared_ptr<const Path> path = retrace_(inputs, known);
  const auto describe = [] {
    return runtime::Description{.summary = "a new path through the graph"};
  };
  programs_->stats.record_miss(
      std::make_shared<const std::function<runtime::Description()>>(describe), stopwatch.seconds());
  add(path);
  return {path, path->examples};
}

std::vector<Tensor> Paths::run(Inputs inputs, const Results* results, Stream stream) const {
  std::vector<std::int64_t> known;
  while (true) {
    const auto [path, symbols] = choose(inputs, known);
    const Workspace::Lease call;
    call->inputs.assign(inputs.begin(), inputs.end());
    const std::vector<std::int64_t> values = path->values_at(symbols);
    Binder{path->ports, values, options_.device}.bind_inputs(*call);
    auto tensors = follow(*path, inputs, results, known, *programs_, options_, stream);
    if (!tensors) continue;
    programs_->stats.count_hit(call->id());
    programs_->stats.adjust_calls(1);
    add(path);
    const runtime::Lock lock(mutex_);
    latest_ = {path, path->symbols_for(inputs, known)};
    return *std::move(tensors);
  }
}

Paths::Way Paths::latest(const Way& start) const {
  const runtime::Lock lock(mutex_);
  const auto shapes = [](const Way& way) {
    std::vector<Shape> all;
    const std::vector<std::int64_t> values = way.path->values_at(way.symbols);
    for (const Port& port : way.path->ports.inputs) all.push_back(port.shape_at(values));
    return all;
  };
  return latest_.path && shapes(latest_) == shapes(start) ? latest_ : start;
}

std::vector<Planned> Paths::plan(const Way& way, bool all) const {
  std::vector<Planned> programs;
  for (const Segment* segment : segments_of(*way.path, all)) {
    const Workspace::Lease call;
    const auto symbols = std::span(way.symbols).first(segment->symbol_count);
    const std::vector<Layout> layouts = bind_densely(*call, segment->planner->interface(), symbols);
    auto [compiled, values] = segment->plan(symbols, *call, *programs_);
    programs.push_back({compiled->program, std::move(values)});
  }
  return programs;
}

std::string Paths::dump(const Way& way, Stage stage) const {
  const Path& path = *way.path;
  if (path.failure) std::rethrow_exception(path.failure);
  const auto dump_of = [&](const Planner& planner, std::span<const std::int64_t> symbols) {
    const Workspace::Lease call;
    const std::vector<Layout> layouts = bind_densely(*call, planner.interface(), symbols);
    return planner.dump(stage, symbols, *call);
  };
  if (stage == Stage::graph)
    return path.measured.empty() ? dump_of(*path.whole, way.symbols)
                                 : path.whole->dump_symbolically();
  std::string text;
  for (const Segment* segment : segments_of(path, /*all=*/true))
    text += dump_of(*segment->planner, std::span(way.symbols).first(segment->symbol_count));
  return text;
}

}  // namespace braze::frontend

#include <fmt/ranges.h>

#include <map>
#include <set>

#include "frontend/export/export.h"
#include "runtime/fail.h"

namespace braze::frontend {
namespace {

using Symbol = compiler::Signature::Symbol;

/// By the name in quotes, as a graph has it. `known` are the quoted names that may have a range.
std::map<std::string, Symbol> index_ranges(const std::vector<DimRange>& ranges,
                                           const std::set<std::string>& known) {
  std::map<std::string, Symbol> index;
  for (const auto& [name, least, most] : ranges) {
    if (known.empty())
      fail("export: there is a range for {}, but no dynamic axis has a name", quote(name));
    if (!known.contains(quote(name))) {
      fail("export: there is a range for {}, but the dynamic axes are {}", quote(name),
           fmt::join(known, ", "));
    }
    if (least < 0 || least > most || most > max_elements) {
      fail("export: the range of {} is {} to {}; expected 0 <= min <= max <= 2^46", quote(name),
           least, most);
    }
    if (!index.try_emplace(quote(name), Symbol{name, {least, most}}).second)
      fail("export: there are two ranges for {}", quote(name));
  }
  return index;
}

/// The axes that have a range, in the order of the arguments. None is negative.
std::vector<DynamicAxis> kept_axes(const Tracer& tracer, Arguments arguments,
                                   const std::map<std::string, Symbol>& ranges) {
  std::vector<DynamicAxis> axes;
  for (const auto& [argument, axis, name] : tracer.options().dynamic_axes) {
    if (!ranges.contains(quote(name))) continue;
    const Shape shape = as_view(arguments[argument]).shape();
    if (axis < -shape.rank() || axis >= shape.rank()) {
      fail("export: argument {} has shape {}, but its axis {} is declared dynamic",
           quote(tracer.parameters()[argument].name), shape, axis);
    }
    axes.push_back({argument, axis < 0 ? axis + shape.rank() : axis, name});
  }
  const auto place = [](const DynamicAxis& axis) { return std::pair(axis.argument, axis.axis); };
  std::ranges::sort(axes, {}, place);
  axes.erase(std::ranges::unique(axes, {}, place).begin(), axes.end());
  return axes;
}

}  // namespace

Subject subject_of(const Tracer& tracer, Arguments arguments, const std::vector<DimRange>& ranges) {
  std::set<std::string> names;
  for (const DynamicAxis& axis : tracer.options().dynamic_axes) {
    if (!axis.name.empty()) names.insert(quote(axis.name));
  }
  const std::map<std::string, Symbol> index = index_ranges(ranges, names);
  const std::vector<DynamicAxis> axes = kept_axes(tracer, arguments, index);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (const Layout layout = as_view(arguments[i]).layout();
        !layout.is_dense() && !tracer.is_static(i, arguments[i])) {
      fail("export: argument {} is {}, but an export takes only dense arrays",
           quote(tracer.parameters()[i].name), layout);
    }
  }

  Subject subject{.options = tracer.options()};
  std::map<std::string, std::size_t> positions;
  for (const DynamicAxis& axis : axes) {
    if (positions.try_emplace(axis.name, positions.size()).second)
      subject.symbols.push_back(index.at(quote(axis.name)));
  }
  subject.trace = [=, own = std::make_shared<const Tracer>(tracer, axes)](
                      std::span<const std::int64_t> lengths) {
    std::vector<Argument> resized;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const View view = as_view(arguments[i]);
      PerAxis shape = view.shape();
      for (const DynamicAxis& axis : axes) {
        if (std::cmp_equal(axis.argument, i)) shape[axis.axis] = lengths[positions.at(axis.name)];
      }
      if (arguments[i].number != nullptr) {
        resized.emplace_back(*arguments[i].number);
      } else {
        resized.emplace_back(Shape(shape) == view.shape()
                                 ? view
                                 : View(view.data(), view.dtype(), Layout::dense(shape)));
      }
    }
    Subject::Traced traced;
    traced.path = own->trace_alone(resized, traced.is_pinned);
    return traced;
  };
  return subject;
}

Subject subject_of(const Graph& graph, const CompileOptions& options,
                   const std::vector<DimRange>& ranges) {
  const std::shared_ptr<const Path> path = only_path(graph, options, "export");
  const std::vector<std::string>& names = path->conditions.symbols;
  const std::map<std::string, Symbol> index = index_ranges(ranges, {names.begin(), names.end()});

  Subject subject{.options = options, .trace = [path](auto) { return Subject::Traced{path}; }};
  for (const Path::Source& source : path->sources) {
    const std::string& name = names[source.symbol];
    if (!index.contains(name)) fail("export: the symbol {} has no range", name);
    subject.symbols.push_back(index.at(name));
  }
  return subject;
}

}  // namespace braze::frontend

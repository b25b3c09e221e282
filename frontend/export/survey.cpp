#include "frontend/export/survey.h"

#include <fmt/ranges.h>

#include "compiler/export/c_names.h"
#include "compiler/export/formula_text.h"
#include "compiler/tape.h"
#include "runtime/fail.h"

namespace braze::frontend {
namespace {

using compiler::Box;
using compiler::Point;
using compiler::Signature;
using compiler::Tape;
using compiler::TapeCopier;
using runtime::Number;
using runtime::Operation;
using runtime::Port;

void check_exportable(const Path& path) {
  if (!path.measured.empty()) {
    fail(
        "export: a size depends on data, or a branch does ({}), but an export's work is planned "
        "beforehand; an argument that decides one must be static",
        path.conditions.symbols[path.measured.front()]);
  }
  for (const Port& input : path.ports.inputs) {
    if (input.used_as.empty()) continue;
    fail(
        "export: argument {} is a number that is used as {}, and might not fit; pass a tensor of "
        "that type with no axes, or make it static",
        quote(input.name), input.used_as.front());
  }
}

bool have_one_type(const std::vector<Port>& a, const std::vector<Port>& b) {
  return std::ranges::equal(a, b, [](const Port& x, const Port& y) {
    return x.dtype == y.dtype && x.extents.size() == y.extents.size();
  });
}

class Surveyor {
 public:
  explicit Surveyor(const Subject& subject) : subject_(subject) {
    Box ranges;
    for (const Signature::Symbol& symbol : subject.symbols) ranges.push_back(symbol.range);
    const auto visit = [&](const Box& box, std::size_t region) {
      Finding& finding = findings_[region];
      finding.hull = compiler::hull(std::move(finding.hull), box);
      if (!finding.failure) finding.route.boxes.push_back(box);
    };
    compiler::Cover([&](const Point& point) { return explore(point); }, visit).extend_over(ranges);
  }

  Survey finish() && {
    std::vector<Finding> accepted;
    std::vector<Finding> rejected;
    for (Finding& finding : findings_)
      (finding.failure ? rejected : accepted).push_back(std::move(finding));
    if (accepted.empty()) std::rethrow_exception(rejected.front().failure);
    check_ends(accepted, rejected);

    Survey result{.signature = describe(accepted)};
    if (!rejected.empty()) result.signature.rejected_sizes = explain(rejected.front());
    for (Finding& finding : accepted) result.routes.push_back(std::move(finding.route));
    return result;
  }

 private:
  /// What one trace has shown.
  struct Finding {
    Point point;
    Route route;
    Box hull;
    std::exception_ptr failure;
  };

  compiler::Region explore(const Point& point) {
    const auto [path, is_pinned] = subject_.trace(point);
    check_exportable(*path);
    Finding finding{.point = point,
                    .route = {.path = path},
                    .hull = compiler::box_of(point),
                    .failure = path->failure};
    // A builder that has failed may not have reached all its inputs.
    std::vector<Number>& symbols = finding.route.symbols;
    for (const std::size_t id : llvm::seq(point.size())) symbols.push_back(Tape::symbol(id));
    for (const auto [position, source] : llvm::enumerate(path->sources))
      symbols[source.symbol] = Tape::symbol(position);

    std::vector<runtime::Step> checks = path->conditions.checks;
    const std::vector<std::int64_t> lengths = runtime::first_values(point);
    std::vector<std::int64_t> values = {0};
    for (const Number symbol : symbols) values.push_back(symbol.at(lengths));
    if (const auto failed = path->conditions.evaluate(values)) {
      // A graph rejects all the sizes that get as far as this condition, and fail it.
      const UsageError error("the graph does not hold: " +
                             path->conditions.describe(*failed, values));
      finding.failure = std::make_exception_ptr(error);
      checks.resize(run_steps(checks, values.data(), lengths.size()) + 1);
      if (!checks.back().is_test()) throw UsageError(error);
      checks.back().operation = compiler::opposite_of(checks.back().operation);
    }
    Tape tests(point.size() + 1);
    for (std::size_t i = 0; is_pinned && i < point.size(); ++i)
      tests.test(Operation::equal, Tape::symbol(i), point[i]);
    TapeCopier(tests, checks, symbols).copy_tests();
    finding.route.tests = tests.steps();

    if (findings_.size() == max_exported_plans) refuse_another(finding, is_pinned);
    findings_.push_back(finding);
    return {tests.steps(), /*is_doubtful=*/finding.failure != nullptr};
  }

  [[noreturn]] void refuse_another(const Finding& finding, bool is_pinned) const {
    const auto rejected =
        std::ranges::find_if(findings_, [](const Finding& f) { return !!f.failure; });
    if (finding.failure || rejected != findings_.end()) {
      fail("export: the function rejects too many sizes in the ranges; {}",
           explain(finding.failure ? finding : *rejected));
    }
    fail("export: the ranges need more than {} plans{}; narrow them, above all at their low ends",
         max_exported_plans,
         is_pinned ? ", since the function reads a dynamic length as a number" : "");
  }

  /// The sizes of a trace that failed, and the reason.
  std::string explain(const Finding& finding) const try {
    std::rethrow_exception(finding.failure);
  } catch (const UsageError& error) {
    return fmt::format("with {}: {}", describe(finding.point), error.what());
  }

  std::string describe(const Point& point) const {
    std::vector<std::string> lengths;
    for (const auto [symbol, length] : llvm::zip_equal(subject_.symbols, point))
      lengths.push_back(fmt::format("{} = {}", quote(symbol.name), length));
    return fmt::format("{}", fmt::join(lengths, " and "));
  }

  /// Sizes may have to be multiples of something, or related to each other. But a range that goes
  /// on past all that the function takes is a mistake.
  void check_ends(std::span<const Finding> accepted, std::span<const Finding> rejected) const {
    Box taken = accepted.front().hull;
    for (const Finding& finding : accepted) taken = compiler::hull(std::move(taken), finding.hull);
    for (const Finding& finding : rejected) {
      for (const auto [symbol, range, own] : llvm::zip(subject_.symbols, taken, finding.hull)) {
        if (range.contains(own.least) && range.contains(own.most)) continue;
        fail("export: the range of {} is {} to {}, but the function takes only {} to {}; {}",
             quote(symbol.name), symbol.range.least, symbol.range.most, range.least, range.most,
             explain(finding));
      }
    }
  }

  Signature describe(std::span<const Finding> accepted) const {
    const runtime::Interface& ports = accepted.front().route.path->ports;
    for (const Finding& other : accepted) {
      if (have_one_type(other.route.path->ports.outputs, ports.outputs)) continue;
      fail("export: the outputs have other types or ranks with {} than with {}",
           describe(other.point), describe(accepted.front().point));
    }
    Signature signature{.symbols = subject_.symbols};
    for (const auto [list, tensors] :
         {std::pair(&runtime::Interface::inputs, &signature.inputs),
          std::pair(&runtime::Interface::outputs, &signature.outputs)}) {
      for (const auto [position, port] : llvm::enumerate(ports.*list)) {
        Signature::Tensor& tensor = tensors->emplace_back(Signature::Tensor{
            .name = port.name, .dtype = port.dtype, .partly_written = port.partly_written});
        for (const std::size_t axis : llvm::seq(port.extents.size())) {
          tensor.extents.push_back(
              describe_extent(accepted, [&, own = list, i = position](const Path& path) {
                return (path.ports.*own)[i].extents[axis];
              }));
        }
      }
    }
    return signature;
  }

  /// One formula for an extent on all the paths, if the first path's is that.
  std::string describe_extent(std::span<const Finding> accepted,
                              llvm::function_ref<Number(const Path&)> extent_of) const {
    Tape tape(subject_.symbols.size() + 1);
    std::vector<Number> extents;
    for (const Finding& finding : accepted) {
      const Route& route = finding.route;
      extents.push_back(TapeCopier(tape, route.path->ports.formulas.steps,
                                   route.symbols)(extent_of(*route.path)));
    }
    std::vector<runtime::Interval> values;
    for (const auto [finding, extent] : llvm::zip_equal(accepted, extents)) {
      if (extent == extents.front()) continue;
      runtime::Interval a;
      runtime::Interval b;
      if (compiler::run_over(finding.hull, tape.steps(), values) < tape.steps().size() ||
          !read(extent, values.data(), a) || !read(extents.front(), values.data(), b) ||
          !runtime::hull(a, b).is_point())
        return "";
    }
    return compiler::formula_text(extents.front(), tape.steps(), names_);
  }

  const Subject& subject_;
  const std::vector<std::string> names_ = slot_names(subject_.symbols);
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<std::string> slot_names(const std::vector<Signature::Symbol>& symbols) {
  std::vector<std::string> names = compiler::identifiers(symbols);
  names.emplace_back("threads");
  return names;
}

Survey survey(const Subject& subject) { return Surveyor(subject).finish(); }

}  // namespace braze::frontend

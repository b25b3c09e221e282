#include "tests/property/sizes.h"

#include <algorithm>
#include <map>

namespace braze::test {
namespace {

constexpr int other_sizes = 3;

void ignore(Note /*note*/, std::string_view /*text*/) {}

/// Extents that are equal stay equal. Most move only a little, so that one plan serves several.
Recipe resized(Recipe recipe, const std::vector<std::int64_t>& varying, Random& random) {
  std::map<std::int64_t, std::int64_t> changes;
  for (const std::int64_t extent : varying) {
    const std::int64_t near =
        std::max<std::int64_t>(extent + random.pick({-3, -2, -1, 1, 2, 4}), 1);
    changes[extent] =
        random.one_in(6) ? random.pick<std::int64_t>({0, 1, extent / 2, 2 * extent}) : near;
  }
  for (Step& step : recipe) {
    PerAxis extents;
    for (const std::int64_t extent : step.shape)
      extents.push_back(changes.contains(extent) ? changes[extent] : extent);
    if (Builder::affordable(Shape(extents).elements())) step.shape = extents;
  }
  return recipe;
}

std::vector<std::int64_t> draw_varying(const Recipe& recipe, Random& random) {
  std::vector<std::int64_t> extents;
  for (const Step& step : recipe)
    extents.insert(extents.end(), step.shape.begin(), step.shape.end());
  std::vector<std::int64_t> varying;
  for (int count = random.pick({1, 1, 2, 8}); count > 0 && !extents.empty(); --count)
    varying.push_back(extents[random.below(extents.size())]);
  return varying;
}

/// One function that builds any of several recipes, which differ only in their sizes.
class Resizable {
 public:
  /// `recipes[original]` is built in `trial` already. The function declares the axes whose extents
  /// are among `declared`, and finds out for itself whether the others vary.
  Resizable(std::vector<Recipe> recipes, int original, Trial& trial,
            const std::vector<std::int64_t>& declared, Device device)
      : recipes_(std::move(recipes)),
        original_(original),
        trial_(trial),
        device_(device),
        function_(make_function(declared)) {}

  /// Calls the function at each size in turn, and gives `check` each trial and its run.
  void run(const Listener& listener,
           const std::function<void(const Trial&, const Trial::Run&)>& check) const {
    for (int k = 0; k < std::ssize(recipes_); ++k) {
      Trial other;
      if (k != original_) Builder::build(recipes_[k], other, ignore);
      Trial& current = k == original_ ? trial_ : other;
      const auto ranks_agree = [](const Graph::Port& a, const Graph::Port& b) {
        return a.shape.rank() == b.shape.rank();
      };
      if (!std::ranges::equal(current.graph().inputs(), trial_.graph().inputs(), ranks_agree))
        continue;

      listener(Note::phase, "fused, as one of several sizes");
      const std::int64_t plans = function_.cache_stats().plans;
      const auto call = [&](std::vector<Argument> arguments,
                            const std::vector<MutableView>& results) {
        arguments.emplace_back(k);
        function_.run(arguments, results);
        return function_.executable(arguments, results);
      };
      try {
        const Trial::Run run = current.run_with(call, device_, k % 2 == 0 ? End::low : End::high);
        check(current, run);
        if (run.executable.dump(Stage::lowered).starts_with("// s0"))
          listener(Note::reached, "symbols");
      } catch (const Mismatch& mismatch) {
        throw Mismatch(
            fmt::format("{}, in call {}, of {}", mismatch.what(), k, to_string(recipes_[k])));
      }
      if (function_.cache_stats().plans == plans) listener(Note::reached, "a plan at a new size");
    }
  }

 private:
  // The last argument says which recipe to build.
  Function make_function(const std::vector<std::int64_t>& declared) const {
    std::vector<Function::Parameter> parameters;
    CompileOptions options{.device = device_, .threads = 1};
    for (const Graph::Port& port : trial_.graph().inputs()) {
      for (int axis = 0; axis < port.shape.rank(); ++axis) {
        if (std::ranges::count(declared, port.shape[axis]) > 0)
          options.dynamic_axes.push_back({static_cast<int>(parameters.size()), axis});
      }
      parameters.push_back({port.name});
    }
    parameters.push_back({"recipe", /*is_static=*/true});
    const auto builder = [this](Graph& graph, const std::vector<Expr>& inputs,
                                const std::vector<Tensor>& statics) {
      Trial inside(graph, inputs);
      Builder::build(recipes_[statics[0].at({}).as<int>()], inside, ignore);
    };
    return {parameters, builder, options};
  }

  std::vector<Recipe> recipes_;
  int original_;
  Trial& trial_;
  Device device_;
  Function function_;
};

}  // namespace

void attempt_at_other_sizes(const Recipe& recipe, Trial& trial, const Trial::Run& fused,
                            Device device, const Listener& listener) {
  Random random(recipe[0].seed + 2);
  std::vector<std::int64_t> varying = draw_varying(recipe, random);
  std::vector<Recipe> recipes;
  while (recipes.size() < other_sizes) recipes.push_back(resized(recipe, varying, random));
  const int original = random.below(other_sizes + 1);
  recipes.insert(recipes.begin() + original, recipe);
  if (!random.one_in(3)) varying.clear();

  const auto compare_with_static = [&](const Trial& current, const Trial::Run& run) {
    current.compare(&current == &trial ? fused : current.run({.device = device, .threads = 1}), run,
                    Trial::Agree::but_for_which_nan);
  };
  Resizable(recipes, original, trial, varying, device).run(listener, compare_with_static);
}

void attempt_with_symbols(const Recipe& recipe, Trial& trial, Device device,
                          const Listener& listener) {
  Random random(recipe[0].seed + 2);
  const std::vector<std::int64_t> varying = draw_varying(recipe, random);
  Resizable({recipe, resized(recipe, varying, random)}, 0, trial, varying, device)
      .run(listener, [](const Trial&, const Trial::Run&) {});
}

}  // namespace braze::test

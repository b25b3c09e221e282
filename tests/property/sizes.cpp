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

}  // namespace

void attempt_at_other_sizes(const Recipe& recipe, Trial& trial, const Trial::Run& fused,
                            Device device, const Listener& listener) {
  Random random(recipe[0].seed + 2);
  const std::vector<std::int64_t> varying = draw_varying(recipe, random);
  const std::vector<Graph::Port> ports = trial.graph().inputs();
  std::vector<Recipe> recipes;
  while (recipes.size() < other_sizes) recipes.push_back(resized(recipe, varying, random));
  const int original = random.below(other_sizes + 1);
  recipes.insert(recipes.begin() + original, recipe);

  // The last argument says which recipe to build. Some functions declare their axes, and the others
  // find out which vary.
  std::vector<Function::Parameter> parameters;
  CompileOptions options{.device = device, .threads = 1};
  const bool declares = random.one_in(3);
  for (const Graph::Port& port : ports) {
    for (int axis = 0; declares && axis < port.shape.rank(); ++axis) {
      if (std::ranges::count(varying, port.shape[axis]) > 0)
        options.dynamic_axes.push_back({static_cast<int>(parameters.size()), axis});
    }
    parameters.push_back({port.name});
  }
  parameters.push_back({"recipe", /*is_static=*/true});
  const auto builder = [&](Graph& graph, const std::vector<Expr>& inputs,
                           const std::vector<Tensor>& statics) {
    Trial inside(graph, inputs);
    Builder::build(recipes[statics[0].at({}).as<int>()], inside, ignore);
  };
  const Function function(parameters, builder, options);

  for (int k = 0; k < std::ssize(recipes); ++k) {
    Trial other;
    if (k != original) Builder::build(recipes[k], other, ignore);
    Trial& current = k == original ? trial : other;
    const auto ranks_agree = [](const Graph::Port& a, const Graph::Port& b) {
      return a.shape.rank() == b.shape.rank();
    };
    if (!std::ranges::equal(current.graph().inputs(), ports, ranks_agree)) continue;

    listener(Note::phase, "fused, as one of several sizes");
    const std::int64_t plans = function.cache_stats().plans;
    const auto call = [&](std::vector<Argument> arguments,
                          const std::vector<MutableView>& results) {
      arguments.emplace_back(k);
      function.run(arguments, results);
      return function.executable(arguments, results);
    };
    try {
      const Trial::Run shared = current.run_with(call, device, k % 2 == 0 ? End::low : End::high);
      current.compare(k == original ? fused : current.run({.device = device, .threads = 1}), shared,
                      Trial::Agree::but_for_which_nan);
      if (shared.executable.dump(Stage::lowered).starts_with("// s0"))
        listener(Note::reached, "symbols");
    } catch (const Mismatch& mismatch) {
      throw Mismatch(
          fmt::format("{}, in call {}, of {}", mismatch.what(), k, to_string(recipes[k])));
    }
    if (function.cache_stats().plans == plans) listener(Note::reached, "a plan at a new size");
  }
}

}  // namespace braze::test

#include "tests/property/recipe.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "tests/property/operations.h"

namespace braze::test {
namespace {

// Around the widths of vectors, and of several vectors.
std::int64_t row_length(Random& random) {
  return random.one_in(2) ? random.between(1, 70)
                          : random.pick({4, 8, 16, 32, 64, 128, 256}) + random.between(-1, 1);
}

Shape random_shape(Random& random) {
  PerAxis extents;
  const int kind = random.below(100);
  if (kind < 20) {  // Tiny, or empty.
    for (int rank = random.below(7); rank > 0; --rank) {
      extents.push_back(random.one_in(20) ? 0 : random.between(1, 5));
    }
  } else if (kind < 58) {  // Rows, some with a few channels.
    for (int rank = random.below(4); rank > 0; --rank) extents.push_back(random.between(1, 9));
    extents.push_back(row_length(random));
    if (random.one_in(4)) extents.push_back(random.between(2, 4));
  } else if (kind < 88) {  // Small images.
    extents = {random.between(1, 2), random.pick({1, 3, 4, 8, 9, 18}), random.between(4, 24),
               random.between(4, 40)};
    if (random.one_in(3)) std::swap(extents[1], extents[3]);
  } else if (kind < 94) {  // Images of several tiles, which are worth several threads.
    const std::int64_t channels = random.pick({1, 1, 3, 4, 20});
    const std::int64_t width = random.between(40, 1200 / channels);
    const std::int64_t height = random.between(40'000, 160'000) / (channels * width);
    extents = random.one_in(3) ? PerAxis{1, height, width, channels}
                               : PerAxis{1, channels, height, width};
  } else {  // Long rows, or long columns.
    const std::int64_t count = random.pick({1, 2, 3, 5, 17, 40});
    extents = {count, random.between(3'000, 150'000) / count};
    if (random.one_in(3)) std::swap(extents[0], extents[1]);
  }
  return extents;
}

const Operation& random_operation(Random& random, Family family) {
  std::vector<const Operation*> choices;
  for (const Operation& operation : operations()) {
    if (operation.family == family) choices.insert(choices.end(), operation.weight, &operation);
  }
  return *random.pick(choices);
}

// Rows of tokens, or a small image of many channels.
Shape activation_shape(Random& random) {
  const std::int64_t batch = random.pick({1, 1, 2, 3});
  const std::int64_t channels = random.pick({1, 3, 8, 16, 20, 32, 64});
  if (random.one_in(8)) return {random.between(1, 40), random.between(250, 2500)};
  if (random.one_in(2)) return {batch, random.pick({1, 2, 7, 13, 32, 50, 130}), channels};
  const std::int64_t height = random.between(1, 12);
  const std::int64_t width = random.between(1, 16);
  return random.one_in(3) ? Shape{batch, height, width, channels}
                          : Shape{batch, channels, height, width};
}

// Makes most of the steps those of a neural network, which the families seldom line up.
void turn_into_network(Recipe& recipe, Random& random) {
  recipe[0].operation = "input";
  recipe[0].dtype = random.one_in(4) ? random.pick(float_types) : DType::f32;
  recipe[0].shape = activation_shape(random);
  const bool is_image = recipe[0].shape.rank() == 4;
  for (Step& step : std::span(recipe).subspan(1)) {
    const int kind = random.below(10);
    step.plain_data = !random.one_in(3);
    if (kind < 4) {
      step.operation = is_image && kind > 0 ? "conv_layer" : "linear";
    } else if (kind < 9) {
      step.operation =
          random.pick({"requantize", "requantize", "scale_and_shift", "scale_and_shift", "add",
                       "add", "leaky_relu", "gelu", "matmul", "softmax", "layer_norm", "max_pool",
                       "pad", "slice", "transpose", "reshape", "concat"});
    }
  }
}

// Those who used step `k` use `replacement` instead.
Recipe without(Recipe recipe, int k, int replacement) {
  recipe.erase(recipe.begin() + k);
  for (Step& step : recipe) {
    for (int* operand : {&step.first, &step.second}) {
      if (*operand >= k) *operand = *operand == k ? replacement : *operand - 1;
    }
  }
  return recipe;
}

void add_smaller_sources(const Recipe& recipe, int k, std::vector<Recipe>& simpler) {
  const auto edited = [&]() -> Step& { return simpler.emplace_back(recipe)[k]; };
  const Step& step = recipe[k];
  if (step.operation != "input") edited().operation = "input";
  if (step.dtype != DType::f32) edited().dtype = DType::f32;
  if (step.shape.rank() > 0) {
    edited().shape = std::span(step.shape.begin() + 1, step.shape.end());
  }
  for (int axis = 0; axis < step.shape.rank(); ++axis) {
    const std::int64_t n = step.shape[axis];
    std::int64_t last = 0;
    for (const std::int64_t extent : {std::int64_t{1}, n / 2, n * 3 / 4, n < 20 ? n - 1 : 0}) {
      if (extent <= last || extent >= n) continue;
      edited().shape = reference::with_extent(step.shape, axis, extent);
      last = extent;
    }
  }
}

}  // namespace

Recipe random_recipe(std::uint64_t seed, std::uint64_t number) {
  Random random((seed << 32) + number);
  const auto length =
      static_cast<int>(random.one_in(12) ? random.between(8, 16) : random.between(2, 7));
  Recipe recipe(length);
  for (int k = 0; k < length; ++k) {
    Step& step = recipe[k];
    const Family family =
        k == 0 ? Family::source
               : random.pick({Family::elementwise, Family::elementwise, Family::elementwise,
                              Family::view, Family::view, Family::window, Family::reduction});
    step.operation = random_operation(random, family).name;
    step.seed = random.below(1'000'000);
    step.plain_layouts = random.one_in(3);
    step.plain_output = random.one_in(3);
    if (k == 0) {
      step.dtype = random.one_in(3) ? DType::f32 : random.pick(all_types);
      step.shape = random_shape(random);
    } else {
      step.first = random.one_in(6) ? random.below(k) : k - 1;
      step.second = random.below(k);
      step.is_output = random.one_in(8);
    }
  }
  if (random.one_in(5)) turn_into_network(recipe, random);
  return recipe;
}

std::vector<Recipe> simplifications(const Recipe& recipe, const std::vector<Step>& results) {
  std::vector<Recipe> simpler;
  const int length = static_cast<int>(recipe.size());
  for (int k = length - 1; k >= 0; --k) {
    const bool is_used = std::ranges::count(recipe, k, &Step::first) > 0;
    if (recipe[k].first >= 0 || (!is_used && length > 1)) {
      simpler.push_back(without(recipe, k, recipe[k].first));
    }
  }
  for (int k = std::min<int>(length - 1, static_cast<int>(results.size())) - 1; k > 0; --k) {
    if (recipe[k].first >= 0) simpler.emplace_back(recipe)[k] = results[k];
  }
  for (int k = 0; k < length; ++k) {
    if (recipe[k].is_output) simpler.emplace_back(recipe)[k].is_output = false;
    if (recipe[k].second >= 0) simpler.emplace_back(recipe)[k].second = -1;
    for (bool Step::* plain : {&Step::plain_layouts, &Step::plain_output, &Step::plain_data}) {
      if (!(recipe[k].*plain)) simpler.emplace_back(recipe)[k].*plain = true;
    }
    if (recipe[k].first < 0) add_smaller_sources(recipe, k, simpler);
  }
  return simpler;
}

std::string to_string(const Recipe& recipe) {
  std::vector<std::string> steps;
  for (const Step& step : recipe) {
    std::string& text = steps.emplace_back(fmt::format(
        "{},{},{},{},{:d}{:d}{:d}{:d}", step.operation, step.seed, step.first, step.second,
        step.is_output, step.plain_layouts, step.plain_data, step.plain_output));
    if (step.first < 0) text += fmt::format(",{}", to_string(step.dtype));
    for (const std::int64_t extent : step.shape) text += fmt::format(",{}", extent);
  }
  return fmt::to_string(fmt::join(steps, "/"));
}

Recipe parse_recipe(std::string text) {
  std::ranges::replace(text, ',', ' ');
  std::istringstream steps(text);
  Recipe recipe;
  for (std::string line; std::getline(steps, line, '/');) {
    std::istringstream fields(line);
    Step& step = recipe.emplace_back();
    std::string flags;
    std::string type;
    fields >> step.operation >> step.seed >> step.first >> step.second >> flags >> type;
    if (flags.size() != 4) throw std::invalid_argument("not a step of a recipe: " + line);
    step.is_output = flags[0] == '1';
    step.plain_layouts = flags[1] == '1';
    step.plain_data = flags[2] == '1';
    step.plain_output = flags[3] == '1';
    for (const DType dtype : all_types) {
      if (to_string(dtype) == type) step.dtype = dtype;
    }
    PerAxis extents;
    for (std::int64_t extent = 0; fields >> extent;) extents.push_back(extent);
    step.shape = extents;
  }
  return recipe;
}

}  // namespace braze::test

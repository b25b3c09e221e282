// A random graph, in a form that stays valid however it is cut down.
//
// A step holds a seed, not its parameters: it draws those to suit whatever operands it is given,
// and passes its operand on if it can do nothing with it. So shrinking may drop any step, or change
// any input's shape or type.
#pragma once

#include <braze/dtype.h>
#include <braze/shape.h>

#include <cstdint>
#include <string>
#include <vector>

namespace braze::test {

struct Step {
  /// The name of an `Operation`.
  std::string operation;
  std::uint32_t seed = 0;
  /// Earlier steps: the operand, and one that may serve as another. A source has neither.
  int first = -1;
  int second = -1;
  /// A step that no other takes as its first operand is an output anyway.
  bool is_output = false;
  /// Whether the inputs that the step adds are dense, with `Fill::coarse`; and its output dense.
  bool plain_layouts = false;
  bool plain_data = false;
  bool plain_output = false;
  /// Of a source.
  DType dtype = DType::f32;
  Shape shape = {};
};

using Recipe = std::vector<Step>;

Recipe random_recipe(std::uint64_t seed, std::uint64_t number);

/// Recipes that are each a little simpler, the boldest first. `results` has a source for each step,
/// with the type and shape of its result, or is shorter.
std::vector<Recipe> simplifications(const Recipe& recipe, const std::vector<Step>& results);

/// One word, which `parse_recipe` reads.
std::string to_string(const Recipe& recipe);
Recipe parse_recipe(std::string text);

}  // namespace braze::test

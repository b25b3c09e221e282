// Random numbers. A node without a seed takes one from its name, so every call gives the same
// values.

#include <bit>

#include "errors.h"
#include "operator.h"

namespace braze::importer {
namespace {

using C = const NodeContext&;

Expr seed_of(C c) {
  std::uint64_t seed = 0;
  if (const auto* given = c.find<float>("seed")) {
    seed = std::bit_cast<std::uint32_t>(*given);
  } else {
    for (const unsigned char letter : c.name()) seed = (seed * 131) + letter;
  }
  return c.graph().constant(seed, DType::u64);
}

Dims shape_of(C c) {
  if (c.has(0)) return c.input(0).shape();
  const Integers shape = c.list("shape");
  return {shape.begin(), shape.end()};
}

DType dtype_of(C c) {
  if (const auto* code = c.find<std::int64_t>("dtype")) return to_dtype(*code);
  return c.has(0) ? c.input(0).dtype() : DType::f32;
}

Expr uniform(C c) {
  return (random_uniform(seed_of(c), shape_of(c), dtype_of(c)) *
          (c.real("high", 1) - c.real("low", 0))) +
         c.real("low", 0);
}

Expr normal(C c) {
  return (random_normal(seed_of(c), shape_of(c), dtype_of(c)) * c.real("scale", 1)) +
         c.real("mean", 0);
}

Expr bernoulli(C c) {
  return cast(random_uniform(seed_of(c), shape_of(c), DType::f64) < convert(c[0], DType::f64),
              dtype_of(c));
}

}  // namespace

std::vector<Operator> random_operators() {
  const AttributeRule dtype{"dtype", Holds::element_type};
  const AttributeRule seed{"seed", Holds::real};
  const AttributeRule shape{"shape", Holds::integers};
  const AttributeRule low{"low", Holds::real};
  const AttributeRule high{"high", Holds::real};
  const AttributeRule mean{"mean", Holds::real};
  const AttributeRule scale{"scale", Holds::real};
  // clang-format off
  return {
      {"RandomUniform", 1, {}, {dtype, high, low, seed, shape}, uniform},
      {"RandomUniformLike", 1, {type_only}, {dtype, high, low, seed}, uniform},
      {"RandomNormal", 1, {}, {dtype, mean, scale, seed, shape}, normal},
      {"RandomNormalLike", 1, {type_only}, {dtype, mean, scale, seed}, normal},
      {"Bernoulli", 15, {data}, {dtype, seed}, bernoulli},
  };
  // clang-format on
}

}  // namespace braze::importer

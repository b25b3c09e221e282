// The table of operators: what each takes, and how it is written in braze's graph API.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "node_context.h"

namespace braze::importer {

/// The last opset whose definitions the table has been checked against.
inline constexpr int newest_opset = 29;

/// An input of an operator.
struct Slot {
  enum class Use : std::uint8_t {
    data,       ///< Read by the kernels.
    fixed,      ///< Decides a shape, so its elements are needed while the graph is built.
    type_only,  ///< Its elements are never read.
    measured,   ///< As `fixed`, but it never makes an input static.
    either,     ///< As `fixed` if its elements are known, and otherwise as `data`.
  };
  enum class Count : std::uint8_t { one, optional, one_or_more, any };

  Use use = Use::data;
  Count count = Count::one;
};

inline constexpr Slot data{Slot::Use::data};
inline constexpr Slot optional_data{Slot::Use::data, Slot::Count::optional};
inline constexpr Slot repeated_data{Slot::Use::data, Slot::Count::one_or_more};
inline constexpr Slot fixed{Slot::Use::fixed};
inline constexpr Slot optional_fixed{Slot::Use::fixed, Slot::Count::optional};
inline constexpr Slot measured{Slot::Use::measured};
inline constexpr Slot optional_measured{Slot::Use::measured, Slot::Count::optional};
inline constexpr Slot fixed_or_data{Slot::Use::either};
inline constexpr Slot any_data{Slot::Use::data, Slot::Count::any};
inline constexpr Slot type_only{Slot::Use::type_only};
inline constexpr Slot unused{Slot::Use::type_only, Slot::Count::optional};

/// What an attribute holds. An `element_type` is an integer that must name one of braze's types.
enum class Holds : std::uint8_t {
  integer,
  element_type,
  real,
  word,
  integers,
  reals,
  words,
  tensor,
  graph
};

/// An attribute that a translation accounts for. A node with any other is refused.
struct AttributeRule {
  std::string_view name;
  Holds holds = Holds::integer;
  /// The strings or integers that braze implements. If this is empty, any value will do.
  std::vector<std::string_view> choices = {};
};

/// The values that a string attribute may have, and what each means.
template <class T>
struct Words {
  std::string_view name;
  std::string_view fallback;
  std::map<std::string_view, T> meanings;

  T of(const NodeContext& c) const { return meanings.at(c.word(name, fallback)); }
  AttributeRule rule() const {
    AttributeRule rule{name, Holds::word};
    for (const auto& [word, meaning] : meanings) rule.choices.push_back(word);
    return rule;
  }
};

using Translation = std::function<Outputs(const NodeContext&)>;

/// An operator as it is defined from opset `since` until its next entry in the table.
struct Operator {
  static constexpr std::size_t any_number = SIZE_MAX;

  std::string_view name;
  int since = 1;
  std::vector<Slot> inputs;
  std::vector<AttributeRule> attributes;
  Translation translate;
  std::size_t max_outputs = 1;
  /// In a model of only these, every input that a shape depends on is static.
  bool is_basic = false;

  /// The slot of an input. Inputs past the last slot use that one.
  Slot slot(std::size_t position) const;
};

/// Null if braze lacks the operator in that opset. One of another domain is named `domain.name`.
const Operator* find_operator(std::string_view name, std::int64_t opset);

/// The parts of the table.
std::vector<Operator> elementwise_operators();
std::vector<Operator> view_operators();
std::vector<Operator> spatial_operators();
std::vector<Operator> product_operators();
std::vector<Operator> attention_operators();
std::vector<Operator> resize_operators();
std::vector<Operator> reduction_operators();
std::vector<Operator> audio_operators();
std::vector<Operator> control_operators();
std::vector<Operator> decoder_operators();
std::vector<Operator> quantization_operators();
std::vector<Operator> random_operators();
std::vector<Operator> recurrent_operators();
std::vector<Operator> sampling_operators();
std::vector<Operator> selection_operators();
std::vector<Operator> update_operators();

/// The type that a `TensorProto.DataType` names, if braze has it.
std::optional<DType> find_dtype(std::int64_t code);
/// Refuses a type that braze lacks.
DType to_dtype(std::int64_t code);

/// `i8` or `u8`, if `code` names the 4-bit integers of that sign.
std::optional<DType> find_4_bit_dtype(std::int64_t code);

/// One axis of a Slice node, with Python's rules for bounds.
struct AxisSlice {
  int axis = 0;
  Dim start;
  Dim stop;
  std::int64_t step = 1;
};
std::vector<AxisSlice> slices_of(const NodeContext& context);

/// The attributes that pools and convolutions share, after `own`.
std::vector<AttributeRule> window_attributes(std::vector<AttributeRule> own);
/// What `pads` and `auto_pad` say of this many spatial axes.
Padding padding_of(const NodeContext& context, std::int64_t axes);

/// What the attributes say of a convolution whose weights are `input`.
ConvOptions conv_options(const NodeContext& c, std::size_t input);

/// The order of axes that a Transpose node asks for.
Integers permutation_of(const NodeContext& context);

}  // namespace braze::importer

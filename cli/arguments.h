// From `--input`, `--shape` and `--dim` to a tensor for each input of a model.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "commands.h"
#include "model.h"

namespace braze::cli {

/// What stands in for an input that has no file.
enum class Missing : std::uint8_t {
  refuse,
  /// Standard normal floats, or zeros and ones, which are valid indices. The seed is fixed.
  random,
  /// A type and a shape, with no elements behind them.
  placeholder,
};

/// The ranges among the job's `--dim` options. A placeholder has the least length of each.
std::vector<DimRange> ranges_of(const Job& job);

/// Makes an argument for each input. All but static ones and placeholders are on the job's device.
std::vector<Tensor> make_arguments(const std::vector<Input>& inputs, const Job& job,
                                   Missing missing);

/// Parses a shape such as `8x3x224x224`, where empty text is rank 0. Absent if it is malformed.
std::optional<std::vector<std::int64_t>> parse_lengths(std::string_view text);

/// Parses `NAME=8` or `NAME=1:8`. Absent if it is malformed.
std::optional<DimRange> parse_dim(std::string_view text);
bool is_range(std::string_view dim);

}  // namespace braze::cli

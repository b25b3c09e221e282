// From `--input` and `--shape` to a tensor for each input of a model.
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
  /// Standard normal floats, or zeros and ones, which are in range as indices. Always the same.
  random,
  /// A type and a shape, with no elements behind them.
  placeholder,
};

/// On the job's device, apart from static arguments and placeholders.
std::vector<Tensor> make_arguments(const std::vector<Input>& inputs, const Job& job,
                                   Missing missing);

/// Reads `8x3x224x224`, and the empty text as rank 0. Absent for anything else.
std::optional<std::vector<std::int64_t>> parse_lengths(std::string_view text);

}  // namespace braze::cli

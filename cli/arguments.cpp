#include "arguments.h"

#include <braze/npy.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <map>
#include <random>
#include <set>
#include <system_error>
#include <utility>

#include "text.h"

namespace braze::cli {
namespace {

// What the command line gives for one input: a path or the text of a shape.
struct Source {
  bool is_file = false;
  std::string text;
};

[[noreturn]] void refuse_unknown(std::string_view name, const std::vector<Input>& inputs) {
  std::vector<std::string> names(inputs.size());
  std::ranges::transform(inputs, names.begin(), quote, &Input::name);
  if (names.empty()) refuse("unknown input {}; the model has no inputs", quote(name));
  refuse("unknown input {}; the model's inputs are {}", quote(name), fmt::join(names, ", "));
}

// Either side of `NAME=FILE` may hold `=`, so the model's names decide where it is cut. Of several
// that fit, the longest with a file that exists wins.
const Input& input_of_file(const std::string& option, const std::vector<Input>& inputs) {
  const Input* best = nullptr;
  std::pair<bool, std::size_t> best_score;
  for (const Input& input : inputs) {
    if (!option.starts_with(input.name + "=")) continue;
    std::error_code error;
    const std::pair score(std::filesystem::exists(option.substr(input.name.size() + 1), error),
                          input.name.size());
    if (best != nullptr && score < best_score) continue;
    best = &input;
    best_score = score;
  }
  if (best == nullptr) refuse_unknown(option.substr(0, option.find('=')), inputs);
  return *best;
}

const Input& input_of_shape(const std::string& option, const std::vector<Input>& inputs) {
  const std::string name = option.substr(0, option.rfind('='));
  const auto found = std::ranges::find(inputs, name, &Input::name);
  if (found == inputs.end()) refuse_unknown(name, inputs);
  return *found;
}

std::map<std::string, Source> match_sources(const std::vector<Input>& inputs, const Job& job) {
  std::map<std::string, Source> sources;
  const auto add = [&](const Input& input, const std::string& option, bool is_file) {
    const Source source{.is_file = is_file, .text = option.substr(input.name.size() + 1)};
    if (!sources.emplace(input.name, source).second)
      refuse("input {} is given twice", quote(input.name));
  };
  for (const std::string& option : job.inputs) add(input_of_file(option, inputs), option, true);
  for (const std::string& option : job.shapes) add(input_of_shape(option, inputs), option, false);
  return sources;
}

using Lengths = std::map<std::string, DimRange>;

// The lengths that the command line gives each symbol.
Lengths match_symbols(const std::vector<Input>& inputs, const Job& job) {
  std::set<std::string> symbols;
  for (const Input& input : inputs) {
    if (!input.shape) continue;
    for (const OnnxModel::Dimension& axis : *input.shape) {
      if (!axis.symbol.empty()) symbols.insert(quote(axis.symbol));
    }
  }
  Lengths lengths;
  for (const std::string& option : job.dims) {
    const DimRange range = *parse_dim(option);
    const std::string& name = range.name;
    if (symbols.empty()) refuse("unknown symbol {}; the model's inputs have none", quote(name));
    if (!symbols.contains(quote(name)))
      refuse("unknown symbol {}; the model's inputs have {}", quote(name),
             fmt::join(symbols, ", "));
    if (!lengths.emplace(name, range).second) refuse("symbol {} is given twice", quote(name));
  }
  return lengths;
}

Shape declared_shape(const Input& input, const Lengths& symbols) {
  const auto refuse_input = [&](std::string_view options) {
    refuse("input {} has no fixed shape; give it one with {}", quote(input.name), options);
  };
  if (!input.shape) refuse_input("--shape or --input");
  PerAxis lengths;
  for (const auto& [length, symbol] : *input.shape) {
    if (!length && symbol.empty()) refuse_input("--shape or --input");
    if (!length && !symbols.contains(symbol))
      refuse_input(fmt::format("--dim {}=N, --shape or --input", quote(symbol)));
    lengths.push_back(length ? *length : symbols.at(symbol).min);
  }
  return lengths;
}

// A file or a `--shape` must agree with `--dim`. Other mismatches are the model's to report.
void check_symbols(const Input& input, const Shape& shape, const Lengths& symbols) {
  if (!input.shape || std::ssize(*input.shape) != shape.rank()) return;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const auto given = symbols.find((*input.shape)[axis].symbol);
    if (given == symbols.end()) continue;
    const auto& [name, least, most] = given->second;
    if (least <= shape[axis] && shape[axis] <= most) continue;
    refuse("input {} has shape {}, but --dim makes {} {}{}", quote(input.name), to_string(shape),
           quote(name), least, least == most ? "" : fmt::format(" to {}", most));
  }
}

Tensor random_tensor(DType dtype, const Shape& shape, std::minstd_rand& engine) {
  Tensor tensor = Tensor::uninitialized(dtype, Layout::dense(shape));
  // Drawing a normal number takes far longer than picking one that has been drawn.
  constexpr std::int64_t most_drawn = 1 << 16;
  std::normal_distribution<double> normal;
  const std::size_t size = size_of(dtype);
  const auto element = [&](std::int64_t i) {
    return static_cast<std::byte*>(tensor.data()) + (i * size);
  };
  const std::int64_t count = shape.elements();
  for (std::int64_t i = 0; i < std::min(count, most_drawn); ++i) {
    const double value = normal(engine);
    const Scalar number = is_float(dtype) ? Scalar(value) : Scalar(value > 0);
    std::memcpy(element(i), number.to(dtype).data(), size);
  }
  for (std::int64_t i = most_drawn; i < count; ++i)
    std::memcpy(element(i), element(engine() % most_drawn), size);
  return tensor;
}

Tensor placeholder(DType dtype, const Shape& shape) {
  const auto unread = std::make_shared<std::uint64_t>();
  return {MutableView(unread.get(), dtype, Layout::dense(shape)), unread};
}

}  // namespace

std::vector<Tensor> make_arguments(const std::vector<Input>& inputs, const Job& job,
                                   Missing missing) {
  std::map<std::string, Source> sources = match_sources(inputs, job);
  const Lengths symbols = match_symbols(inputs, job);
  for (const Input& input : inputs) {
    if (sources.contains(input.name) && sources[input.name].is_file) continue;
    if (missing == Missing::refuse)
      refuse("input {} is missing; give it with --input NAME=FILE", quote(input.name));
    if (input.is_static)
      refuse("input {} decides a shape; give its value with --input NAME=FILE", quote(input.name));
  }

  std::minstd_rand engine;
  std::vector<Tensor> arguments;
  for (const Input& input : inputs) {
    const auto source = sources.find(input.name);
    if (source != sources.end() && source->second.is_file) {
      const std::string& path = source->second.text;
      arguments.push_back(has_ending(path, ".pb") ? load_onnx_tensor(path) : load_npy(path));
      continue;
    }
    const auto lengths =
        source == sources.end() ? std::nullopt : parse_lengths(source->second.text);
    const Shape shape = lengths ? Shape(*lengths) : declared_shape(input, symbols);
    arguments.push_back(missing == Missing::random ? random_tensor(input.dtype, shape, engine)
                                                   : placeholder(input.dtype, shape));
  }
  for (std::size_t i = 0; i < inputs.size(); ++i)
    check_symbols(inputs[i], arguments[i].shape(), symbols);
  if (missing == Missing::placeholder) return arguments;
  return moved_to(job.options.device, std::move(arguments), inputs);
}

std::optional<std::vector<std::int64_t>> parse_lengths(std::string_view text) {
  std::vector<std::int64_t> lengths;
  const char* const end = text.data() + text.size();
  for (const char* next = text.data(); next != end;) {
    if (!lengths.empty() && *next++ != 'x') return std::nullopt;
    const auto [rest, error] = std::from_chars(next, end, lengths.emplace_back());
    if (error != std::errc() || lengths.back() < 0) return std::nullopt;
    next = rest;
  }
  return lengths;
}

std::optional<DimRange> parse_dim(std::string_view text) {
  const std::size_t equals = text.rfind('=');
  if (equals == std::string_view::npos) return std::nullopt;
  const std::string_view ends = text.substr(equals + 1);
  const auto least = parse_lengths(ends.substr(0, ends.find(':')));
  const auto most = parse_lengths(ends.substr(ends.find(':') + 1));
  if (!least || !most || least->size() != 1 || most->size() != 1 || *least > *most)
    return std::nullopt;
  return DimRange{std::string(text.substr(0, equals)), least->front(), most->front()};
}

bool is_range(std::string_view dim) {
  return dim.find(':', dim.rfind('=')) != std::string_view::npos;
}

std::vector<DimRange> ranges_of(const Job& job) {
  std::vector<DimRange> ranges;
  for (const std::string& dim : job.dims) {
    if (is_range(dim)) ranges.push_back(*parse_dim(dim));
  }
  return ranges;
}

}  // namespace braze::cli

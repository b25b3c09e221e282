#include "compiler/export/header.h"

#include <fmt/ranges.h>

#include "compiler/export/c_names.h"
#include "compiler/export/standalone_files.h"
#include "runtime/fail.h"

namespace braze::compiler {
namespace {

using Lines = std::vector<std::string>;

std::string c_type(DType dtype) {
  switch (dtype) {
  case DType::f16:
  case DType::bf16: return "uint16_t";
  case DType::f32: return "float";
  case DType::f64: return "double";
  case DType::boolean: return "bool";
  default:
    return fmt::format("{}int{}_t", to_string(dtype).front() == 'u' ? "u" : "", 8 * size_of(dtype));
  }
}

/// Users' text, quoted so that it neither ends a comment, nor starts one or a trigraph.
std::string commented(std::string_view text) {
  std::string result;
  for (const char c : quote(text)) {
    const std::string pair = {result.empty() ? ' ' : result.back(), c};
    if (pair == "*/" || pair == "/*" || pair == "??") result += '\\';
    result += c;
  }
  return result;
}

std::string describe(const Signature::Tensor& tensor) {
  Lines extents = tensor.extents;
  std::ranges::replace(extents, "", "?");
  return fmt::format("{}: {}[{}]{}.", commented(tensor.name), tensor.dtype,
                     fmt::join(extents, ", "),
                     is_float(tensor.dtype) && size_of(tensor.dtype) == 2 ? ", as bits" : "");
}

/// The parameters of the main function after its context, and a description of each.
struct Parameters {
  explicit Parameters(const Signature& signature) {
    const Lines lengths = identifiers(signature.symbols);
    const Lines inputs = identifiers("in", signature.inputs);
    const Lines outputs = identifiers("out", signature.outputs);
    for (const auto [name, symbol] : llvm::zip_equal(lengths, signature.symbols)) {
      add("int64_t", name,
          fmt::format("The length {}, from {} to {}.", commented(symbol.name), symbol.range.least,
                      symbol.range.most));
    }
    for (const auto [name, input] : llvm::zip_equal(inputs, signature.inputs))
      add("const " + c_type(input.dtype) + '*', name, "The input " + describe(input));
    for (const auto [name, output] : llvm::zip_equal(outputs, signature.outputs)) {
      std::string text = "The output " + describe(output);
      if (output.partly_written) text += " Elements that the function skips keep their values.";
      if (!output.overwrites.empty()) {
        const auto others =
            llvm::map_to_vector(output.overwrites, [&](std::size_t i) { return inputs[i]; });
        text += fmt::format(" It may be the same array as {}.", fmt::join(others, " or "));
      }
      add(c_type(output.dtype) + '*', name, text);
    }
  }

  void add(const std::string& type, const std::string& name, const std::string& text) {
    declarations += fmt::format(",\n    {} {}", type, name);
    descriptions += fmt::format(" * {}\n *     {}\n", name, text);
  }

  std::string declarations;
  std::string descriptions;
};

constexpr const char* layout = R"(/* {name}, as exported by braze for {cpus}. Link lib{name}.a. */
#ifndef BRAZE_EXPORT_{name}_H
#define BRAZE_EXPORT_{name}_H

{context}
/* The size of {name}.weights, or 0 if they are built in and the context needs none. */
#define {name}_WEIGHTS_BYTES {weights_bytes}

#ifdef __cplusplus
extern "C" {{
#endif

/* Computes the outputs, and returns BRAZE_OK or the reason that it could not. It allocates nothing,
 * and any number of threads may call it at once. Arrays are dense and in row-major order. An output
 * overlaps no other array, except as noted.
 *
 * context
 *     The weights, the workspace and the threads.
{descriptions}{notes} */
int {name}(
    const braze_context* context{declarations});

/* The size of a workspace for these lengths and threads, and for any smaller ones. It is a positive
 * multiple of 64. */
size_t {name}_workspace_bytes({lengths}int threads);

/* Stores the length of each axis of an output, which is numbered from 0. Returns a status. */
int {name}_output_shape({lengths}int output, int64_t* shape);

#ifdef __cplusplus
}}
#endif

#endif
)";

}  // namespace

std::string write_header(const Signature& signature, const std::vector<std::string>& cpus,
                         std::size_t weights_bytes) {
  std::string lengths;
  for (const std::string& name : identifiers(signature.symbols))
    lengths += "int64_t " + name + ", ";
  std::string notes;
  if (!lengths.empty())
    notes = fmt::format(
        " *\n * In a shape, division rounds down. {}_output_shape gives any length that is shown "
        "as ?.\n",
        signature.name);
  if (!signature.rejected_sizes.empty()) {
    notes +=
        fmt::format(" * The function rejects some sizes within the ranges, for example:\n * {}\n",
                    commented(signature.rejected_sizes));
  }
  const Parameters parameters(signature);
  using fmt::arg;
  return fmt::format(layout, arg("name", signature.name),
                     arg("cpus", fmt::format("{}", fmt::join(cpus, ", "))),
                     arg("context", standalone_header()), arg("weights_bytes", weights_bytes),
                     arg("descriptions", parameters.descriptions), arg("notes", notes),
                     arg("declarations", parameters.declarations), arg("lengths", lengths));
}

}  // namespace braze::compiler

#include <braze/jit.h>

#include "runtime/fail.h"

namespace braze::detail {
namespace {

std::string parameter_name(std::size_t position) { return fmt::format("input_{}", position); }

}  // namespace

Scalar ParameterFeed::static_number(const Tensor& value, DType dtype, std::size_t position) {
  if (value.rank() != 0) {
    fail("run: static argument {} is {}{}; expected a number", quote(parameter_name(position)),
         value.dtype(), value.shape());
  }
  const Scalar number = value.at({});
  if (!number.fits(dtype)) {
    fail("run: static argument {} is {}, which its parameter of type {} cannot hold",
         quote(parameter_name(position)), number, dtype);
  }
  return number;
}

Function make_function(const std::vector<bool>& is_static, Trace trace, CompileOptions options,
                       std::source_location where) {
  std::vector<Function::Parameter> parameters;
  parameters.reserve(is_static.size());
  for (std::size_t i = 0; i < is_static.size(); ++i)
    parameters.push_back({.name = parameter_name(i), .is_static = is_static[i]});

  auto builder = [trace = std::move(trace), where](Graph& graph, const std::vector<Expr>& inputs,
                                                   const std::vector<Tensor>& statics) {
    const std::vector<Expr> outputs = trace({inputs, statics});
    for (std::size_t i = 0; i < outputs.size(); ++i)
      graph.output(fmt::format("output_{}", i), {outputs[i], where});
  };
  return {std::move(parameters), std::move(builder), std::move(options), where};
}

}  // namespace braze::detail

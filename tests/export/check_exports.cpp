// Runs ONNX test cases as `braze check` does, but through their exports. It says nothing of models
// that braze does not take, or whose sizes depend on data, except how many there were.

#include <braze/onnx.h>
#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "cli/compare.h"
#include "tests/support/exported.h"

namespace braze::test {
namespace {

struct Settings {
  std::vector<std::string> cases;
  std::vector<std::string> cpus;
  std::string emulated;
  double rtol = cli::default_rtol;
  std::size_t every = 1;
  std::size_t least = 1;
};

std::vector<Tensor> load_all(const std::string& folder, const char* kind, std::size_t count) {
  std::vector<Tensor> tensors(count);
  for (std::size_t i = 0; i < count; ++i)
    tensors[i] = load_onnx_tensor(fmt::format("{}/test_data_set_0/{}_{}.pb", folder, kind, i));
  return tensors;
}

/// Returns false for a case that is left out, and throws for one that fails.
bool check(const std::string& folder, const Settings& settings) {
  std::optional<OnnxModel> model;
  std::vector<Tensor> arguments;
  std::vector<Tensor> from_jit;
  try {
    model = OnnxModel::load(folder + "/model.onnx");
    arguments = load_all(folder, "input", model->inputs().size());
    const Function function = model->function();
    if (function.executable(arguments).depends_on_data()) return false;
    from_jit = function.call(arguments);
  } catch (const UsageError&) {
    return false;
  }
  const std::vector<Tensor> expected = load_all(folder, "output", from_jit.size());
  std::vector<Tensor> inputs;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!model->inputs()[i].is_static ||
        arguments[i].shape().elements() > Function::max_static_elements)
      inputs.push_back(arguments[i]);
  }
  std::vector<Tensor> types;
  types.reserve(expected.size());
  for (const Tensor& output : expected) types.emplace_back(output.dtype(), Shape{0});

  Exported exported(model->function(), {arguments.begin(), arguments.end()},
                    {.cpus = settings.cpus});
  const std::vector<Tensor> actual =
      exported.call(inputs, types, {.threads = 2, .emulated = settings.emulated});
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (const auto fault = cli::difference(actual[i], expected[i], settings.rtol))
      throw std::runtime_error(fmt::format("output {}: {}", i, *fault));
    if (settings.cpus.empty() && !have_same_bits(actual[i], from_jit[i]))
      throw std::runtime_error(fmt::format("output {} does not have the JIT's bits", i));
  }
  return true;
}

}  // namespace
}  // namespace braze::test

int main(int argc, char** argv) {
  braze::test::Settings settings;
  CLI::App app("Checks ONNX test cases through their exports.");
  app.add_option("CASE_DIR", settings.cases)->required();
  app.add_option("--cpu", settings.cpus, "Without it, results must also have the JIT's bits")
      ->allow_extra_args(false);
  app.add_option("--emulate", settings.emulated, "qemu's name for the CPU to run on");
  app.add_option("--rtol", settings.rtol);
  app.add_option("--every", settings.every, "Takes one case in this many")
      ->check(CLI::PositiveNumber);
  app.add_option("--least", settings.least, "Fails unless this many pass");
  CLI11_PARSE(app, argc, argv);

  std::size_t passed = 0;
  std::size_t left_out = 0;
  std::size_t failed = 0;
  for (std::size_t i = 0; i < settings.cases.size(); i += settings.every) {
    try {
      ++(braze::test::check(settings.cases[i], settings) ? passed : left_out);
    } catch (const std::exception& error) {
      fmt::print(stderr, "{}: {}\n", settings.cases[i], error.what());
      ++failed;
    }
  }
  fmt::print("{} passed, {} left out, {} failed\n", passed, left_out, failed);
  return failed == 0 && passed >= settings.least ? 0 : 1;
}

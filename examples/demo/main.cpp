// Runs one filter over a picture, fused and unfused, and shows what fusion did.
#include <braze/braze.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <filesystem>

#include "examples/demo/filter.h"
#include "examples/demo/image.h"

using namespace braze;

namespace {

constexpr const char* usage = R"(usage: braze-demo [IMAGE [OUTPUT]]

Filters a PNG or a JPEG, or else a test card, and writes a PNG: braze-demo.png by default.
)";

template <typename F>
double milliseconds(const F& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

struct Measurement {
  Executable executable;
  Tensor result;
  double compile_ms;
  double call_ms;
};

Measurement measure(const Graph& graph, const Tensor& image, const CompileOptions& options) {
  std::optional<Executable> executable;
  const double compile_ms = milliseconds([&] { executable = compile(graph, options); });
  Tensor result = (*executable)(image);
  std::vector<double> times;
  double total = 0;
  while (total < 200) {
    total += times.emplace_back(milliseconds([&] { executable->run({image}, {result}); }));
  }
  std::ranges::sort(times);
  return {*executable, result, compile_ms, times[times.size() / 2]};
}

void print_row(std::string_view name, const Measurement& row) {
  fmt::print("{:8} {:7} {:11.1f} KiB {:8.1f} ms {:10.3f} ms\n", name, row.executable.kernel_count(),
             row.executable.scratch_bytes() / 1024.0, row.compile_ms, row.call_ms);
}

void run(const Tensor& image, const std::string& output) {
  Graph graph;
  graph.output("filtered", demo::filter(graph.input("image", DType::u8, image.shape())));
  const Measurement fused = measure(graph, image, {});
  const Measurement unfused = measure(graph, image, {.fuse = false});

  // The two may add a window's pixels in different orders, which can tip a rounding.
  const auto near = [](int a, int b) { return std::abs(a - b) <= 1; };
  if (!std::ranges::equal(fused.result.values<std::uint8_t>(),
                          unfused.result.values<std::uint8_t>(), near)) {
    throw std::logic_error("the fused and the unfused pictures differ");
  }
  demo::write_png(fused.result, output);

  fmt::print("{}\n", fused.executable.dump(Stage::fused));
  fmt::print("{:8} {:>7} {:>15} {:>11} {:>13}\n", "", "kernels", "scratch", "compile", "each call");
  print_row("fused", fused);
  print_row("unfused", unfused);
  fmt::print("\nWrote {}: {} bytes from {}. Fusion made it {:.1f} times as fast.\n", output,
             to_string(fused.result.shape()), to_string(image.shape()),
             unfused.call_ms / fused.call_ms);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (std::ranges::count(arguments, "--help") + std::ranges::count(arguments, "-h") > 0) {
    std::fputs(usage, stdout);
    return 0;
  }
  if (arguments.size() > 2) {
    std::fputs(usage, stderr);
    return 2;
  }
  const std::string output = arguments.size() == 2 ? arguments[1] : "braze-demo.png";
  std::error_code absent;
  if (!arguments.empty() && std::filesystem::equivalent(arguments[0], output, absent)) {
    throw std::runtime_error("writing " + output + " would overwrite the input; name an OUTPUT");
  }
  run(arguments.empty() ? demo::test_card() : demo::read_image(arguments[0]), output);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "braze-demo: {}\n", error.what());
  return 1;
}

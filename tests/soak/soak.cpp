// A server's life: several threads call some models at random sizes for a long time. Memory must
// level off, and a share of the results must have the bits that a single thread gives.
#include <braze/braze.h>
#include <braze/onnx.h>
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <atomic>
#include <cstring>
#include <random>
#include <thread>

#include "tests/support/resident_memory.h"

namespace {

using namespace braze;

constexpr int threads = 4;
/// One call in this many is repeated on a single thread.
constexpr int checked_share = 4;
constexpr int reports = 10;
/// How much memory may grow over the second half of the run.
constexpr double most_growth = 1.03;

bool have_the_same_bits(const Tensor& a, const Tensor& b) {
  return a.shape() == b.shape() &&
         std::memcmp(a.data(), b.data(), a.shape().elements() * size_of(a.dtype())) == 0;
}

class Service {
 public:
  explicit Service(const std::string& path)
      : model_(OnnxModel::load(path)),
        shared_(model_.function()),
        alone_(model_.function({.threads = 1})) {}

  /// Returns whether the results passed the check, if they got one.
  bool serve(std::mt19937& random, std::int64_t longest) const {
    const std::vector<Tensor> arguments = draw_arguments(random, longest);
    const std::vector<Tensor> results = shared_.call(arguments);
    return random() % checked_share != 0 ||
           std::ranges::equal(results, alone_.call(arguments), have_the_same_bits);
  }

 private:
  /// Zeros and ones suit tokens and masks alike. A dynamic first axis is a small batch.
  std::vector<Tensor> draw_arguments(std::mt19937& random, std::int64_t longest) const {
    std::map<std::string, std::int64_t> lengths;
    std::vector<Tensor> arguments;
    for (const OnnxModel::Input& input : model_.inputs()) {
      PerAxis shape;
      for (const OnnxModel::Dimension& axis : input.shape.value()) {
        const std::int64_t drawn = 1 + (random() % (shape.empty() ? 4 : longest));
        shape.push_back(
            axis.length.value_or(lengths.try_emplace(axis.symbol, drawn).first->second));
      }
      Tensor& tensor = arguments.emplace_back(input.dtype, shape);
      const std::size_t size = size_of(input.dtype);
      for (std::int64_t i = 0; i < tensor.shape().elements(); ++i) {
        std::memcpy(static_cast<std::byte*>(tensor.data()) + (i * size),
                    Scalar(random() % 2).to(input.dtype).data(), size);
      }
    }
    return arguments;
  }

  OnnxModel model_;
  Function shared_;
  Function alone_;
};

bool soak(const std::vector<Service>& services, std::chrono::duration<double> time,
          std::int64_t longest) {
  std::atomic<std::int64_t> calls = 0;
  std::atomic<std::int64_t> wrong = 0;
  std::vector<std::jthread> workers;
  workers.reserve(threads);
  for (int seed = 0; seed < threads; ++seed) {
    workers.emplace_back([&, seed](const std::stop_token& stop) {
      for (std::mt19937 random(seed); !stop.stop_requested(); ++calls)
        wrong += services[random() % services.size()].serve(random, longest) ? 0 : 1;
    });
  }
  std::vector<double> resident;
  for (int report = 0; report < reports; ++report) {
    std::this_thread::sleep_for(time / reports);
    fmt::print("{} calls, {} with other bits, {:.0f} MiB\n", calls.load(), wrong.load(),
               resident.emplace_back(test::resident_mebibytes()));
    std::fflush(stdout);
  }
  workers.clear();
  const double halfway = *std::max_element(resident.begin(), resident.begin() + (reports / 2));
  return wrong == 0 && resident.back() <= most_growth * halfway;
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> paths;
  double minutes = 20;
  std::int64_t longest = 128;
  CLI::App app("Calls ONNX models at random sizes from four threads");
  app.add_option("models", paths)->required();
  app.add_option("--minutes", minutes);
  app.add_option("--longest", longest, "The most that a dynamic axis is")
      ->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);
  const std::vector<Service> services(paths.begin(), paths.end());
  return soak(services, std::chrono::duration<double>(60 * minutes), longest) ? 0 : 1;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}

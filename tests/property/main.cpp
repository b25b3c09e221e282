// The property test: random graphs must give what the reference allows, however they are run.
#include <CLI/CLI.hpp>
#include <map>

#include "tests/property/attempt.h"
#include "tests/property/operations.h"

namespace braze::test {
namespace {

using Clock = std::chrono::steady_clock;

struct Settings {
  std::uint64_t seed = 1;
  std::uint64_t first = 0;
  std::uint64_t count = 500;
  double seconds = 1e9;
  int max_failures = 3;
  int shrink_seconds = 30;
  int patience = 60;
  bool partial = false;
  bool verbose = false;
  std::string replay;
  std::string planted;
  Manner manner;
};

// What a full run must reach.
std::vector<std::string> required_features(Device device) {
  std::vector<std::string> features = {"ragged input",
                                       "run-time number",
                                       "in-place output",
                                       "overlapping output",
                                       "scatter",
                                       "mask",
                                       "interleaved outputs",
                                       "constant padding",
                                       "edge padding",
                                       "reflect padding",
                                       "symmetric padding",
                                       "wrap padding",
                                       "linear resize",
                                       "nearest resize",
                                       "several kernels",
                                       "symbols",
                                       "a plan at a new size",
                                       "several results",
                                       "a stage in a destination"};
  if (device == Device::cpu) {
    features.emplace_back("threads");
    // Prefetching, streaming and folds by rows take larger tensors, and have tests of their own.
    for (const char* schedule :
         {"interior", "interleaved", "planar", "dynamic", "single", "overlapped", "steps",
          "shuffle", "transposed", "gather", "scatter", "switch", "fold_in_lanes",
          "fold_across_lanes", "joined_together", "blocked"}) {
      features.push_back(fmt::format("{} schedule", schedule));
    }
  } else {
    for (const char* schedule :
         {"vector_load", "vector_store", "loads_in_flight", "tail", "shared_scratch",
          "fold_in_thread", "fold_in_warp", "fold_in_block", "fold_down_columns", "switch",
          "bulk_load", "bulk_store", "in_order", "merge_by_rank", "runs"}) {
      features.push_back(fmt::format("{} schedule", schedule));
    }
  }
  for (const Operation& operation : operations()) features.emplace_back(operation.name);
  for (const DType dtype : all_types) features.emplace_back(to_string(dtype));
  for (int kind = 0; kind < std::ssize(layout_names); ++kind) {
    features.push_back(fmt::format("{} input", layout_names[kind]));
    if (kind < writable_layouts) features.push_back(fmt::format("{} output", layout_names[kind]));
  }
  return features;
}

Outcome try_recipe(const Recipe& recipe, const Settings& settings) {
  if (settings.planted.empty())
    return attempt_safely(recipe, settings.manner, std::chrono::seconds(settings.patience));
  if (std::ranges::count(recipe, settings.planted, &Step::operation) == 0) return {};
  return {.failure = "planted", .kind = "planted"};
}

// Takes any simpler recipe that fails in the same way, until there is none.
void shrink(Recipe& recipe, Outcome& outcome, const Settings& settings) {
  const auto deadline = Clock::now() + std::chrono::seconds(settings.shrink_seconds);
  std::vector<Recipe> candidates = simplifications(recipe, outcome.results);
  // Carries on from the last success, since the candidates before it have just been refused.
  for (std::size_t next = 0, refused = 0; refused < candidates.size() && Clock::now() < deadline;) {
    next %= candidates.size();
    Outcome tried = try_recipe(candidates[next], settings);
    if (tried.kind == outcome.kind) {
      recipe = candidates[next];
      outcome = std::move(tried);
      candidates = simplifications(recipe, outcome.results);
      refused = 0;
    } else {
      ++next;
      ++refused;
    }
  }
}

int replay(const Settings& settings) {
  attempt(parse_recipe(settings.replay), settings.manner, [](Note note, std::string_view line) {
    if (note == Note::script) fmt::print("    {}\n", line);
    if (note == Note::phase) fmt::print("{}\n", line);
  });
  fmt::print("passed\n");
  return 0;
}

bool check_coverage(const std::map<std::string, int>& reached, double certainty, Device device) {
  bool complete = true;
  for (const std::string& feature : required_features(device)) {
    if (reached.contains(feature)) continue;
    fmt::print("never reached: {}\n", feature);
    complete = false;
  }
  if (certainty < 0.9) fmt::print("the reference allows too much for the run to mean anything\n");
  return complete && certainty >= 0.9;
}

std::string flags_for(Manner manner) {
  std::string flags = manner.one_way ? " --one-way" : "";
  if (manner.device != Device::cpu)
    flags += manner.device == Device::cuda ? " --gpu" : " --emulator";
  return flags;
}

int search(const Settings& settings) {
  // Children inherit a compiler that has started up.
  Trial warm;
  warm.output("x", warm.input(Random().array(DType::f32, {3})));
  warm.run({.device = settings.manner.device, .threads = 1});

  const auto start = Clock::now();
  const auto elapsed = [&] { return std::chrono::duration<double>(Clock::now() - start).count(); };
  std::map<std::string, int> reached;
  std::uint64_t tried = 0;
  int failures = 0;
  double certainty = 0;
  fmt::print("seed {}\n", settings.seed);
  while (tried < settings.count && elapsed() < settings.seconds &&
         failures < settings.max_failures) {
    const std::uint64_t number = settings.first + tried++;
    const double began = elapsed();
    Recipe recipe = random_recipe(settings.seed, number);
    Outcome outcome = try_recipe(recipe, settings);
    certainty += outcome.certainty;
    for (const std::string& feature : outcome.reached) ++reached[feature];
    if (settings.verbose) {
      fmt::print("graph {}: {:.2f} s, {:.0f}% certain\n{}", number, elapsed() - began,
                 100 * outcome.certainty, outcome.script);
    }
    if (tried % 1000 == 0) fmt::print("{} graphs, {:.0f} s\n", tried, elapsed());
    if (outcome.failure.empty()) continue;
    ++failures;
    shrink(recipe, outcome, settings);
    fmt::print(
        "\ngraph {} of seed {} fails, and shrinks to\n{}  {}\n  test-property{} --replay {}\n",
        number, settings.seed, outcome.script, outcome.failure, flags_for(settings.manner),
        to_string(recipe));
  }

  certainty /= static_cast<double>(tried);
  if (settings.verbose) {
    for (const auto& [feature, count] : reached) fmt::print("{:6} {}\n", count, feature);
  }
  fmt::print("\n{} graphs in {:.0f} s, {} failed; the reference knew {:.1f}% of results closely\n",
             tried, elapsed(), failures, 100 * certainty);
  const bool expects_all = !settings.partial && !settings.manner.one_way;
  return failures == 0 &&
                 (!expects_all || check_coverage(reached, certainty, settings.manner.device))
             ? 0
             : 1;
}

int run(int argc, char** argv) {
  Settings settings;
  CLI::App app("Compares braze with the reference on random graphs.");
  app.option_defaults()->always_capture_default();
  app.add_option("--seed", settings.seed, "Picks the sequence of graphs");
  app.add_option("--first", settings.first, "The number of the first graph to try");
  app.add_option("--count", settings.count, "How many graphs to try");
  app.add_option("--seconds", settings.seconds, "Start no graph after this long");
  app.add_option("--max-failures", settings.max_failures, "Stop after this many");
  app.add_option("--shrink-seconds", settings.shrink_seconds, "How long to shrink each failure");
  app.add_option("--patience", settings.patience, "Seconds after which a graph counts as hung");
  app.add_flag("--partial", settings.partial, "Pass even if some feature is never reached");
  app.add_flag("--one-way", settings.manner.one_way, "Run each graph in one way, not in all");
  app.add_flag("--in-process", settings.manner.in_process, "Start no child process for a graph");
  app.add_flag("--verbose", settings.verbose, "Print each graph, and how often each feature came");
  app.add_option("--replay", settings.replay, "Try one recipe, in this process");
  app.add_option("--plant", settings.planted,
                 "To test shrinking: run nothing, and fail at this step");
  app.add_flag_callback(
      "--emulator", [&] { settings.manner.device = Device::cuda_emulator; },
      "Run a GPU's kernels on the emulator");
  app.add_flag_callback(
      "--gpu", [&] { settings.manner.device = Device::cuda; }, "Run them on a real GPU");
  CLI11_PARSE(app, argc, argv);
  return settings.replay.empty() ? search(settings) : replay(settings);
}

}  // namespace
}  // namespace braze::test

int main(int argc, char** argv) try {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  return braze::test::run(argc, argv);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}

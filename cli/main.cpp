// The command line of `braze`, and its exit status.

#include <braze/version.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <csignal>
#include <cstdio>

#include "arguments.h"
#include "commands.h"
#include "compare.h"
#include "text.h"

namespace braze::cli {
namespace {

constexpr int bad_input = 1;
constexpr int bad_usage = 2;

struct Settings {
  Job job;
  std::string output_dir;
  BenchOptions bench;
  ExportOptions library;
  std::string stage;
  std::vector<std::string> cases;
  double rtol = default_rtol;
  bool clear = false;
};

CLI::Validator expecting(const std::string& what, bool (*is_valid)(const std::string&)) {
  return {[=](const std::string& text) {
            return is_valid(text) ? "" : fmt::format("expected {}, not {}", what, quote(text));
          },
          ""};
}

bool is_assignment(const std::string& text) { return text.find('=') != std::string::npos; }

bool is_shape(const std::string& text) {
  return is_assignment(text) && parse_lengths(text.substr(text.rfind('=') + 1)).has_value();
}

bool is_dim(const std::string& text) { return parse_dim(text).has_value(); }
bool is_length(const std::string& text) { return is_dim(text) && !is_range(text); }

bool is_count(const std::string& text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
}

// CLI11 would take a leading zero for the mark of an octal number.
std::string as_decimal(const std::string& text) {
  return is_count(text) ? text.substr(std::min(text.find_first_not_of('0'), text.size() - 1))
                        : text;
}

bool is_tolerance(const std::string& text) {
  const double value = std::strtod(text.c_str(), nullptr);
  return !text.empty() && std::isfinite(value) && value >= 0;
}

bool names_a_device(const std::string& text) try {
  parse_device(text);
  return true;
} catch (const UsageError&) {
  return false;
}

void add_device_options(CLI::App& command, CompileOptions& options) {
  command.add_option("--threads", options.threads, "The most threads to use")
      ->type_name("N")
      ->transform(as_decimal)
      ->check(CLI::Range(1, max_threads).description(""));
  const auto set_device = [&options](const std::string& name) {
    options.device = parse_device(name);
  };
  command
      .add_option_function<std::string>("--device", set_device, "Where kernels run; cpu by default")
      ->type_name("DEVICE")
      ->check(expecting("cpu, cuda, cuda:N or cuda-emulator", names_a_device));
  command.add_option("--chip", options.chip, "The GPU to write PTX for; by default the device's")
      ->type_name("sm_90");
  command.add_flag("--bulk-copies", options.bulk_copies,
                   "Use the bulk tensor copy of sm_90 and later");
}

void add_compile_options(CLI::App& command, CompileOptions& options) {
  const auto set_math = [&options](const std::string& word) {
    options.math = word == "fast" ? Math::fast : Math::strict;
  };
  command
      .add_option_function<std::string>("--math", set_math,
                                        "With fast, exp and its kin may err by 1e-4")
      ->type_name("MATH")
      ->check(CLI::IsMember({"strict", "fast"}));
  command.add_flag_callback(
      "--no-fuse", [&options] { options.fuse = false; }, "Make each operation a kernel of its own");
}

void add_model(CLI::App& command, Job& job) {
  command.add_option("MODEL", job.model, "An ONNX model, or the .mlir of `dump --stage graph`")
      ->type_name("")
      ->required();
  command.add_option("--input", job.inputs, "An input's value, as an .npy or ONNX .pb file")
      ->type_name("NAME=FILE")
      ->check(expecting("NAME=FILE", is_assignment));
  add_compile_options(command, job.options);
}

void add_shapes(CLI::App& command, Job& job) {
  command.add_option("--shape", job.shapes, "An input's shape, in place of a file")
      ->type_name("NAME=8x3x224x224")
      ->check(expecting("a name and a shape, as in x=8x3x224x224", is_shape));
}

void add_lengths(CLI::App& command, Job& job) {
  add_shapes(command, job);
  command
      .add_option("--dim", job.dims, "The length of a symbolic axis, in every input that has it")
      ->type_name("NAME=N")
      ->check(expecting("a name and a length, as in batch=8", is_length));
}

// Adds the example to the command's help, and to that of the whole program.
CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& description,
                      const std::string& example) {
  const std::string line = "  " + example + "\n";
  app.footer(app.get_footer() + line);
  return *app.add_subcommand(name, description)->footer("Example:\n" + line);
}

void add_output_dir(CLI::App& command, std::string& folder, const std::string& description) {
  command.add_option("--output-dir", folder, description)
      ->type_name("DIR")
      ->required()
      ->check(expecting("a folder", [](const std::string& text) { return !text.empty(); }));
}

void define_export(CLI::App& app, Job& job, ExportOptions& options) {
  CLI::App& command =
      add_command(app, "export", "Compile a model into a C library that needs no braze",
                  "braze export model.onnx --name net --output-dir out --dim batch=1:8");
  add_model(command, job);
  add_shapes(command, job);
  command
      .add_option("--dim", job.dims,
                  "The length of a symbolic axis, or a range that keeps it an argument")
      ->type_name("NAME=N|LO:HI")
      ->check(expecting("a name and a length or a range, as in batch=8 or batch=1:8", is_dim));
  command
      .add_option("--static", job.statics,
                  "An input whose --input value becomes a constant; others give only a shape")
      ->type_name("NAME");
  command.add_option("--name", options.name, "The name of the C function")
      ->type_name("NAME")
      ->required();
  add_output_dir(command, options.output_dir, "Gets NAME.h, libNAME.a and NAME.weights");
  command
      .add_option("--cpu", options.cpus,
                  "The CPUs to choose among at run time; this one by default")
      ->type_name("CPU")
      ->delimiter(',')
      ->allow_extra_args(false);
  command
      .add_option("--threads", job.options.threads, "The threads to cut tiles for; 4 by default")
      ->type_name("N")
      ->transform(as_decimal)
      ->check(CLI::Range(1, max_threads).description(""));
  command
      .add_option("--max-built-in-bytes", options.max_built_in_bytes,
                  "Build weights of up to this size into the library; 16384 by default")
      ->type_name("BYTES")
      ->transform(as_decimal)
      ->check(CLI::Range(0, 1 << 30).description(""));
}

void define_commands(CLI::App& app, Settings& settings) {
  app.footer("Examples:\n");
  CLI::App& run = add_command(app, "run", "Run a model and save its outputs",
                              "braze run model.onnx --input x=image.npy --output-dir out");
  add_model(run, settings.job);
  add_device_options(run, settings.job.options);
  add_output_dir(run, settings.output_dir, "Gets output_0.npy, output_1.npy, ...");

  CLI::App& bench = add_command(app, "bench", "Time a model's compilation and its warm calls",
                                "braze bench model.onnx --shape x=8x3x224x224 --json");
  add_model(bench, settings.job);
  add_device_options(bench, settings.job.options);
  add_lengths(bench, settings.job);
  bench.add_flag("--json", settings.bench.as_json, "Print one JSON object");
  bench
      .add_option("--top", settings.bench.top,
                  "How many of the costliest kernels to list; 10 by default")
      ->type_name("N")
      ->transform(as_decimal)
      ->check(expecting("a count", is_count));
  bench.add_option("--seconds", settings.bench.seconds, "How long to time calls; 0.5 by default")
      ->type_name("S")
      ->check(CLI::Range(0.0, 3600.0).description(""));
  bench.add_flag("--verify", settings.bench.verify, "Fail unless the outputs are those of the CPU");
  bench.add_flag("--replay", settings.bench.replay,
                 "Time a GPU's calls as replays of a CUDA graph");

  CLI::App& dump = add_command(app, "dump", "Print a stage of a model's compilation",
                               "braze dump model.onnx --stage fused");
  add_model(dump, settings.job);
  add_device_options(dump, settings.job.options);
  add_lengths(dump, settings.job);
  dump.add_option("--stage", settings.stage, "The stage to print")
      ->type_name("STAGE")
      ->required()
      ->check(CLI::IsMember({"graph", "lowered", "fused", "loops", "llvm", "asm", "dot"}));

  define_export(app, settings.job, settings.library);

  CLI::App& check = add_command(app, "check", "Run ONNX test cases and compare their outputs",
                                "braze check --rtol 1e-4 cases/*");
  check.add_option("CASE_DIR", settings.cases, "Holds model.onnx and test_data_set_N folders")
      ->type_name("")
      ->required();
  check.add_option("--rtol", settings.rtol, "Relative tolerance for f32 and f64; 1e-3 by default")
      ->type_name("R")
      ->check(expecting("a number that is not negative", is_tolerance));
  add_device_options(check, settings.job.options);
  add_compile_options(check, settings.job.options);

  add_command(app, "info",
              "Print the version, the CPU's features, the GPUs, the threads and the cache",
              "braze info");
  add_command(app, "cache", "Show the disk cache of machine code", "braze cache --clear")
      .add_flag("--clear", settings.clear, "Remove braze's entries, and no other files");
}

int dispatch(const std::string& command, const Settings& settings) {
  if (command == "check")
    return check(settings.cases, settings.rtol, settings.job.options) ? 0 : bad_input;
  if (command == "run") run(settings.job, settings.output_dir);
  if (command == "bench") bench(settings.job, settings.bench);
  if (command == "dump") dump(settings.job, parse_stage(settings.stage));
  if (command == "export") export_model(settings.job, settings.library);
  if (command == "info") info();
  if (command == "cache") cache(settings.clear);
  return 0;
}

// The arguments, last first, as CLI11 takes them. CLI11 gives an option that takes `NAME=VALUE`
// pairs every word up to the next option, which would include a MODEL that follows the pairs. So a
// `--` is put before the first word that is not a pair, and that ends the list.
std::vector<std::string> words_to_parse(int argc, char** argv) {
  std::vector<std::string> words;
  bool takes_pairs = false;
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    if (word.starts_with('-')) {
      const std::string option = word.substr(0, word.find('='));
      takes_pairs = option == "--input" || option == "--shape" || option == "--dim";
    } else if (takes_pairs && !is_assignment(word)) {
      if (is_assignment(words.back())) words.emplace_back("--");
      takes_pairs = false;
    }
    words.push_back(word);
  }
  return {words.rbegin(), words.rend()};
}

int parse_and_dispatch(int argc, char** argv) {
  CLI::App app("Fuses and compiles graphs of tensor operations.", "braze");
  app.set_version_flag("--version", std::string(version()));
  // CLI11 would report a missing command ahead of a misspelt one.
  app.require_subcommand(0, 1);
  Settings settings;
  define_commands(app, settings);
  try {
    app.parse(words_to_parse(argc, argv));
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    fmt::print(stderr, "braze: {}; see braze --help\n", cause_of(error));
    return bad_usage;
  }
  return dispatch(app.get_subcommands().front()->get_name(), settings);
}

}  // namespace
}  // namespace braze::cli

int main(int argc, char** argv) {
  // Passing a limit on the size of files is then an error that `run` can clean up after.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return braze::cli::parse_and_dispatch(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "braze: %s\n", braze::cli::cause_of(error).c_str());
    return braze::cli::bad_input;
  }
}

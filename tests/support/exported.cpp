#include "tests/support/exported.h"

#include <elf.h>
#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <sstream>

namespace braze::test {
namespace {

std::size_t bytes_of(const Tensor& tensor) {
  return tensor.shape().elements() * size_of(tensor.dtype());
}

}  // namespace

Printed run_in(const std::string& folder, const std::string& command) {
  const std::string line = fmt::format("cd '{}' && ({}) >printed 2>&1", folder, command);
  const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor)
  return {status, contents_of(folder + "/printed")};
}

Exported::Exported(const Function& function, const std::vector<Prototype>& arguments,
                   ExportOptions options)
    : library_(export_library(function, arguments, placed(std::move(options)))) {}

Exported::Exported(const Graph& graph, ExportOptions options, const CompileOptions& compile_options)
    : library_(export_library(graph, placed(std::move(options)), compile_options)) {}

ExportOptions Exported::placed(ExportOptions options) const {
  options.name = "net";
  options.output_dir = folder_.path();
  return options;
}

bool Exported::is_for_aarch64() const {
  const std::string archive = contents_of(library_.archive);
  return archive[archive.find(ELFMAG) + offsetof(Elf64_Ehdr, e_machine)] ==
         static_cast<char>(EM_AARCH64);
}

void Exported::link(std::size_t symbols, std::size_t inputs, std::size_t outputs) const {
  if (std::filesystem::exists(folder_.path() + "/driver")) return;
  std::string lengths;
  std::string ports;
  for (std::size_t i = 0; i < symbols; ++i) {
    lengths += fmt::format("n[{}],", i);
    ports += fmt::format(",n[{}]", i);
  }
  for (std::size_t i = 0; i < inputs + outputs; ++i) ports += fmt::format(",p[{}]", i);
  const auto [status, text] = run_in(
      folder_.path(),
      fmt::format(
          "{}-linux-gnu-gcc -std=c99 -pedantic -Wall -Werror -fopenmp -I. -DSYMBOLS={} -DINPUTS={} "
          "-DOUTPUTS={} '-DLENGTHS={}' '-DPORTS={}' '{}' libnet.a -o driver",
          is_for_aarch64() ? "aarch64" : "x86_64", symbols, inputs, outputs, lengths, ports,
          BRAZE_DRIVER));
  if (status != 0) throw std::runtime_error("the export does not link: " + text);
}

std::vector<Tensor> Exported::call(const std::vector<Tensor>& inputs,
                                   const std::vector<Tensor>& outputs, const Call& how) {
  link(how.lengths.size(), inputs.size(), outputs.size());
  std::string command = is_for_aarch64()       ? "qemu-aarch64 -L /usr/aarch64-linux-gnu "
                        : how.emulated.empty() ? ""
                                               : "qemu-x86_64 ";
  if (!how.emulated.empty()) command += "-cpu " + how.emulated + ' ';
  command += fmt::format("./driver {} {}", how.threads, how.seconds);
  for (const std::int64_t length : how.lengths) command += fmt::format(" {}", length);
  for (const Tensor& output : outputs) command += fmt::format(" {}", size_of(output.dtype()));

  const auto path_of = [&](std::size_t port) { return fmt::format("{}/{}", folder_.path(), port); };
  for (std::size_t port = 0; port < inputs.size() + outputs.size(); ++port) {
    const Tensor& tensor = port < inputs.size() ? inputs[port] : outputs[port - inputs.size()];
    folder_.write(std::to_string(port),
                  {static_cast<const char*>(tensor.data()), bytes_of(tensor)});
    if (port >= inputs.size() && bytes_of(tensor) == 0) std::filesystem::remove(path_of(port));
  }
  // qemu warns of the features that it cannot emulate.
  const auto [status, text] = run_in(folder_.path(), command + " 2>warnings");
  if (const std::size_t name = text.find("BRAZE_"); name != std::string::npos)
    throw BadStatus(text.substr(name, text.size() - name - 1));
  if (status != 0)
    throw std::runtime_error("the program failed: " + text +
                             contents_of(folder_.path() + "/warnings"));

  std::istringstream lines(text);
  std::vector<Tensor> results;
  for (const Tensor& output : outputs) {
    std::string line;
    std::getline(lines, line);
    PerAxis shape;
    std::istringstream lengths(line);
    for (std::int64_t length = 0; lengths >> length;) shape.push_back(length);
    const std::string bytes = contents_of(path_of(inputs.size() + results.size()));
    bytes.copy(static_cast<char*>(results.emplace_back(output.dtype(), Shape(shape)).data()),
               bytes.size());
  }
  lines >> seconds_to_first_result >> median_seconds;
  return results;
}

bool have_same_bits(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  const std::size_t size = size_of(a.dtype());
  const auto is_nan = [&](const char* element) {
    return is_float(a.dtype()) &&
           std::isnan(View(element, a.dtype(), Layout()).at({}).as<double>());
  };
  for (std::size_t offset = 0; offset < bytes_of(a); offset += size) {
    const char* x = static_cast<const char*>(a.data()) + offset;
    const char* y = static_cast<const char*>(b.data()) + offset;
    if (std::memcmp(x, y, size) != 0 && !(is_nan(x) && is_nan(y))) return false;
  }
  return true;
}

}  // namespace braze::test

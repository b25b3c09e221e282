// The files of an export, as C programs and their tools see them, and what cannot be exported.

#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "tests/export/samples.h"

namespace braze::test {
namespace {

using testing::contains;

struct Folder : testing::ScratchFolder {
  ExportOptions named(const std::string& name, ExportOptions options = {}) const {
    options.name = name;
    options.output_dir = path() + "/out";
    return options;
  }

  /// What a command prints. It must succeed.
  std::string shell(const std::string& command) const {
    const auto [status, text] = run_in(path() + "/out", command);
    BOOST_TEST(status == 0, command << " gave " << text);
    return text;
  }
};

BOOST_FIXTURE_TEST_SUITE(interface, Folder)

BOOST_DATA_TEST_CASE(a_c_program_gets_results_or_statuses,
                     boost::unit_test::data::make({false, true}), is_aarch64) {
  const std::vector<std::string> cpus = {is_aarch64 ? "armv8-a" : "x86-64"};
  export_library(classifier(), {{DType::f32, {1, 64}}},
                 named("net", {.dims = {{"rows", 1, 200}}, .cpus = cpus}));
  export_library(classifier(2), {{DType::f32, {1, 64}}}, named("other", {.cpus = cpus}));
  const Function lookup = jit([](const Expr& x, const Expr& indices) {
    const std::vector<float> tens = {0, 10, 20, 30};
    return x + gather(x.graph().constant(View(tens, {4})), indices);
  });
  export_library(lookup, {{DType::f32, {3}}, {DType::i32, {3}}}, named("lookup", {.cpus = cpus}));
  BOOST_TEST(contains(contents_of(path() + "/out/lookup.h"), "It may be the same array as in_"));

  const std::string tools = is_aarch64 ? "aarch64-linux-gnu-" : "x86_64-linux-gnu-";
  const std::string emulator = is_aarch64 ? "qemu-aarch64 -L /usr/aarch64-linux-gnu " : "";
  shell(tools +
        "gcc -std=c99 -pedantic -Wall -Wextra -Werror -Wl,--fatal-warnings -I. '" BRAZE_CALLER
        "' -L. -lnet -lother -llookup -lm -pthread -o caller && " +
        emulator + "./caller");

  // It links into a shared library, shows only its three functions, and calls next to nothing.
  shell(tools + "gcc -shared -nostdlib -Wl,-z,text,--whole-archive libnet.a -o net.so");
  BOOST_TEST(shell(tools + "nm -Dj --defined-only net.so") ==
             "net\nnet_output_shape\nnet_workspace_bytes\n");
  BOOST_TEST(shell(tools + "nm -Dju net.so") == (is_aarch64 ? "getauxval\nmemcmp\n" : "memcmp\n"));
}

BOOST_AUTO_TEST_CASE(any_name_stays_text_in_the_header) {
  Graph graph;
  const std::vector<std::string> names = {
      "int", "a*/b/*", "a/b", "a.b", "?\?/", "x\\\ny", "é\xff\u202e", "__", "errno", "%s{}", "9"};
  const symbolic::Dim length = symbolic::symbol(graph, "past + 1 */", 4);
  for (const std::string& name : names)
    graph.output(name, -symbolic::input(graph, name, DType::f16, {length}));
  export_library(graph, named("net", {.dims = {{"past + 1 */", 4, 5}}}));
  const std::string header = contents_of(path() + "/out/net.h");
  BOOST_TEST(contains(header, R"(The input "a*\/b/\*": f16[n_past_1])"));
  BOOST_TEST(contains(header, "const uint16_t* in_a_b_3,"));
  shell(
      "gcc -std=c99 -pedantic -Wall -Wextra -Werror -include errno.h -include net.h -fsyntax-only "
      "-xc /dev/null");
  shell(
      "clang++-22 -Wall -Wextra -Werror -include net.h -include net.h -fsyntax-only -xc++ "
      "/dev/null");
}

BOOST_AUTO_TEST_CASE(one_kernel_makes_a_small_library) {
  const Function stem = jit([](const Expr& x, const Expr& scale, const Expr& shift) {
    return max_pool(relu(x * scale + shift),
                    {.kernel = {3, 3}, .strides = {2, 2}, .padding = {1, 1}});
  });
  const Prototype channels(DType::f32, {64, 1, 1});
  const ExportedLibrary library =
      export_library(stem, {{DType::f32, {8, 64, 112, 112}}, channels, channels},
                     named("stem", {.cpus = {"x86-64-v3"}}));
  BOOST_TEST(
      (contents_of(library.header) + contents_of(library.archive) + contents_of(library.weights))
          .size() < 30'000U);
}

BOOST_AUTO_TEST_CASE(weights_can_all_be_built_in) {
  Exported exported(classifier(), {{DType::f32, {3, 64}}}, {.max_built_in_bytes = 1 << 20});
  BOOST_TEST(!exported.library().needs_weights);
  std::filesystem::remove(exported.library().weights);
  BOOST_TEST(have_same_bits(exported.call({noise({3, 64})}, {noise({3, 48})}, {}).front(),
                            classifier()(noise({3, 64}))));
}

BOOST_AUTO_TEST_CASE(what_cannot_be_exported_is_refused_with_the_reason) {
  const std::vector<Prototype> rows = {{DType::f32, {1, 64}}};
  const auto with = [&](const ExportOptions& options) {
    export_library(classifier(), rows, named("net", options));
  };
  for (const char* name : {"", "my-net", "1st", "_net"})
    CHECK_REFUSED(export_library(classifier(), rows, named(name)),
                  "letters, digits and underscores");
  CHECK_REFUSED(export_library(classifier(), rows, named("new")), "reserved");
  CHECK_REFUSED(export_library(classifier(), rows, named("tanh")), "taken by the C library");
  CHECK_REFUSED(export_library(classifier(), {}, named("net")), "got 0 arguments");
  CHECK_REFUSED(export_library(classifier(), {{DType::f32, {1, 63}}}, named("net")), "matmul");
  CHECK_REFUSED(with({.dims = {{"columns", 1, 2}}}), "the dynamic axes are \"rows\"");
  CHECK_REFUSED(with({.dims = {{"rows", 3, 2}}}), "is 3 to 2");
  CHECK_REFUSED(with({.dims = {{"rows", 1, 2}, {"rows", 1, 2}}}), "two ranges");
  CHECK_REFUSED(with({.cpus = {"z80"}}), "knows no x86-64 or AArch64 CPU");
  CHECK_REFUSED(with({.cpus = {"haswell", "cortex-a72"}}), "different architectures");
  CHECK_REFUSED(with({.cpus = {"native", "native"}}), "is named twice");

  const auto exporting = [&](const auto& lambda, const std::vector<Prototype>& arguments,
                             std::int64_t most = 1000) {
    export_library(jit(lambda, {.dynamic_axes = {{0, 0, "n"}}}), arguments,
                   named("net", {.dims = {{"n", 1, most}}}));
  };
  const Prototype list(DType::f32, {4});
  CHECK_REFUSED(exporting([](const Expr& x) { return nonzero(x); }, {list}),
                "a size depends on data");
  CHECK_REFUSED(exporting([](const Expr& x) { return x * x.shape()[0]; }, {list}),
                "reads a dynamic length as a number");
  CHECK_REFUSED(
      exporting([](const Expr& x) { return symbolic::shape(x)[0] < 3 ? sum(x) : x; }, {list}),
      "other types or ranks");
  CHECK_REFUSED(
      exporting([](const Expr& x, const Expr& y) { return x + y; }, {{DType::u8, {4}}, 3}),
      "used as u8");
  CHECK_REFUSED(exporting(
                    [](const Expr& x, const Expr& table) {
                      return x + symbolic::slice(table, 0, 0, symbolic::shape(x)[0]);
                    },
                    {list, {DType::f32, {512}}}),
                "takes only 1 to 512");
  CHECK_REFUSED(
      exporting([](const Expr& x) { return -x; }, {{DType::f32, Layout::strided({4}, {2})}}),
      "only dense arrays");
  CHECK_REFUSED(
      export_library(jit([](const Expr& x) { return -x; }, {.device = Device::cuda_emulator}),
                     {list}, named("net")),
      "only code for a CPU");
  BOOST_TEST(!std::filesystem::exists(path() + "/out"));
}

BOOST_AUTO_TEST_CASE(a_failure_spares_an_earlier_export) {
  const ExportedLibrary earlier =
      export_library(classifier(), {{DType::f32, {1, 64}}}, named("net"));
  const std::string archive = contents_of(earlier.archive);
  std::filesystem::remove(earlier.weights);
  std::filesystem::create_directory(earlier.weights);
  CHECK_REFUSED(export_library(classifier(), {{DType::f32, {2, 64}}}, named("net")),
                "not a regular file");
  BOOST_TEST((contents_of(earlier.archive) == archive));
  BOOST_TEST(shell("ls -A") == "libnet.a\nnet.h\nnet.weights\nprinted\n");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::test

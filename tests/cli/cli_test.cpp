// The `braze` command, run from a shell as users run it.

#include <braze/npy.h>
#include <onnx/onnx_pb.h>
#include <sys/wait.h>

#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <regex>

#include "tests/onnx/models.h"
#include "tests/runtime/checks.h"

namespace braze::onnx_testing {
namespace {

namespace fs = std::filesystem;
using testing::contains;

const char* const sum_and_product =
    "(float[N] a, float[N] b) => (float[N] s, float[N] p) { s = Add(a, b) p = Mul(a, b) }";

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

// A folder that holds m.onnx, and a.npy and b.npy for it.
struct Workspace {
  Workspace() {
    add_model("m.onnx", sum_and_product);
    save_npy(folder.path("a.npy"), f32({1, 2}));
    save_npy(folder.path("b.npy"), f32({3, 5}));
  }

  void add_model(const std::string& name, const std::string& graph) const {
    folder.write(name, proto_of(graph).SerializeAsString());
  }

  // A model that subtracts its second input from its first.
  void add_model_with_names(const std::string& first, const std::string& second) const {
    onnx::ModelProto model = proto_of("(float[2] a, float[2] b) => (float[2] y) { y = Sub(a, b) }");
    onnx::GraphProto& graph = *model.mutable_graph();
    for (const int i : {0, 1}) {
      graph.mutable_input(i)->set_name(i == 0 ? first : second);
      graph.mutable_node(0)->set_input(i, i == 0 ? first : second);
    }
    graph.mutable_node(0)->set_name(first);
    graph.mutable_node(0)->set_output(0, first + "'");
    graph.mutable_output(0)->set_name(first + "'");
    folder.write("named.onnx", model.SerializeAsString());
  }

  void add_case(const std::string& name, const Tensor& input, const Tensor& output) const {
    onnx::ModelProto model = proto_of("(float[] x) => (float[] y) { y = Identity(x) }");
    const std::string contents = serialize(input);
    onnx::TensorProto tensor;
    BOOST_REQUIRE(tensor.ParseFromString(contents));
    onnx::GraphProto& graph = *model.mutable_graph();
    graph.mutable_input(0)->mutable_type()->mutable_tensor_type()->set_elem_type(
        tensor.data_type());
    graph.mutable_output(0)->clear_type();
    folder.write(name + "/model.onnx", model.SerializeAsString());
    folder.write(name + "/test_data_set_0/input_0.pb", contents);
    folder.write(name + "/test_data_set_0/output_0.pb", serialize(output));
  }

  Outcome shell(const std::string& script) const {
    folder.write("script", "PATH=\"" BRAZE_BIN ":$PATH\"\n" + script);
    const std::string command = "cd '" + folder.path() + "' && sh script >stdout 2>stderr";
    const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
    return {WEXITSTATUS(status), folder.read("stdout"), folder.read("stderr")};
  }

  std::string succeeds(const std::string& script) const {
    const Outcome outcome = shell(script);
    BOOST_TEST_REQUIRE(outcome.status == 0, script << " gave " << outcome.err);
    return outcome.out;
  }

  // With one line on standard error, and nothing left in `out`.
  void fails(const std::string& script, int status, const std::string& cause) const {
    const Outcome outcome = shell(script);
    BOOST_TEST_INFO_SCOPE(script << " gave " << outcome.err);
    BOOST_TEST(outcome.status == status);
    BOOST_TEST(contains(outcome.err, cause));
    BOOST_TEST(std::ranges::count(outcome.err, '\n') == 1);
    BOOST_TEST(!fs::exists(folder.path("out")));
  }

  void expect_file(const std::string& name, const Tensor& expected) const {
    expect_near({load_npy(folder.path(name))}, {expected});
  }

  ScratchFolder folder;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(cli, Workspace)

BOOST_AUTO_TEST_CASE(run_makes_the_folder_and_writes_each_output) {
  folder.write("b.pb", serialize(f32({3, 5})));
  succeeds("braze run m.onnx --input b=b.pb --input a=a.npy --output-dir out/deep/ --threads 08");
  expect_file("out/deep/output_0.npy", f32({4, 7}));
  expect_file("out/deep/output_1.npy", f32({3, 10}));
  BOOST_TEST(succeeds("ls -A out/deep") == "output_0.npy\noutput_1.npy\n");

  succeeds("braze run m.onnx --input a=a.npy b=a.npy --output-dir out/deep --device cpu");
  expect_file("out/deep/output_0.npy", f32({2, 4}));
}

BOOST_AUTO_TEST_CASE(the_model_may_follow_a_list_of_pairs) {
  succeeds("braze run --input a=a.npy b=b.npy m.onnx --output-dir sums");
  expect_file("sums/output_0.npy", f32({4, 7}));
  for (const std::string sizes : {"--dim N=7", "--dim=N=7", "--shape a=7 b=7"})
    BOOST_TEST(
        contains(succeeds("braze dump " + sizes + " m.onnx --stage graph"), "tensor<7xf32>"));
  fails("braze run m.onnx --input a=a.npy b.npy --output-dir out", 2, "b.npy");
}

BOOST_AUTO_TEST_CASE(run_takes_empty_and_rank_zero_files) {
  add_model("scale.onnx",
            "(float[N] a, float b) => (float[N] y, float z) {y = Mul(a, b) z = Neg(b)}");
  save_npy(folder.path("a.npy"), f32({}));
  save_npy(folder.path("b.npy"), scalar(2.0F));
  succeeds("braze run scale.onnx --input a=a.npy b=b.npy --output-dir out");
  expect_file("out/output_0.npy", f32({}));
  expect_file("out/output_1.npy", scalar(-2.0F));
}

BOOST_AUTO_TEST_CASE(names_and_paths_may_hold_anything) {
  add_model_with_names("net/x:0", "net/x:0=y");
  succeeds(
      "mv a.npy 'y=é 1.npy' && mv b.npy 'k=2.npy' && braze run named.onnx --output-dir 'o = ü'"
      " --input 'net/x:0=y=é 1.npy' --input 'net/x:0=y=k=2.npy'");
  expect_file("o = ü/output_0.npy", f32({-2, -3}));
}

BOOST_AUTO_TEST_CASE(export_keeps_or_fixes_each_symbol) {
  const std::string command = "braze export m.onnx --name net --output-dir out";
  fails(command, 1, R"(--dim "N"=N)");
  fails(command + " --dim N=5:4", 2, "a length or a range");
  fails(command + " --dim N=1:4 --shape a=5", 1, R"(--dim makes "N" 1 to 4)");
  fails(command + " --dim N=4 --cpu z80", 1, "z80");
  fails("braze dump m.onnx --stage fused --dim N=1:4", 2, "a name and a length");

  succeeds(command + " --dim N=1:100 --cpu x86-64,x86-64-v3 --cpu znver4");
  BOOST_TEST(succeeds("ls -A out") == "libnet.a\nnet.h\nnet.weights\n");
  BOOST_TEST(contains(folder.read("out/net.h"), "for znver4, x86-64-v3, x86-64."));
  BOOST_TEST(contains(folder.read("out/net.h"), "net_workspace_bytes(int64_t n_N, int threads)"));
  succeeds("braze dump m.onnx --dim N=7 --stage graph >m.mlir");
  for (const std::string model : {"m.onnx --dim N=7", "m.onnx --shape a=7 b=7", "m.mlir"}) {
    succeeds("braze export --name net --output-dir out " + model);
    BOOST_TEST(contains(folder.read("out/net.h"), R"(The output "s": f32[7].)"));
    BOOST_TEST(contains(folder.read("out/net.h"), "net_workspace_bytes(int threads)"));
  }
}

BOOST_AUTO_TEST_CASE(export_takes_the_branch_of_a_static_input) {
  add_model("if.onnx",
            "(float[2] x, bool c) => (float[] y) { y = If<then_branch = t() => (float[2] u) { u = "
            "Relu(x) },"
            "else_branch = e() => (float[4] v) { v = Concat<axis = 0>(x, x) }>(c) }");
  save_npy(folder.path("c.npy"), scalar(false));
  const std::string command = "braze export if.onnx --name net --output-dir out --input c=c.npy";
  fails(command, 1, "must be static");
  fails(command + " --static d", 1, R"(no input "d")");
  succeeds(command + " --static c");
  BOOST_TEST(contains(folder.read("out/net.h"), R"(The output "y": f32[4].)"));
  BOOST_TEST(!contains(folder.read("out/net.h"), "in_c"));
}

BOOST_AUTO_TEST_CASE(bad_input_gets_status_one_and_its_cause) {
  save_npy(folder.path("double.npy"), list({1.0, 2.0}));
  save_npy(folder.path("matrix.npy"), counting({2, 2}));
  folder.write("cut.npy", folder.read("b.npy").substr(0, folder.read("b.npy").size() - 1));
  folder.write("archive.npz", std::string("PK\3\4") + std::string(60, 'x'));
  folder.write("lfs.npy", "version https://git-lfs.github.com/spec/v1\nsize 9\n");
  const std::string run = "braze run m.onnx --output-dir out --input a=a.npy ";
  fails(run + "b=double.npy", 1, "input \"b\": is f64, but the model takes f32");
  fails(run + "b=matrix.npy", 1, "has shape [2, 2]");
  fails(run, 1, "input \"b\" is missing");
  fails(run + "c=b.npy", 1, R"(unknown input "c"; the model's inputs are "a", "b")");
  fails(run + "a=b.npy", 1, "input \"a\" is given twice");
  fails(run + "b=absent.npy", 1, "absent.npy");
  fails(run + "b=cut.npy", 1, "truncated");
  fails(run + "b=archive.npz", 1, "an .npz");
  fails(run + "b=lfs.npy", 1, "Git LFS");
  fails("braze run lfs.npy --output-dir out", 1, "Git LFS");
  fails("braze run absent.mlir --output-dir out", 1, "No such file");
  fails("echo 'func.func @' >bad.mlir; braze run bad.mlir --output-dir out", 1, "bad.mlir");
}

BOOST_AUTO_TEST_CASE(bad_usage_gets_status_two) {
  fails("braze", 2, "A command is required");
  fails("braze rnu", 2, "rnu");
  fails("braze run m.onnx", 2, "--output-dir");
  fails("braze run m.onnx --output-dir out --input a.npy", 2, "expected NAME=FILE");
  fails("braze dump m.onnx --stage middle", 2, "middle");
  fails("braze bench m.onnx --shape a=2x", 2, "x=8x3x224x224");
  fails("braze bench m.onnx --threads 0", 2, "--threads");
  fails("braze bench m.onnx --top -1", 2, R"(--top: expected a count, not "-1")");
  fails("braze bench m.onnx --device tpu", 2, "expected cpu, cuda, cuda:N or cuda-emulator");
  fails("braze check . --rtol nan", 2, "--rtol");
}

BOOST_AUTO_TEST_CASE(failed_run_leaves_no_output) {
  add_model("pick.onnx", "(float[2] a, int64[1] i) => (float[1] y) { y = Gather(a, i) }");
  save_npy(folder.path("i.npy"), i64({2}));
  fails("braze run pick.onnx --input a=a.npy i=i.npy --output-dir out", 1, "out of range");

  // The first output fits in the limit on a file's size, and the second does not.
  add_model("grow.onnx",
            "(float[2] a) => (float[2] y, float[N] z) <int64[1] n = {9000}>"
            "{ y = Neg(a) z = Tile(a, n) }");
  const std::string limited = "ulimit -f 8; braze run grow.onnx --input a=a.npy --output-dir ";
  fails(limited + "out/deep", 1, "too large");
  folder.write("old/output_0.npy", "earlier");
  fails(limited + "old", 1, "too large");
  BOOST_TEST(succeeds("ls -A old; cat old/*") == "output_0.npy\nearlier");
}

BOOST_AUTO_TEST_CASE(a_private_output_stays_private) {
  const std::string run = "umask 022; braze run m.onnx --input a=a.npy b=b.npy --output-dir out";
  succeeds(run + " && chmod 600 out/output_0.npy && " + run);
  BOOST_TEST(succeeds("stat --format %a out/*") == "600\n644\n");
}

BOOST_AUTO_TEST_CASE(an_output_is_written_through_a_link) {
  const std::string run = "braze run m.onnx --input a=a.npy b=a.npy --output-dir ";
  fails("mkdir piped && mkfifo piped/output_0.npy && " + run + "piped", 1, "not a regular file");
  succeeds("mkdir out && echo old >kept.npy && ln -s ../kept.npy out/output_0.npy");
  succeeds(run + "out && test -L out/output_0.npy");
  expect_file("kept.npy", f32({2, 4}));
}

BOOST_AUTO_TEST_CASE(graph_dump_runs_as_a_model) {
  succeeds(
      "braze dump m.onnx --shape a=2 b=2 --stage graph >m.mlir &&"
      "braze run m.mlir --input a=a.npy b=b.npy --output-dir again");
  expect_file("again/output_1.npy", f32({3, 10}));
  folder.write("B.PB", serialize(f32({4, 4})));
  succeeds(
      "sed 's/$/\\r/' m.mlir >M.MLIR && braze run M.MLIR --input a=a.npy b=B.PB --output-dir "
      "again");
  expect_file("again/output_1.npy", f32({4, 8}));
  fails("braze bench m.mlir --shape a=3", 1, "is f32 [3], but the model takes f32 [2]");
}

BOOST_AUTO_TEST_CASE(names_stay_text_in_every_dump) {
  add_model_with_names("x\"]; }\nESCAPED <b>\\", "b");
  for (const std::string stage : {"graph", "lowered", "fused", "loops", "llvm", "asm", "dot"}) {
    const std::string dump = succeeds("braze dump named.onnx --stage " + stage);
    BOOST_TEST_INFO_SCOPE(dump);
    BOOST_TEST(!dump.empty());
    BOOST_TEST(!contains(dump, "\nESCAPED"));
    BOOST_TEST(!contains(dump, "x\"]"));
  }
  fails("braze run named.onnx --output-dir out", 1, "ESCAPED");
}

BOOST_AUTO_TEST_CASE(dump_allocates_no_inputs) {
  const std::string shapes = "--shape a=1000000000000 b=1000000000000";
  BOOST_TEST(contains(succeeds("braze dump m.onnx --stage graph " + shapes), "1000000000000"));
}

BOOST_AUTO_TEST_CASE(math_option_reaches_the_compiler) {
  add_model("exp.onnx", "(float[64] x) => (float[64] y) { y = Exp(x) }");
  const std::string dump = "braze dump exp.onnx --stage loops";
  BOOST_TEST(succeeds(dump + " --math strict") == succeeds(dump));
  BOOST_TEST(succeeds(dump + " --math fast") != succeeds(dump));
}

BOOST_AUTO_TEST_CASE(the_emulator_runs_models_and_counts_their_sectors) {
  succeeds("braze run m.onnx --input a=a.npy b=b.npy --output-dir cpu");
  succeeds("braze run m.onnx --input a=a.npy b=b.npy --output-dir gpu --device cuda-emulator");
  succeeds("diff -r cpu gpu");
  const std::string counts =
      succeeds("braze bench m.onnx --shape a=1024 b=1024 --device cuda-emulator --verify --json");
  BOOST_TEST(contains(counts, R"("bytes": 16384, "sectors": 512, "bank_conflicts": 0)"), counts);
}

BOOST_AUTO_TEST_CASE(without_a_driver_cuda_is_an_error_but_ptx_can_be_dumped) {
  // The loader stops at this file, even on a machine that has a driver.
  folder.write("lib/libcuda.so.1", "");
  const std::string braze = "LD_LIBRARY_PATH=lib braze ";
  fails(braze + "run m.onnx --input a=a.npy b=b.npy --output-dir out --device cuda", 1,
        "there is no CUDA driver");
  BOOST_TEST(contains(succeeds(braze + "info"), "gpus      none: there is no CUDA driver"));
  const std::string dump = braze + "dump m.onnx --shape a=9 b=9 --stage asm --device cuda";
  BOOST_TEST(contains(succeeds(dump + " --chip sm_80"), ".target sm_80"));
  fails(dump, 1, "name a chip");
  fails(dump + " --chip sm_70", 1, "expected one of sm_75");
}

BOOST_AUTO_TEST_CASE(bench_prints_json) {
  const std::regex json(R"(\{"compile_ms": [0-9.]+, "median_us": [0-9.]+(, "\w+": [0-9.]+)+\}\n)");
  const std::string fused = succeeds("braze bench m.onnx --input a=a.npy --shape b=2 --json");
  BOOST_TEST(std::regex_match(fused, json), fused);
  BOOST_TEST(contains(fused, "\"kernels\": 1,"));
  const std::string table = succeeds("braze bench m.onnx --shape a=9 b=9 --no-fuse");
  BOOST_TEST(contains(table, "kernels  2\n"));
  BOOST_TEST((contains(table, "GB/s") && contains(table, "\n  braze_mul_")), table);
}

BOOST_AUTO_TEST_CASE(bench_lists_the_costliest_kernels_by_their_nodes) {
  add_model("p.onnx",
            "(float[200, 200] a) => (float[200, 200] p, float n) { p = MatMul(a, a) "
            "n = ReduceMax<keepdims = 0>(a) }");
  const std::string one = succeeds("braze bench p.onnx --top 1");
  BOOST_TEST(
      std::regex_search(one, std::regex(R"(1 of \d kernels .* GFLOP/s +GB/s .*\n.* [pn]\ntotal)")),
      one);
  // Whichever kernel took longer comes first.
  const std::string two = succeeds("braze bench p.onnx --top 2");
  std::smatch shares;
  BOOST_TEST_REQUIRE(
      std::regex_search(two, shares, std::regex(R"( ([\d.]+)% .*\n.* ([\d.]+)% .*\ntotal)")), two);
  BOOST_TEST(std::stod(shares[1]) >= std::stod(shares[2]), two);
}

BOOST_AUTO_TEST_CASE(a_picture_of_many_kernels_has_one_box_for_each) {
  std::string nodes;
  for (int i = 0; i < 12; ++i)
    nodes += " v" + std::to_string(i + 1) + " = Neg(v" + std::to_string(i) + ")";
  add_model("long.onnx", "(float[4] v0) => (float[4] v12) {" + nodes + " }");
  BOOST_TEST(succeeds("braze dump long.onnx --no-fuse --stage dot | grep -c shape=box") == "12\n");
  BOOST_TEST(contains(succeeds("braze dump long.onnx --no-fuse --stage dot"), "% of the time"));
}

BOOST_AUTO_TEST_CASE(dim_sets_a_symbol_in_every_input) {
  add_model("d.onnx", "(float[B, T, 3] a, float[T, 1] b) => (float[B, T, 3] y) { y = Add(a, b) }");
  const std::string dump = "braze dump d.onnx --stage graph ";
  const std::string text = succeeds(dump + "--dim B=2 T=5");
  BOOST_TEST(contains(text, "tensor<2x5x3xf32>"));
  BOOST_TEST(contains(text, "tensor<5x1xf32>"));
  fails(dump + "--dim B=2", 1, "--dim \"T\"=N");
  fails(dump + "--dim B=2 T=5 C=1", 1,
        "unknown symbol \"C\"; the model's inputs have \"B\", \"T\"");
  fails(dump + "--dim B=2 B=3", 1, "symbol \"B\" is given twice");
  fails(dump + "--dim T=5 --shape a=2x4x3", 1, "--dim makes \"T\" 5");
  fails(dump + "--dim T=5x2", 2, "batch=8");
}

BOOST_AUTO_TEST_CASE(bench_invents_no_shapes) {
  fails("braze bench m.onnx --shape a=2", 1, "input \"b\" has no fixed shape");
  add_model("r.onnx", "(float[4] x, int64[2] s) => (float[N, M] y) { y = Reshape(x, s) }");
  fails("braze bench r.onnx", 1, "input \"s\" decides a shape");
}

BOOST_AUTO_TEST_CASE(check_goes_on_after_a_failure_and_locates_it) {
  add_case("wrong", counting({2, 3}), f32({2, 3}, {0, 1, 2, 3, 4.5, 6}));
  add_case("right", f32({nan, inf, 1000}), f32({nan, inf, 1000.5}));
  const Outcome outcome = shell("braze check wrong absent right");
  BOOST_TEST(outcome.status == 1);
  BOOST_TEST(contains(outcome.out, "[3/3] right ok"));
  BOOST_TEST(outcome.out.ends_with("1 passed, 2 failed\n"));
  BOOST_TEST(contains(outcome.err,
                      "wrong: test_data_set_0: output 0 \"y\": at [1, 1]: expected 4.5, actual 4 "
                      "(2 of 6 elements differ)\n"));
  BOOST_TEST(succeeds("braze check right").ends_with("1 passed, 0 failed\n"));
  fails("braze check --rtol 1e-4 right", 1, "expected 1000.5");
}

BOOST_AUTO_TEST_CASE(check_is_strict_about_all_but_rounding) {
  const auto differs = [&](const Tensor& actual, const Tensor& expected, const std::string& cause) {
    add_case("case", actual, expected);
    fails("braze check --rtol 0.5 case", 1, cause);
  };
  differs(f32({1}), f32({inf}), "expected inf");
  differs(f32({nan}), f32({1}), "actual nan");
  differs(i64({1LL << 60}), i64({(1LL << 60) + 1}), "at [0]");
  differs(list({Float16(1)}), list({Float16(1.01)}), "at [0]");
  differs(f32({1}), list({1.0}), "expected f64 [1], actual f32 [1]");
  differs(f32({1}), scalar(1.0F), "expected f32 [], actual f32 [1]");
  fails("rm -r case/test_data_set_0; braze check case", 1, "has no test_data_set_N");
}

BOOST_AUTO_TEST_CASE(help_has_an_example_of_each_command) {
  const std::string help = succeeds("braze --help");
  for (const std::string command : {"run", "bench", "dump", "export", "check", "info", "cache"}) {
    BOOST_TEST(contains(help, "  braze " + command));
    BOOST_TEST(contains(succeeds("braze " + command + " --help"), "Example:\n  braze " + command));
  }
}

BOOST_AUTO_TEST_CASE(info_follows_the_environment) {
  const std::string info = succeeds("BRAZE_THREADS=3 BRAZE_CPU=x86-64-v2 braze info");
  BOOST_TEST(contains(info, "threads   3\n"));
  BOOST_TEST(contains(info, "cpu       x86-64-v2:"));
  BOOST_TEST((contains(info, " sse4.2") && !contains(info, " avx")));
  BOOST_TEST(contains(succeeds("BRAZE_CACHE_DIR=c braze info"), "cache     c: 0 entries"));
  fails("braze info >/dev/full", 1, "cannot write to standard output");
}

BOOST_AUTO_TEST_CASE(dump_needs_no_cpu_that_can_run_the_code) {
  const std::string dump = "BRAZE_CPU=diamondrapids braze dump m.onnx --shape a=64 b=64 --stage ";
  BOOST_TEST(contains(succeeds(dump + "asm"), "vaddps"));
}

BOOST_AUTO_TEST_CASE(gdb_knows_a_kernel_by_its_name) {
  const std::string session = succeeds(
      "gdb -nx -batch -ex 'catch syscall exit_group' -ex run -ex 'info functions ^braze_'"
      " --args braze run m.onnx --input a=a.npy b=b.npy --output-dir out");
  BOOST_TEST(contains(session, " braze_add_mul_"), session);
}

BOOST_AUTO_TEST_CASE(eight_runs_share_a_cache_that_the_command_shows_and_clears) {
  const std::string cached = "unset BRAZE_CACHE_DIR; export XDG_CACHE_HOME=$PWD/xdg; ";
  succeeds(cached +
           "seq 8 | xargs -P8 -I{} braze run m.onnx --input a=a.npy b=b.npy --output-dir out{}");
  for (int i = 1; i <= 8; ++i)
    expect_file("out" + std::to_string(i) + "/output_1.npy", f32({3, 10}));
  BOOST_TEST(contains(succeeds(cached + "braze cache"), "/xdg/braze\nentries   1 of 4096\n"));

  folder.write("xdg/braze/notes.txt", "mine");
  BOOST_TEST(succeeds(cached + "braze cache --clear").starts_with("removed   1 entries"));
  // A benchmark goes past the cache.
  succeeds(cached + "braze bench m.onnx --shape a=2 b=2");
  BOOST_TEST(succeeds("ls -A xdg/braze") == "notes.txt\n");
  fails(cached + "chmod 777 xdg/braze; braze cache", 1, "other users can write to it");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace braze::onnx_testing

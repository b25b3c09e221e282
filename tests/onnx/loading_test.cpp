// Model files as people have them, good and bad.

#include <braze/error.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/json_util.h>
#include <onnx/onnx_pb.h>

#include <boost/test/unit_test.hpp>

#include "tests/onnx/models.h"

namespace braze::onnx_testing {
namespace {

const char* const weighted = "(float[2] x) => (float[2] y) <float[2] w = {3, 5}> { y = Mul(x, w) }";

void expect_load_refusal(const onnx::ModelProto& model, const std::string& cause) {
  expect_refusal([&] { load(model); }, cause);
}

onnx::TensorProto& weights_of(onnx::ModelProto& model) {
  return *model.mutable_graph()->mutable_initializer(0);
}

std::string with_external_weights(const std::map<std::string, std::string>& entries) {
  onnx::ModelProto model = proto_of(weighted);
  weights_of(model).clear_float_data();
  weights_of(model).set_data_location(onnx::TensorProto::EXTERNAL);
  for (const auto& [key, value] : entries) {
    onnx::StringStringEntryProto& entry = *weights_of(model).add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
  return model.SerializeAsString();
}

std::string bytes_of(const std::vector<float>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(loading)

BOOST_AUTO_TEST_CASE(inputs_and_outputs_are_described) {
  const OnnxModel model = load(
      "(float[N, 4] x, int64[1] axes) => (float[N] s, float[N, 4] r)"
      "{ s = ReduceSum<keepdims = 0>(x, axes) r = Relu(x) }");
  BOOST_TEST_REQUIRE(model.inputs().size() == 2U);
  const OnnxModel::Input& x = model.inputs()[0];
  BOOST_TEST(x.name == "x");
  BOOST_TEST(x.dtype == DType::f32);
  BOOST_TEST(x.shape.value().at(0).symbol == "N");
  BOOST_TEST(x.shape.value().at(1).length.value() == 4);
  BOOST_TEST(!x.is_static);
  BOOST_TEST(model.inputs()[1].is_static);
  BOOST_TEST(model.output_names() == std::vector<std::string>({"s", "r"}));
  const OnnxModel::Output r = model.outputs().at(1);
  BOOST_TEST((r.name == "r" && r.dtype == DType::f32));
  BOOST_TEST(r.shape.value().at(0).symbol == "N");
  BOOST_TEST(r.shape.value().at(1).length.value() == 4);
}

BOOST_AUTO_TEST_CASE(initializer_listed_as_input_is_a_constant) {
  const OnnxModel model =
      load("(float[2] w, float[2] x) => (float[2] y) <float[2] w = {3, 5}> { y = Mul(x, w) }");
  BOOST_TEST(model.inputs().size() == 1U);
  expect_near(model.function().call({f32({1, 2})}), {f32({3, 10})});
}

BOOST_AUTO_TEST_CASE(output_may_be_an_input_or_an_initializer) {
  const OnnxModel model = load("(float[2] x) => (float[2] x, int64[1] n) <int64[1] n = {7}> {}");
  expect_near(model.function().call({f32({1, 2})}), {f32({1, 2}), i64({7})});
}

BOOST_AUTO_TEST_CASE(one_value_may_be_several_outputs) {
  onnx::ModelProto proto = proto_of(
      "(float[1] x) => (float[1] y, float[1] y, float[1] z, float[1] y, float[1] x, float[1] x)"
      "{ y = Neg(x) z = Add(x, x) }");
  // This is the name that the second listing of `y` would take in the graph.
  proto.mutable_graph()->mutable_node(1)->set_output(0, "y#2");
  proto.mutable_graph()->mutable_output(2)->set_name("y#2");
  const OnnxModel model = load(proto);
  BOOST_TEST(model.output_names() == std::vector<std::string>({"y", "y", "y#2", "y", "x", "x"}));
  expect_near(model.function().call({f32({3})}),
              {f32({-3}), f32({-3}), f32({6}), f32({-3}), f32({3}), f32({3})});
}

BOOST_AUTO_TEST_CASE(unused_initializers_may_be_of_any_kind) {
  onnx::ModelProto model = proto_of(
      R"((float[1] x) => (float[1] y) <string[2] labels = {"cat", "dog"}>
         { y = Neg(x) idle = Identity(labels) })");
  model.mutable_graph()->add_sparse_initializer()->mutable_values()->set_name("sparse");
  expect_near(load(model).function().call({f32({3})}), {f32({-3})});
  model.mutable_graph()->mutable_node(0)->set_input(0, "labels");
  expect_load_refusal(model, "initializer \"labels\": braze lacks the element type STRING");
  model.mutable_graph()->mutable_node(0)->set_input(0, "sparse");
  expect_load_refusal(model, "lacks: sparse initializers (1)");
}

BOOST_AUTO_TEST_CASE(placeholder_names_do_not_tie_lengths) {
  onnx::ModelProto model =
      proto_of("(float[N] a, float[N] b) => (float[M] y) { y = Concat<axis = 0>(a, b) }");
  for (const char* name : {"None", "-1", "*", "?"}) {
    for (onnx::ValueInfoProto& input : *model.mutable_graph()->mutable_input())
      input.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim(0)->set_dim_param(
          name);
    expect_near(load(model).function().call({f32({1}), f32({2, 3})}), {f32({1, 2, 3})});
  }
}

BOOST_AUTO_TEST_CASE(the_highest_of_two_imports_holds) {
  for (const auto& [first, second] : {std::pair(11, 13), std::pair(13, 11)}) {
    onnx::ModelProto model =
        proto_of("(float[1, 2, 4] x) => (float[1, 2, 4] y) { y = Softmax(x) }", first);
    onnx::OperatorSetIdProto& again = *model.add_opset_import();
    again.set_domain("ai.onnx");
    again.set_version(second);
    expect_near(load(model).function().call({filled({1, 2, 4}, 3.0F)}), {filled({1, 2, 4}, 0.25F)});
  }
}

BOOST_AUTO_TEST_CASE(nodes_need_not_be_in_order) {
  expect("y = Add(t, u) u = Mul(t, t) t = Neg(a)", {f32({3})}, {f32({6})});
}

BOOST_AUTO_TEST_CASE(every_lack_is_listed_with_its_count) {
  expect_load_refusal(
      proto_of("(float[2] x) => (float[2] y) {"
               "  a = Det(x) b = Det(a) c = MaxRoiPool(a, b) d = com.example.Relu(c)"
               "  e = Resize<mode = \"quintic\">(d, x, x) f = Cast<to = 8>(e)"
               "  g = Gelu(f) h = Relu<slope = 2>(g) i = Elu<alpha = 2>(h) j, k = Abs(i)"
               "  y = ReduceSum<axes = [0]>(j) }",
               19),
      "lacks: Abs with 2 outputs (1), Cast with to=STRING (1), Det (2), "
      "Elu with alpha of type INT (1), Gelu in opset 19 (1), MaxRoiPool (1), "
      "ReduceSum with attribute axes (1), Relu with attribute slope (1), "
      "Resize with mode=quintic (1), com.example.Relu (1)");
}

BOOST_AUTO_TEST_CASE(opset_from_the_future_is_refused) {
  expect_load_refusal(proto_of(weighted, 99), "has opset 99");
}

BOOST_AUTO_TEST_CASE(malformed_graphs_are_refused) {
  const auto refused = [](const std::string& nodes, const std::string& cause) {
    expect_load_refusal(proto_of("(float[2] x) => (float[2] y) {" + nodes + "}"), cause);
  };
  refused("t = Neg(y) y = Add(x, t)", "has a cycle: Neg node \"t\"");
  refused("y = Add(x, y)", "has a cycle");
  refused("y = Add(x, ghost)", "the value \"ghost\" is undefined");
  refused("t = Neg(x)", "the value \"y\" is undefined");
  refused("y = Neg(x) y = Abs(x)", "the value \"y\" is defined twice");
  refused("y = Add(x)", "Add node \"y\": input 1 is missing");
  refused("y = Neg(x, x)", "has 2 inputs");
  refused("y = Elu<alpha = 1.0, alpha = 2.0>(x)", "alpha is given twice");
}

BOOST_AUTO_TEST_CASE(tensor_data_must_fill_its_shape) {
  onnx::ModelProto model = proto_of(weighted);
  weights_of(model).set_dims(0, std::int64_t{1} << 45);
  expect_load_refusal(model, "initializer \"w\": has 2 elements of data");
  weights_of(model).set_raw_data("1234");
  expect_load_refusal(model, "has 4 bytes of data, but f32 [35184372088832] takes");
  weights_of(model).set_dims(0, -1);
  expect_load_refusal(model, "initializer \"w\"");
}

BOOST_AUTO_TEST_CASE(narrow_types_are_read_from_wide_fields) {
  const ScratchFolder folder;
  onnx::TensorProto proto;
  proto.add_dims(2);
  proto.add_int32_data(0x3c00);
  proto.add_int32_data(-2);
  const auto read_as = [&](onnx::TensorProto::DataType type) {
    proto.set_data_type(type);
    return load_onnx_tensor(folder.write("t.pb", proto.SerializeAsString()));
  };
  expect_near({read_as(onnx::TensorProto::INT16), read_as(onnx::TensorProto::FLOAT16)},
              {list<std::int16_t>({0x3c00, -2}), list({Float16(1), Float16(nan)})});
}

BOOST_AUTO_TEST_CASE(every_truncation_is_refused) {
  const std::string whole = proto_of(weighted).SerializeAsString();
  for (std::size_t size = 0; size < whole.size(); ++size) {
    expect_refusal([&] { OnnxModel::parse(std::as_bytes(std::span(whole).first(size))); },
                   "truncated");
  }
}

BOOST_AUTO_TEST_CASE(files_that_are_not_models_are_named) {
  const ScratchFolder folder;
  const auto refused = [](const std::string& path, const std::string& cause) {
    expect_refusal([&] { OnnxModel::load(path); }, cause);
    expect_refusal([&] { load_onnx_tensor(path); }, cause);
  };
  refused(folder.path("absent"), "absent\": cannot be read: No such file");
  refused(folder.path(), "Is a directory");
  refused(folder.write("empty", ""), "is empty");
  refused(folder.write("text", "hello, world"), "is not an ONNX");
  refused(folder.write("lfs", "version https://git-lfs.github.com/spec/v1\nsize 9\n"), "Git LFS");
}

BOOST_AUTO_TEST_CASE(a_model_may_be_text_or_json) {
  const ScratchFolder folder;
  std::map<std::string, std::string> forms;
  forms["m.onnxtxt"] = std::string(R"(<ir_version: 8, opset_import: ["" : 21]> g )") + weighted;
  BOOST_TEST(google::protobuf::TextFormat::PrintToString(proto_of(weighted), &forms["m.txtpb"]));
  BOOST_TEST(
      google::protobuf::util::MessageToJsonString(proto_of(weighted), &forms["m.json"]).ok());
  for (const auto& [name, text] : forms) {
    for (const char* mark : {"", "\xEF\xBB\xBF"}) {
      expect_near(OnnxModel::load(folder.write(name, mark + text)).function().call({f32({1, 2})}),
                  {f32({3, 10})});
    }
    expect_refusal([&] { OnnxModel::load(folder.write(name, text.substr(0, text.size() / 2))); },
                   "cannot be read as a model in ");
    expect_refusal([&] { OnnxModel::load(folder.write("m.onnx", text)); }, "if it is text or JSON");
  }
}

BOOST_AUTO_TEST_CASE(malformed_text_is_refused) {
  const ScratchFolder folder;
  const auto refused = [&](const char* name, const std::string& text, const std::string& cause) {
    expect_refusal([&] { OnnxModel::load(folder.write(name, text)); }, cause);
  };
  const auto repeated = [](const std::string& text) {
    std::string all;
    for (int i = 0; i < 100'000; ++i) all += text;
    return all;
  };
  refused("m.onnxtxt", "g (" + repeated("seq( # )\n"), "nested too deeply");
  refused("m.onnxtxt", "<ir_version: 99999999999999999999>", "out of range");
  for (const std::string value : {"value_float: float = 2", "value_floats = [1, 2.5]"}) {
    refused("m.onnxtxt",
            R"(<opset_import: ["" : 21]> g () => (float[] y) { y = Constant<)" + value + ">() }",
            "a float needs a decimal point");
  }
  refused("m.txtpb", "graph {" + repeated("node { attribute { g {"), "too deep");
  refused("m.txtpb", "\nfuture: 1", "line 2");
  refused("m.json", R"({"future": 1})", "future");
  refused("m.json", "{}", "it needs a graph and an opset");
}

BOOST_AUTO_TEST_CASE(external_data_may_lie_beside_the_models_real_path) {
  const ScratchFolder folder;
  const auto link = [&](const std::string& name, const std::string& target) {
    std::filesystem::create_directories(folder.path(name).parent_path());
    std::filesystem::create_symlink(target, folder.path(name));
    return folder.path(name).string();
  };
  const auto result_of = [](const std::string& path) {
    return OnnxModel::load(path).function().call({f32({1, 2})});
  };
  folder.write("blobs/1", with_external_weights({{"location", "w"}}));
  folder.write("blobs/2", bytes_of({7, 11}));
  folder.write("blobs2/3", bytes_of({0, 0}));

  link("snapshots/good/w", "../../blobs/2");
  expect_near(result_of(link("snapshots/good/m.onnx", "../../blobs/1")), {f32({7, 22})});

  link("snapshots/bad/w", "../../blobs2/3");
  expect_refusal([&] { result_of(link("snapshots/bad/m.onnx", "../../blobs/1")); }, "outside");

  folder.write("blobs/w", bytes_of({2, 3}));
  expect_near(result_of(link("latest/m.onnx", "../blobs/1")), {f32({2, 6})});
}

BOOST_AUTO_TEST_CASE(external_data_is_read_from_the_models_folder) {
  const ScratchFolder folder;
  folder.write("data/w é.bin", bytes_of({0, 7, 11, 0}));
  const std::string path = folder.write(
      "m.onnx", with_external_weights({{"location", "data/w é.bin"}, {"offset", "4"}}));
  expect_near(OnnxModel::load(path).function().call({f32({1, 2})}), {f32({7, 22})});
}

BOOST_AUTO_TEST_CASE(external_data_is_mapped_only_if_the_caller_asks) {
  constexpr int length = 1 << 16;
  const ScratchFolder folder;
  onnx::ModelProto proto =
      proto_of("(int64[1] at) => (float[1] y) <float[2] w = {0, 0}> { y = Gather(w, at) }");
  weights_of(proto).clear_float_data();
  weights_of(proto).set_dims(0, length);
  weights_of(proto).set_data_location(onnx::TensorProto::EXTERNAL);
  for (const auto& [key, value] : {std::pair("location", "w"), {"offset", "4"}}) {
    onnx::StringStringEntryProto& entry = *weights_of(proto).add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
  const std::string path = folder.write("m.onnx", proto.SerializeAsString());
  std::vector<float> values(length + 1);
  values.back() = 7;
  const std::string data = folder.write("w", bytes_of(values));
  const auto is_mapped = [&] {
    return testing::contents_of("/proc/self/maps").find(data) != std::string::npos;
  };

  const Function copied = OnnxModel::load(path).function();
  BOOST_TEST(!is_mapped());
  {
    const Function mapped = OnnxModel::load_with(path, {.map_external_data = true}).function();
    expect_near(mapped.call({i64({-1})}), {f32({7})});
    BOOST_TEST(is_mapped());
  }
  BOOST_TEST(!is_mapped());
  std::filesystem::resize_file(data, 0);
  expect_near(copied.call({i64({-1})}), {f32({7})});
}

BOOST_AUTO_TEST_CASE(bad_external_data_is_refused) {
  const ScratchFolder folder;
  const std::string outside = folder.write("model2/w", bytes_of({1, 2}));
  folder.write("model/w", bytes_of({1, 2}));
  folder.write("model/lfs", "version https://git-lfs.github.com/spec/v1\n");
  std::filesystem::create_symlink(outside, folder.path("model/link"));
  const auto refused = [&](const std::map<std::string, std::string>& entries,
                           const std::string& cause) {
    const std::string path = folder.write("model/m.onnx", with_external_weights(entries));
    expect_refusal([&] { OnnxModel::load(path); }, cause);
  };
  refused({{"location", "../model2/w"}}, "outside the model's folder");
  refused({{"location", outside}}, "outside the model's folder");
  refused({{"location", "link"}}, "outside the model's folder");
  refused({{"location", "absent/../link"}}, "external data \"absent/../link\"");
  refused({{"location", "absent"}}, "No such file");
  refused({{"location", "lfs"}}, "Git LFS");
  refused({{"location", "w"}, {"offset", "4"}}, "is truncated");
  refused({{"location", "w"}, {"offset", "18446744073709551615"}}, "is truncated");
  refused({{"location", "w"}, {"offset", "-4"}}, "is not a count of bytes");
  refused({{"location", "w"}, {"length", "4"}}, "has 4 bytes of data");
  refused({}, "is not a file name");

  const std::string contents = with_external_weights({{"location", outside}});
  expect_refusal([&] { OnnxModel::parse(std::as_bytes(std::span(contents))); }, "needs a folder");
}

BOOST_AUTO_TEST_CASE(arguments_must_be_as_declared) {
  const Function add =
      load("(float[N, 2] a, float[N, 2] b) => (float[N, 2] y) { y = Add(a, b) }").function();
  const Tensor good = counting({3, 2});
  expect_refusal([&] { add(good, filled({3, 2}, 1.0)); },
                 "input \"b\": is f64, but the model takes f32");
  expect_refusal([&] { add(counting({3, 1}), good); },
                 "has shape [3, 1], but the model takes [\"N\", 2]");
  expect_refusal([&] { add(counting({2}), good); }, "has shape [2]");
  expect_refusal([&] { add(good, counting({1, 2})); },
                 "makes \"N\" 1, but that of input \"a\" makes it 3");
  expect_near({add(good, good)}, {f32({3, 2}, {0, 2, 4, 6, 8, 10})});
}

BOOST_AUTO_TEST_CASE(errors_and_dumps_name_the_node) {
  onnx::ModelProto model = proto_of("(float[N] a, float[M] b) => (float[N] y) { y = Add(a, b) }");
  model.mutable_graph()->mutable_node(0)->set_name("block/sum\n1");
  const Function add = load(model).function();
  expect_refusal([&] { add(counting({2}), counting({3})); }, R"(Add node "block/sum\n1": )");
  BOOST_CHECK_EXCEPTION(add(counting({2}), counting({3})), UsageError, [](const UsageError& error) {
    return std::string_view(error.what()).ends_with("must be equal or 1");
  });
  const std::string dump = add.dump(Stage::graph, {counting({2}), counting({2})});
  BOOST_TEST(dump.find("block/sum") != std::string::npos);
  BOOST_TEST(dump.find("loc(\"b\")") != std::string::npos, dump);
}

BOOST_AUTO_TEST_CASE(output_must_have_its_declared_type) {
  const Function f = load("(float[1] x) => (double[1] y) { y = Neg(x) }").function();
  expect_refusal([&] { f(f32({1})); }, "output \"y\" is declared as f64, but computed as f32");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace braze::onnx_testing

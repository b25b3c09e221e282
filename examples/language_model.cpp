// A Llama-style decoder, from token ids to token ids. The constants below are SmolLM2's.
//
//     example-language-model MODEL.safetensors COUNT K TOKEN...
//
// It prints COUNT more tokens, each drawn from the K likeliest. With K = 1 it is greedy. The
// time that they took, apart from compiling, goes to standard error.
#include <braze/braze.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <map>
#include <random>

using namespace braze;

namespace {

constexpr std::int64_t depth = 64;
constexpr double rotary_base = 100'000;
constexpr double epsilon = 1e-5;

using Weights = std::map<std::string, Tensor>;

std::string prefix_of(std::size_t layer) { return "model.layers." + std::to_string(layer) + "."; }

// Adds the layers of the model to a graph, for tokens that follow `start` others.
class Decoder {
 public:
  Decoder(const Graph& graph, const Weights& weights, const Expr& start, std::int64_t tokens)
      : graph_(graph),
        weights_(weights),
        start_(start),
        positions_(graph_.iota({tokens, 1}, 0) + start) {}

  Expr embed(const Expr& tokens) { return gather(weight("model.embed_tokens"), tokens); }

  // Updates `keys` and `values`, which are `[groups, capacity, depth]`.
  Expr layer(const std::string& prefix, Expr x, Expr& keys, Expr& values) {
    Expr y = normalize(prefix + "input_layernorm", x);
    const auto heads = [&](const char* name) {
      return transpose(reshape(linear(prefix + name, y), {x.shape()[0], -1, depth}), 0, 1);
    };
    keys = update_slice(keys, 1, start_, rotate(heads("self_attn.k_proj")));
    values = update_slice(values, 1, start_, heads("self_attn.v_proj"));
    const Expr is_past = less_equal(graph_.iota({keys.shape()[1]}, 0), positions_);
    y = attention(rotate(heads("self_attn.q_proj")), keys, values, {.mask = is_past});
    x = x + linear(prefix + "self_attn.o_proj", flatten(transpose(y, 0, 1), 1));

    y = normalize(prefix + "post_attention_layernorm", x);
    y = silu(linear(prefix + "mlp.gate_proj", y)) * linear(prefix + "mlp.up_proj", y);
    return x + linear(prefix + "mlp.down_proj", y);
  }

  // Of the token after the last.
  Expr logits(const Expr& x) {
    const bool is_tied = !weights_.contains("lm_head.weight");
    return linear(is_tied ? "model.embed_tokens" : "lm_head",
                  normalize("model.norm", gather(x, -1)));
  }

 private:
  Expr weight(const std::string& name) {
    return cast(graph_.constant(weights_.at(name + ".weight")), DType::f32);
  }
  Expr linear(const std::string& name, const Expr& x) { return matmul(x, transpose(weight(name))); }
  Expr normalize(const std::string& name, const Expr& x) {
    return rms_norm(x, -1, {.scale = weight(name), .epsilon = epsilon});
  }

  // Turns each pair of features by an angle that grows with the position.
  Expr rotate(const Expr& x) {
    const Expr rates = pow(rotary_base, graph_.iota({depth / 2}, 0, DType::f32) * (-2.0 / depth));
    const Expr angles = cast(positions_, DType::f32) * rates;
    const Expr a = slice(x, -1, 0, depth / 2);
    const Expr b = slice(x, -1, depth / 2, depth);
    return concat({a * cos(angles) - b * sin(angles), b * cos(angles) + a * sin(angles)}, -1);
  }

  Graph graph_;
  const Weights& weights_;
  Expr start_;
  Expr positions_;
};

// One of the `k` likeliest tokens, in proportion to its probability.
Expr sample(const Expr& logits, std::int64_t k, const Expr& seed) {
  const TopKResult best = top_k(logits, k);
  const Expr passed = less_equal(cumsum(softmax(best.values)), random_uniform(seed, {1}));
  return gather(best.indices,
                minimum(sum(cast(passed, DType::i64), 0, {.keep_dims = true}), k - 1));
}

// From the new tokens, their position, a seed and the caches, to the next token and the caches.
Function step_function(const Weights& weights, std::size_t caches, std::int64_t k) {
  std::vector<Function::Parameter> parameters = {{"tokens"}, {"start"}, {"seed"}};
  for (std::size_t i = 0; i < caches; ++i) parameters.push_back({"cache" + std::to_string(i)});
  return {parameters, [&weights, k](Graph& graph, const std::vector<Expr>& inputs, const auto&) {
            Decoder decoder(graph, weights, inputs[1], inputs[0].shape()[0]);
            std::vector<Expr> cache(inputs.begin() + 3, inputs.end());
            Expr x = decoder.embed(inputs[0]);
            for (std::size_t i = 0; i < cache.size(); i += 2) {
              x = decoder.layer(prefix_of(i / 2), x, cache[i], cache[i + 1]);
            }
            graph.output("next", sample(decoder.logits(x), k, inputs[2]));
            for (std::size_t i = 0; i < cache.size(); ++i) {
              graph.output("updated" + std::to_string(i), cache[i]);
            }
          }};
}

void generate(const Weights& weights, std::int64_t count, std::int64_t k,
              std::vector<std::int64_t> tokens) {
  std::size_t layers = 0;
  while (weights.contains(prefix_of(layers) + "input_layernorm.weight")) ++layers;
  const std::int64_t groups =
      weights.at(prefix_of(0) + "self_attn.k_proj.weight").shape()[0] / depth;
  const Shape shape = {groups, std::ssize(tokens) + count, depth};
  std::vector caches(2 * layers, std::vector<float>(shape.elements()));
  const Function step = step_function(weights, caches.size(), k);

  std::random_device seeds;
  std::vector<std::int64_t> next(1);
  std::vector<std::chrono::duration<double, std::milli>> times;
  for (std::int64_t start = 0; count > 0; --count) {
    std::vector<Argument> arguments = {View(tokens, {tokens.size()}), start, std::int64_t{seeds()}};
    std::vector<MutableView> results = {MutableView(next, {1})};
    // Each cache is both an argument and a result, so a step writes only its own tokens.
    for (std::vector<float>& cache : caches) {
      arguments.emplace_back(View(cache, shape));
      results.emplace_back(cache, shape);
    }
    const Executable compiled = step.executable(arguments, results);
    const auto began = std::chrono::steady_clock::now();
    compiled.run(arguments, results);
    times.emplace_back(std::chrono::steady_clock::now() - began);
    std::cout << next[0] << (count > 1 ? ' ' : '\n') << std::flush;
    start += std::ssize(tokens);
    tokens = next;
  }
  if (times.size() < 2) return;
  std::sort(times.begin() + 1, times.end());
  std::cerr << "The prompt took " << times.front().count() << " ms, and the median token "
            << times[(times.size() + 1) / 2].count() << " ms.\n";
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  if (words.size() < 5) throw std::invalid_argument("expected MODEL.safetensors COUNT K TOKEN...");
  std::vector<std::int64_t> tokens;
  for (std::size_t i = 4; i < words.size(); ++i) tokens.push_back(std::stoll(words[i]));
  generate(load_safetensors(words[1]), std::stoll(words[2]), std::stoll(words[3]), tokens);
} catch (const std::exception& error) {
  std::cerr << "example-language-model: " << error.what() << '\n';
  return 1;
}

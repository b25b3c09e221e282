#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "runtime/standalone/steps.h"

namespace braze::compiler {

/// A straight-line program that is being written. It has each step once, however often it is asked.
class Tape {
 public:
  using Number = runtime::Number;
  using Operation = runtime::Operation;

  /// Its slots start with the zero and this many symbols.
  explicit Tape(std::size_t symbol_count) : first_slot_(1 + symbol_count) {}

  static Number symbol(std::size_t id) { return {0, 1 + id}; }
  /// Takes no step for what is known already.
  Number compute(Operation operation, Number lhs, Number rhs);
  /// Always takes a step, so that each test can stand for a condition.
  void test(Operation operation, Number lhs, Number rhs) {
    steps_.push_back({operation, lhs, rhs});
  }

  Number add(Number a, Number b) { return compute(Operation::add, a, b); }
  Number multiply(Number a, Number b) { return compute(Operation::multiply, a, b); }
  Number min(Number a, Number b) { return compute(Operation::min, a, b); }
  Number max(Number a, Number b) { return compute(Operation::max, a, b); }

  const std::vector<runtime::Step>& steps() const { return steps_; }

 private:
  using Key = std::tuple<Operation, std::int64_t, std::size_t, std::int64_t, std::size_t>;

  std::size_t first_slot_;
  std::vector<runtime::Step> steps_;
  std::map<Key, std::size_t> slots_;
};

/// Copies numbers from another program onto a tape, with only the steps that they need.
class TapeCopier {
 public:
  /// Symbol `i` of `source` becomes `symbols[i]`. Both `tape` and `source` must outlive the copier.
  TapeCopier(Tape& tape, std::span<const runtime::Step> source,
             std::span<const runtime::Number> symbols);

  runtime::Number operator()(runtime::Number number);
  void copy_tests();

 private:
  Tape& tape_;
  std::span<const runtime::Step> source_;
  std::size_t first_slot_;
  std::map<std::size_t, runtime::Number> copies_;
};

}  // namespace braze::compiler

#include <braze/collate.h>

#include <atomic>
#include <random>
#include <set>
#include <thread>

#include "tests/runtime/checks.h"
#include "tests/runtime/concurrency.h"

namespace braze::testing {
namespace {

struct Samples {
  View take(const Shape& shape, int first = 1) const {
    return {std::span(memory).subspan(first), shape};
  }

  std::vector<int> memory = counting(200'000);
  std::vector<View> sequences = {take({2}), take({0}), take({3}, 5)};
};

/// One element of a batch whose samples are all ragged on `options.ragged_axes`, by the book.
int expected_element(const View& sample, const Shape& batch, const PerAxis& at,
                     const CollateOptions& options) {
  PerAxis source;
  for (int axis = 0; axis < sample.rank(); ++axis) {
    std::int64_t length = sample.shape()[axis];
    if (std::ranges::count(options.ragged_axes, axis) != 0)
      length = std::min(length, options.max_length[0]);
    source.push_back(at[axis + 1] - (options.side == PadSide::left ? batch[axis + 1] - length : 0));
    if (source[axis] < 0 || source[axis] >= length) return options.pad_value.as<int>();
  }
  return sample.at(source).as<int>();
}

BOOST_FIXTURE_TEST_SUITE(collation, Samples)

BOOST_AUTO_TEST_CASE(samples_are_padded_to_the_longest) {
  const Batch batch = Collator()(sequences);
  BOOST_TEST((batch.values.shape() == Shape{3, 3}));
  CHECK_ELEMENTS(batch.values, 1, 2, 0, 0, 0, 0, 5, 6, 7);
  BOOST_TEST(to_string(batch.lengths) == "i64[3] [2, 0, 3]");
  BOOST_TEST(!batch.mask);
}

BOOST_AUTO_TEST_CASE(truncation_keeps_the_head_on_either_side) {
  const Batch batch = Collator(
      {.pad_value = -1, .max_length = 2, .side = PadSide::left, .multiple_of = 3, .mask = true})(
      sequences);
  CHECK_ELEMENTS(batch.values, -1, 1, 2, -1, -1, -1, -1, 5, 6);
  CHECK_ELEMENTS(batch.lengths, 2, 0, 2);
  CHECK_ELEMENTS(batch.mask.value(), 0, 1, 1, 0, 0, 0, 0, 1, 1);
}

BOOST_AUTO_TEST_CASE(a_fixed_length_ignores_the_samples) {
  const Collator collator({.mode = CollateMode::pad_to_fixed, .pad_value = 9, .max_length = 4});
  CHECK_ELEMENTS(collator({sequences[0], sequences[1]}).values, 1, 2, 9, 9, 9, 9, 9, 9);
}

BOOST_AUTO_TEST_CASE(equal_shapes_and_numbers_stack) {
  const Collator collator({.mode = CollateMode::stack});
  CHECK_ELEMENTS(collator({take({1, 2}), take({1, 2}, 7)}).values, 1, 2, 7, 8);
  BOOST_TEST(to_string(collator({4, 5, 6}).values) == "i32[3] [4, 5, 6]");
}

BOOST_AUTO_TEST_CASE(images_are_ragged_on_two_axes) {
  const Collator collator({.max_length = {2, 9}, .ragged_axes = {-1, -2}, .mask = true});
  const Batch batch = collator({take({1, 1, 3}), take({1, 2, 1}, 7)});
  BOOST_TEST((batch.values.shape() == Shape{2, 1, 2, 2}));
  CHECK_ELEMENTS(batch.values, 1, 2, 0, 0, 7, 0, 8, 0);
  CHECK_ELEMENTS(batch.lengths, 2, 1, 1, 2);
  BOOST_TEST((batch.mask.value().shape() == Shape{2, 2, 2}));
  CHECK_ELEMENTS(batch.mask.value(), 1, 1, 0, 0, 1, 0, 1, 0);
}

BOOST_AUTO_TEST_CASE(random_batches_match_the_definition) {
  std::mt19937 random(4);
  const auto pick = [&](int low, int high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  for (int trial = 0; trial < 1000; ++trial) {
    CollateOptions options = {.pad_value = -pick(0, 2),
                              .max_length = pick(0, 6),
                              .side = static_cast<PadSide>(pick(0, 1)),
                              .multiple_of = pick(1, 3),
                              .ragged_axes = {}};
    PerAxis extents;
    for (int axis = 0, rank = pick(1, 3); axis < rank; ++axis) {
      extents.push_back(pick(1, 3));
      if (pick(0, 1) == 1) options.ragged_axes.push_back(axis);
    }
    std::vector<View> samples(pick(1, 4));
    for (View& sample : samples) {
      for (const std::int64_t axis : options.ragged_axes) extents[axis] = pick(0, 5);
      PerAxis steps;
      const int kind = pick(0, 3);
      for (int axis = 0; axis < extents.size(); ++axis)
        steps.push_back(kind == 0 ? pick(1, 3) : pick(-4, 4));
      const Layout layout = kind == 0   ? Layout::tiled(extents, steps)
                            : kind == 1 ? Layout::strided(extents, steps)
                                        : Layout::dense(extents);
      sample = View(std::span(memory).subspan(pick(1, 99)), layout);
    }

    const Collator collator(options);
    const Tensor values = collator(samples).values;
    std::vector<int> expected;
    for_each_coordinate(values.shape(), [&](const PerAxis& at) {
      expected.push_back(expected_element(samples[at[0]], values.shape(), at, options));
    });
    BOOST_TEST((elements_of(values) == expected), "trial " << trial);
    BOOST_TEST((elements_of(collator.borrow(samples).values()) == expected), "trial " << trial);
  }
}

BOOST_AUTO_TEST_CASE(threads_divide_a_batch_inside_its_samples) {
  const std::vector<View> samples = {take({9000, 7}), take({20'011, 7}, 3), take({1, 7})};
  int tasks = 0;
  const auto in_turn = [&](int count, const std::function<void(int)>& task) {
    for (tasks = 0; tasks < count; ++tasks) task(tasks);
  };
  const Collator collator(
      {.pad_value = 258, .side = PadSide::left, .threads = 4, .parallel_for = in_turn});
  BOOST_TEST(
      (elements_of(collator(samples).values) == elements_of(collator.borrow(samples).values())));
  BOOST_TEST(tasks == 4);
}

BOOST_AUTO_TEST_CASE(a_borrowed_batch_reads_the_samples_where_they_lie) {
  const RaggedBatch batch = Collator().borrow(sequences);
  memory[6] = 60;
  CHECK_ELEMENTS(Tensor::copy_of(batch.values()), 1, 2, 0, 0, 0, 0, 5, 60, 7);
  CHECK_ELEMENTS(batch.lengths(), 2, 0, 3);
  CHECK_REFUSED(batch.values().slice(0, 0, 1), "ragged along [1] is not one block of memory");
}

BOOST_AUTO_TEST_CASE(lengths_and_addresses_are_not_part_of_the_layout) {
  const Collator collator({.mode = CollateMode::pad_to_fixed, .max_length = 4, .ragged_axes = {1}});
  const auto layout = [&](int a, int b) {
    return collator.borrow({take({2, a, 3}, a), take({2, b, 3}, 50)}).values().layout();
  };
  for (const Layout& other : {layout(4, 4), layout(0, 0), layout(1, 0), layout(9, 1)})
    BOOST_TEST((other == layout(2, 3)));
  BOOST_TEST(!layout(4, 4).sample_stride(1));
  BOOST_TEST(layout(4, 4).sample_stride(2).value_or(0) == 3);
  BOOST_TEST(!collator.borrow({take({1, 2, 3}), take({1, 2, 3}).flip(2)})
                  .values()
                  .layout()
                  .sample_stride(3));
}

BOOST_AUTO_TEST_CASE(a_bad_sample_is_named_with_both_shapes) {
  const Collator collator;
  CHECK_REFUSED(collator({}), "no samples");
  CHECK_REFUSED(collator({take({2}), Tensor(DType::f32, {2})}),
                "sample 1 is f32[2], but sample 0 is i32[2]; expected one type");
  CHECK_REFUSED(collator({take({2}), take({2, 1})}), "expected one rank");
  CHECK_REFUSED(
      collator.borrow({take({2, 3}), take({5, 3}), take({2, 4})}),
      "sample 2 is i32[2, 4], but sample 0 is i32[2, 3]; expected one extent along axis 1");
  CHECK_REFUSED(Collator({.mode = CollateMode::stack})(sequences), "expected one shape");
  CHECK_REFUSED(collator({1, 2}), "use CollateMode::stack");
}

BOOST_AUTO_TEST_CASE(bad_options_are_refused) {
  CHECK_REFUSED(Collator({.mode = CollateMode::pad_to_fixed}), "needs a max_length");
  CHECK_REFUSED(Collator({.mode = CollateMode::stack, .max_length = 3}),
                "neither truncates nor pads");
  CHECK_REFUSED(Collator({.max_length = -1}), "max_length is [-1]");
  CHECK_REFUSED(Collator({.max_length = {1, 2}}), "one for each axis");
  CHECK_REFUSED(Collator({.multiple_of = 0}), "multiple_of is 0");
  CHECK_REFUSED(Collator({.batch_size_hint = 8}), "pool_size is 0");
  CHECK_REFUSED(Collator({.threads = -2}), "threads is -2");
  CHECK_REFUSED(Collator({.pad_value = 0.5})(sequences), "pad value 0.5 does not fit");
  CHECK_REFUSED(Collator({.ragged_axes = {1}})(sequences), "axis 1 is out of range");
  CHECK_REFUSED(Collator({.ragged_axes = {0, -1}})(sequences), "names axis 0 twice");
  CHECK_REFUSED(Collator({.mode = CollateMode::pad_to_fixed, .max_length = INT64_MAX})(sequences),
                "limit of 2^46");
}

BOOST_AUTO_TEST_CASE(a_warm_pool_serves_every_batch_up_to_the_hint) {
  const Collator collator({.max_length = 5000, .mask = true, .pool_size = 2, .batch_size_hint = 4});
  std::set<const void*> buffers;
  for (const int length : {1, 40, 900, 6000, 3}) {
    const Batch first = collator(std::vector(4, take({length})));
    const Batch second = collator({take({length}), take({0})});
    buffers.insert({first.values.data(), second.values.data()});
    BOOST_TEST(second.values.at({1, 0}).as<int>() == 0);
  }
  BOOST_TEST(buffers.size() == 2U);
}

BOOST_AUTO_TEST_CASE(batches_outnumber_the_pool_and_outlive_the_collator) {
  std::vector<Batch> batches;
  {
    const Collator collator({.pool_size = 1});
    for (const int first : {1, 2, 3}) batches.push_back(collator({take({1}, first)}));
  }
  for (int i = 0; i < 3; ++i) CHECK_ELEMENTS(batches[i].values, i + 1.0);
}

BOOST_AUTO_TEST_CASE(one_collator_serves_several_threads) {
  const Collator collator({.pool_size = 2, .batch_size_hint = 2});
  std::atomic<int> wrong = 0;
  const auto work = [&](int first) {
    for (int i = 0; i < 2000; ++i) {
      const Batch batch = collator({take({2}, first), take({1}, i)});
      wrong += elements_of(batch.values) != std::vector{first, first + 1, i, 0};
    }
  };
  {
    const std::array threads = {std::jthread(work, 10), std::jthread(work, 20),
                                std::jthread(work, 30)};
  }
  BOOST_TEST(wrong == 0);
}

BOOST_AUTO_TEST_CASE(a_child_of_fork_uses_a_collator_that_its_parent_was_using) {
  const Collator collator({.pool_size = 1});
  const std::jthread loader([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) collator(sequences);
  });
  for (int i = 0; i < 100; ++i) {
    BOOST_REQUIRE(holds_in_child([&] {
      alarm(10);
      return collator(sequences).values.shape() == Shape{3, 3};
    }));
  }
}

BOOST_AUTO_TEST_CASE(no_other_memory_can_be_viewed_as_a_ragged_batch) {
  const RaggedBatch batch = Collator().borrow(sequences);
  CHECK_REFUSED(View(memory.data(), DType::i32, batch.values().layout()),
                "is not one block of memory");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::testing

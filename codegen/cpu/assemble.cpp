#include "codegen/cpu/assemble.h"

#include <llvm/ADT/DenseSet.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/TypeUtilities.h>

#include <bit>

#include "codegen/cpu/transpose.h"

namespace braze::codegen::cpu {
namespace {

using mlir::Value;

/// More runs than this do not stay in registers for all their readers.
constexpr std::int64_t most_shared_runs = 12;

/// Vectors that each hold runs of `size` elements side by side. Shuffles treat those all alike.
struct Runs {
  LaneBuilder& builder;
  Values vectors;
  std::int64_t size;

  /// In `pick`, the lanes of a run of `b` count on from those of a run of `a`.
  Value shuffle(Value a, Value b, llvm::ArrayRef<std::int64_t> pick) const {
    const std::int64_t width = width_of(a);
    Offsets all;
    for (std::int64_t first = 0; first < width; first += size) {
      for (const std::int64_t lane : pick)
        all.push_back(lane < 0 ? lane : first + (lane < size ? lane : width + lane - size));
    }
    return builder.shuffle(a, b, all);
  }

  /// Shuffles the runs, two at a time, into `lanes` that have the elements at `offsets`.
  Value assemble(llvm::ArrayRef<std::int64_t> starts, llvm::ArrayRef<std::int64_t> offsets,
                 std::int64_t lanes) const {
    Value result;
    for (std::size_t a = 0; a < vectors.size(); a += 2) {
      const std::size_t b = std::min(a + 1, vectors.size() - 1);
      // Spare lanes hold real data, since poison could reach a branch on any lane.
      Offsets pick = llvm::map_to_vector<64>(llvm::seq(lanes), [&](std::int64_t lane) {
        return lane < std::ssize(offsets) || a > 0 ? -1 : lane % size;
      });
      Offsets blend = llvm::to_vector<64>(llvm::seq(lanes));
      for (const auto [lane, offset] : llvm::enumerate(offsets)) {
        if (offset < starts[a] || offset >= starts[b] + size) continue;
        if (offset >= starts[a] + size && offset < starts[b]) continue;
        pick[lane] = offset < starts[a] + size ? offset - starts[a] : size + offset - starts[b];
        blend[lane] += lanes;
      }
      const Value pair = shuffle(vectors[a], vectors[b], pick);
      result = result ? Runs{builder, {}, lanes}.shuffle(result, pair, blend) : pair;
    }
    return result;
  }
};

/// Fences a vector of narrow elements. LLVM would take long over a tree of their shuffles, and find
/// nothing better.
Value fenced(VectorBuilder& builder, Value vector) {
  const auto type = llvm::cast<mlir::VectorType>(vector.getType());
  const std::int64_t bits = type.getNumElements() * type.getElementTypeBitWidth();
  return type.getElementTypeBitWidth() < 32 && bits % 128 == 0 ? builder.fence(vector) : vector;
}

/// If all `places` agree in one bit, each pair of `runs` becomes one run of the elements that have
/// that bit too. Returns whether they do.
bool try_halving(VectorBuilder& builder, Runs& runs, Offsets& places) {
  Values& vectors = runs.vectors;
  std::int64_t differing = 0;
  for (const std::int64_t place : places) differing |= place ^ places.front();
  const std::int64_t bit = ~differing & (differing + 1);
  if (vectors.size() % 2 != 0 || bit > runs.size) return false;

  const auto kept = llvm::filter_to_vector<64>(llvm::seq(2 * runs.size), [&](std::int64_t lane) {
    return ((lane ^ places.front()) & bit) == 0;
  });
  for (const std::size_t i : llvm::seq(vectors.size() / 2))
    vectors[i] = fenced(builder, runs.shuffle(vectors[2 * i], vectors[(2 * i) + 1], kept));
  vectors.truncate(vectors.size() / 2);
  for (std::int64_t& place : places) place = (place / (2 * bit) * bit) + (place % bit);
  return true;
}

/// Narrow elements take several shuffles for each halving. So where `places` are one column of rows
/// whose length is a power of two, one shuffle sorts each run by columns, and those then move as
/// wider elements. Null for any other `places`.
Value try_transposing(VectorBuilder& builder, const Runs& runs, const Offsets& places) {
  const std::int64_t length = std::ssize(runs.vectors);
  if (!std::has_single_bit(runs.vectors.size()) || length > runs.size ||
      places[1] - places[0] != length)
    return {};
  const std::int64_t rows = runs.size / length;
  const auto by_columns = llvm::map_to_vector<64>(llvm::seq(runs.size), [&](std::int64_t lane) {
    return (lane % rows * length) + (lane / rows);
  });
  const auto narrow = llvm::cast<mlir::VectorType>(runs.vectors.front().getType());
  const auto wide =
      mlir::VectorType::get(narrow.getNumElements() / rows,
                            builder.getIntegerType(narrow.getElementTypeBitWidth() * rows));
  auto columns = llvm::map_to_vector<2>(runs.vectors, [&](Value run) -> Value {
    return mlir::vector::BitCastOp::create(builder, wide,
                                           builder.fence(runs.shuffle(run, run, by_columns)));
  });
  transpose_groups(builder, columns);
  return builder.fence(mlir::vector::BitCastOp::create(builder, narrow, columns[places[0]]));
}

/// Where a row is longer than a run, a column skips some of the runs.
void drop_unused(Runs& runs, Offsets& places) {
  Values used;
  for (const Value vector : runs.vectors) {
    const auto is_here = [&](std::int64_t place) { return place / runs.size == std::ssize(used); };
    if (llvm::any_of(places, is_here)) {
      used.push_back(vector);
      continue;
    }
    for (std::int64_t& place : places)
      place -= place / runs.size > std::ssize(used) ? runs.size : 0;
  }
  runs.vectors = std::move(used);
}

/// Blends need a mask register each where a CPU has those, and elsewhere take no narrow elements.
bool should_blend(const Target& target, const Values& runs) {
  constexpr std::size_t most_masks = 5;
  const unsigned bits = mlir::getElementTypeOrSelf(runs.front()).getIntOrFloatBitWidth();
  return runs.size() > 2 && (target.has_mask_registers ? runs.size() <= most_masks : bits >= 32);
}

/// In rows of odd length, no two elements of a column have the same lane. Blends then bring them
/// into one register, which costs less than moving each. Null if two `places` do share a lane.
Value try_blending(const Runs& runs, const Offsets& places) {
  const std::int64_t size = runs.size;
  const auto lanes = llvm::map_to_vector<64>(places, [&](auto place) { return place % size; });
  if (llvm::SmallDenseSet<std::int64_t, 64>(lanes.begin(), lanes.end()).size() < lanes.size())
    return {};
  Value blended = runs.vectors.front();
  for (const std::int64_t run : llvm::seq<std::int64_t>(1, std::ssize(runs.vectors))) {
    Offsets pick = llvm::to_vector<64>(llvm::seq(size));
    for (const std::int64_t place : places) pick[place % size] += place / size == run ? size : 0;
    blended = runs.shuffle(blended, runs.vectors[run], pick);
  }
  return runs.shuffle(blended, blended, lanes);
}

/// The elements of an odd number of `runs` in turn. No two elements of a run end in the same lane,
/// so one shuffle of each run puts them in place, and the rest is blends.
Values blend_in_turn(VectorBuilder& builder, Runs runs) {
  const std::int64_t count = std::ssize(runs.vectors);
  const std::int64_t size = runs.size;
  for (auto [run, vector] : llvm::enumerate(runs.vectors)) {
    Offsets pick(size);
    for (const std::int64_t lane : llvm::seq(size)) pick[((lane * count) + run) % size] = lane;
    vector = builder.fence(runs.shuffle(vector, vector, pick));
  }
  return llvm::map_to_vector<2>(llvm::seq(count), [&](std::int64_t result) {
    Value blended = runs.vectors.front();
    for (const std::int64_t run : llvm::seq<std::int64_t>(1, count)) {
      const auto pick = llvm::map_to_vector<64>(llvm::seq(size), [&](std::int64_t lane) {
        return ((result * size) + lane) % count == run ? size + lane : lane;
      });
      blended = fenced(builder, runs.shuffle(blended, runs.vectors[run], pick));
    }
    return blended;
  });
}

/// The same for any number.
Values in_turn(VectorBuilder& builder, const Runs& runs) {
  const std::size_t count = runs.vectors.size();
  if (count == 1) return runs.vectors;
  if (count % 2 == 1) return blend_in_turn(builder, runs);
  std::array sides{Runs{builder, {}, runs.size}, Runs{builder, {}, runs.size}};
  for (const auto [run, vector] : llvm::enumerate(runs.vectors))
    sides[run % 2].vectors.push_back(vector);
  const Values even = in_turn(builder, sides[0]);
  Values all;
  for (const auto [a, b] : llvm::zip_equal(even, in_turn(builder, sides[1]))) {
    for (const bool second : {false, true})
      all.push_back(fenced(builder, unpack(builder, a, b, runs.size, second)));
  }
  return all;
}

}  // namespace

Value assemble(LaneBuilder& builder, llvm::ArrayRef<Value> runs,
               llvm::ArrayRef<std::int64_t> starts, llvm::ArrayRef<std::int64_t> offsets,
               std::int64_t lanes) {
  return Runs{builder, Values(runs), width_of(runs.front())}.assemble(starts, offsets, lanes);
}

std::optional<ShortRows> short_rows(llvm::ArrayRef<std::int64_t> offsets) {
  const std::int64_t lanes = std::ssize(offsets);
  if (!std::has_single_bit(offsets.size())) return std::nullopt;
  for (std::int64_t columns = 1; columns < lanes; columns *= 2) {
    const std::int64_t length = offsets[columns] - offsets[0];
    if (length <= columns || length > most_shared_runs * columns || length % columns != 0) continue;
    const std::int64_t start = llvm::divideFloorSigned(offsets[0], length) * length;
    const auto is_in_its_row = [&](std::int64_t lane) {
      return lane < columns ? offsets[lane] >= start && offsets[lane] < start + length
                            : offsets[lane] == offsets[lane - columns] + length;
    };
    if (!llvm::all_of(llvm::seq(lanes), is_in_its_row)) continue;
    return ShortRows{length, start, lanes / columns * length,
                     llvm::map_to_vector<64>(offsets, [&](auto at) { return at - start; })};
  }
  return std::nullopt;
}

Value deinterleave(VectorBuilder& builder, const ShortRows& rows, std::int64_t bytes,
                   llvm::function_ref<Value(std::int64_t, std::int64_t)> load_run) {
  // AVX2 shuffles quickly only within each half of a register. So each half takes half of the rows.
  const std::int64_t lanes = std::ssize(rows.places);
  const bool has_halves = lanes * bytes == 2 * unpack_bytes &&
                          (bytes == 1 || builder.target().register_bytes == 2 * unpack_bytes);
  const std::int64_t span = has_halves ? rows.span / 2 : rows.span;
  Offsets places(llvm::ArrayRef(rows.places).take_front(has_halves ? lanes / 2 : lanes));
  const std::int64_t size = std::ssize(places);
  Runs runs{builder, {}, size};
  for (std::int64_t first = rows.start; first < rows.start + span; first += size) {
    const Value run = load_run(first, size);
    runs.vectors.push_back(
        has_halves
            ? fenced(builder, builder.concatenate({run, load_run(first + span, size)}, 2 * size))
            : run);
  }

  if (bytes < 4 && size * bytes == unpack_bytes) {
    if (const Value column = try_transposing(builder, runs, places)) return column;
  }
  do drop_unused(runs, places);
  while (runs.vectors.size() > 2 && try_halving(builder, runs, places));
  if (should_blend(builder.target(), runs.vectors)) {
    if (const Value blended = try_blending(runs, places)) return blended;
  }
  const Offsets starts = llvm::map_to_vector<64>(llvm::seq(std::ssize(runs.vectors)),
                                                 [&](std::int64_t run) { return run * size; });
  return runs.assemble(starts, places, std::ssize(places));
}

std::int64_t zipped_registers(const Target& target, llvm::ArrayRef<std::int64_t> order,
                              std::int64_t bytes) {
  const std::int64_t lanes = target.register_bytes / bytes;
  const std::int64_t count = llvm::find(order, order.front() + 1) - order.begin();
  if (target.register_bytes != 2 * unpack_bytes || count < 2 || count > most_shared_runs ||
      std::ssize(order) % (count * lanes) != 0)
    return 0;
  const auto is_in_turn = [&](std::int64_t place) {
    return place % (count * lanes) < count ? order[place] % lanes == 0
                                           : order[place] == order[place - count] + 1;
  };
  return llvm::all_of(llvm::seq(std::ssize(order)), is_in_turn) ? count : 0;
}

Value zip_lanes(VectorBuilder& builder, Value vector, llvm::ArrayRef<std::int64_t> order,
                std::int64_t bytes) {
  const std::int64_t half = unpack_bytes / bytes;
  const std::int64_t planes = zipped_registers(builder.target(), order, bytes);
  // AVX2 shuffles quickly only within each half of a register. So the first halves make the first
  // half of a block, and the second ones the rest.
  Values registers;
  for (; !order.empty(); order = order.drop_front(planes * 2 * half)) {
    Runs runs{builder, {}, half};
    for (const std::int64_t first : order.take_front(planes))
      runs.vectors.push_back(builder.slice(vector, first, 2 * half));
    Values twins = in_turn(builder, runs);
    for (Value& twin : twins) twin = builder.fence(twin);
    const auto half_at = [&](std::int64_t place) {
      return builder.slice(twins[place % planes], place / planes * half, half);
    };
    for (const std::int64_t i : llvm::seq(planes))
      registers.push_back(builder.concatenate({half_at(2 * i), half_at((2 * i) + 1)}, 2 * half));
  }
  const Value all = builder.concatenate(registers, width_of(vector));
  builder.tag("zipped");
  return all;
}

}  // namespace braze::codegen::cpu

#include "codegen/cpu/memory_access.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/Matchers.h>
#include <mlir/IR/TypeUtilities.h>

#include <bit>
#include <numeric>

#include "codegen/cpu/assemble.h"
#include "codegen/cpu/byte_table.h"
#include "codegen/cpu/near_gather.h"
#include "codegen/cpu/runs.h"
#include "codegen/cpu/transpose.h"
#include "codegen/cpu/widening_load.h"
#include "ir/index/polynomial.h"

namespace braze::codegen::cpu {
namespace {

using mlir::Value;
namespace arith = mlir::arith;
namespace LLVM = mlir::LLVM;

/// A streamed store must be aligned. LLVM cuts a wider one down to this, which is slower.
constexpr std::int64_t allocator_alignment = 16;

/// Stands in a pattern for a stride that is a formula.
constexpr std::int64_t nominal_plane = std::int64_t{1} << 40;
/// Lanes whose stride is more than this many planes get no pattern.
constexpr std::int64_t most_planes_in_a_step = 64;

std::int64_t round_up_to_power(std::int64_t n) { return std::bit_ceil<std::uint64_t>(n); }
std::int64_t round_down_to_power(std::int64_t n) { return std::bit_floor<std::uint64_t>(n); }

/// One load or store of a stage, at one place in its loops.
class Access {
 public:
  Access(VectorBuilder& builder, const Iteration& iteration, const Memory& memory,
         const ir::IndexExpr& offset)
      : builder_(builder),
        iteration_(iteration),
        memory_(memory),
        element_(memory.element.isInteger(1) ? builder.getI8Type() : memory.element),
        bytes_(element_.getIntOrFloatBitWidth() / 8),
        register_lanes_(builder.target().register_bytes / bytes_),
        shuffled_lanes_(shuffled_lanes(builder.target(), bytes_)),
        width_(iteration.width()),
        offset_(iteration.in_lanes(offset)) {
    if (!is_vector(memory.address)) pattern_ = iteration.pattern(offset_);
    if (!pattern_ && !is_vector(memory.address)) find_planes();
    if (!pattern_) return;
    // The start of the row is then computed once, before its loop.
    const ir::IndexExpr steps = iteration.counted_part(pattern_->base);
    base_ = advance(advance(memory.address, iteration.emit(builder, pattern_->base - steps)),
                    iteration.emit(builder, steps));
  }

  mlir::Type element() const { return element_; }

  /// Prefetches as far ahead as the memory asks for.
  void prefetch_ahead(bool writes) {
    if (!memory_.later_row.is(0)) return prefetch(Use::soon, memory_.later_row);
    if (!memory_.next_tile.is(0)) prefetch(Use::later, memory_.next_tile);
    if (writes && memory_.write_ahead != 0) prefetch(Use::writing, memory_.write_ahead);
  }

  /// `condition` is null or a vector.
  Value load(Value condition) {
    if (pattern_ && !condition) {
      const Offsets& offsets = pattern_->offsets;
      if (llvm::all_equal(offsets)) return load_run(element_, offsets.front());
      if (!iteration_.run_time_mask() || !is_contiguous(offsets)) {
        if (const Value narrow = load_widened()) return narrow;
        if (const Value block = load_columns()) return block;
        if (const Value columns = load_from_rows()) return columns;
        return is_scattered() ? load_lanes() : load_pattern();
      }
    }
    if (width_ == 1) return LLVM::LoadOp::create(builder_, element_, lane_addresses(), bytes_);

    const mlir::VectorType type = vector_of(width_);
    if (pattern_ && is_contiguous(pattern_->offsets)) {
      return load_masked(type, pattern_->offsets.front(),
                         builder_.both(condition, iteration_.mask(builder_)));
    }
    if (!condition && !pattern_) {
      if (const Value shuffled = load_by_index()) return shuffled;
    }
    return gather(condition);
  }

  void store(Value condition, Value value) {
    if (width_ == 1) {
      LLVM::StoreOp::create(builder_, value, lane_addresses(), bytes_);
      return;
    }
    value = builder_.spread(value, width_);
    if (pattern_ && !condition && !iteration_.run_time_mask()) {
      store_pattern(value);
      return;
    }
    Value mask = builder_.both(condition, iteration_.mask(builder_));
    if (!mask) mask = builder_.first_lanes(width_, width_);
    if (pattern_ && is_contiguous(pattern_->offsets)) {
      LLVM::MaskedStoreOp::create(builder_, value, for_masking(pattern_->offsets.front()), mask,
                                  bytes_);
      builder_.tag("masked");
    } else {
      LLVM::masked_scatter::create(builder_, value, lane_addresses(), mask, bytes_);
      builder_.tag("scatter");
    }
  }

  /// Prefetches the elements that lie `distance` after those of the access.
  void prefetch(Use use, const ir::Size& distance) {
    if (!pattern_ || width_ == 1) return;
    if (use == Use::later ? !is_contiguous(pattern_->offsets) : is_scattered()) return;
    for (const std::int64_t offset : cover(pattern_->offsets, cache_line_bytes / bytes_))
      builder_.prefetch(advance(at(offset), builder_.size(distance)), use);
  }

 private:
  mlir::VectorType vector_of(std::int64_t lanes) const {
    return mlir::VectorType::get(lanes, element_);
  }

  Value advance(Value address, Value offset) {
    if (mlir::matchPattern(offset, mlir::m_Zero()) && !is_vector(offset)) return address;
    mlir::Type type = address.getType();
    if (is_vector(offset) && !is_vector(address)) type = mlir::VectorType::get(width_, type);
    return LLVM::GEPOp::create(builder_, type, element_, address, offset);
  }

  /// Finds a pattern where the lanes lie in planes, or columns, that are a formula apart. In the
  /// pattern that is `nominal_plane`, which is too far for any run to join two of them.
  void find_planes() {
    ir::IndexExpr nominal = offset_;
    for (const auto& [atom, coefficient] : offset_.terms()) {
      if (coefficient.is_constant() || !iteration_.is_lane_constant(atom)) continue;
      if (plane_.is(0)) plane_ = coefficient;
      const auto planes = ir::exact_quotient(coefficient, plane_).value_or(plane_).as_constant();
      if (!planes || std::abs(*planes) > most_planes_in_a_step) return;
      nominal = nominal + (atom * (ir::Size(*planes * nominal_plane) - coefficient));
    }
    std::optional<LanePattern> pattern = iteration_.pattern(nominal);
    if (!pattern) return;
    std::int64_t reach = 0;
    for (const std::int64_t offset : pattern->offsets)
      reach = std::max(reach, std::abs(offset - (plane_of(offset) * nominal_plane)));
    // A load may run on into the gap between two planes, which must then have room for it.
    if (reach < nominal_plane / 4 && assume_at_most((2 * reach) + register_lanes_, plane_))
      pattern_ = std::move(pattern);
  }

  static std::int64_t plane_of(std::int64_t offset) {
    return llvm::divideFloorSigned(offset + (nominal_plane / 2), nominal_plane);
  }

  Value at(std::int64_t offset) {
    if (const std::int64_t plane = plane_.is(0) ? 0 : plane_of(offset); plane != 0) {
      const Value start =
          arith::MulIOp::create(builder_, builder_.size(plane_), builder_.integer(plane));
      return advance(advance(base_, start), builder_.integer(offset - (plane * nominal_plane)));
    }
    return offset == 0 ? base_ : advance(base_, builder_.integer(offset));
  }

  /// The address of a masked access, which may first have to prefetch for those after it.
  Value for_masking(std::int64_t offset) {
    if (memory_.masked_ahead != 0 && memory_.next_tile.is(0) && memory_.later_row.is(0))
      builder_.prefetch(advance(at(offset), builder_.integer(memory_.masked_ahead)), Use::soon);
    return at(offset);
  }

  /// The uniform terms stay out of the vector, which then often fits 32-bit lanes.
  Value lane_addresses() {
    if (pattern_ && width_ == 1) return at(pattern_->offsets.front());
    const ir::IndexExpr uniform = iteration_.uniform_part(offset_);
    const Value base = advance(memory_.address, iteration_.emit(builder_, uniform));
    return advance(base, builder_.spread(iteration_.emit(builder_, offset_ - uniform), width_));
  }

  bool is_scattered() const {
    return cpu::is_scattered(builder_.target(), pattern_->offsets, bytes_);
  }

  Value load_run(mlir::Type type, std::int64_t offset) {
    return LLVM::LoadOp::create(builder_, type, at(offset), bytes_);
  }

  Value load_masked(mlir::VectorType type, std::int64_t offset, Value mask) {
    const Value address = for_masking(offset);
    const Value value =
        LLVM::MaskedLoadOp::create(builder_, type, address, mask, builder_.zero(type), bytes_);
    builder_.tag("masked");
    return value;
  }

  Value gather(Value condition) {
    // Inactive lanes repeat a real position, so they need no mask.
    const mlir::VectorType type = vector_of(width_);
    const Value addresses = lane_addresses();
    const Value mask = condition ? builder_.both(condition, iteration_.mask(builder_))
                                 : builder_.first_lanes(width_, width_);
    const Value value =
        LLVM::masked_gather::create(builder_, type, addresses, mask, builder_.zero(type), bytes_);
    builder_.tag("gather");
    return value;
  }

  /// Null unless the lanes differ only by planes and by an index that is data, and shuffles can
  /// follow that.
  Value load_by_index() {
    if (bytes_ > 4 || is_vector(memory_.address)) return {};
    const ir::IndexExpr varying = offset_ - iteration_.uniform_part(offset_);
    const auto terms = llvm::filter_to_vector(
        varying.terms(), [&](const auto& term) { return !iteration_.is_lane_constant(term.atom); });
    if (terms.size() != 1 || terms[0].atom.kind() != ir::IndexExpr::Kind::variable) return {};
    const ir::IndexExpr data = terms[0].atom * terms[0].coefficient;
    const ir::Interval range = iteration_.domain().range(data);
    const auto planes = iteration_.pattern(offset_ - data);
    if (!planes || !range.lo.is(0)) return {};
    const Value offsets = iteration_.emit(builder_, data);
    if (!is_vector(offsets)) return {};

    const Value row = advance(memory_.address, iteration_.emit(builder_, planes->base));
    const auto load_from = [&](std::int64_t count, std::int64_t lane, Value offset) -> Value {
      const Value plane = advance(
          row, builder_.integer(planes->offsets[std::min(lane, std::ssize(planes->offsets) - 1)]));
      return LLVM::LoadOp::create(builder_, vector_of(count), advance(plane, offset), bytes_);
    };
    if (bytes_ == 1 && terms[0].coefficient.is(1) && llvm::all_equal(planes->offsets) &&
        fits_registers(builder_.target(), range.size())) {
      return look_up_bytes(builder_, offsets, range.size().fixed(), [&](std::int64_t offset) {
        return load_from(unpack_bytes, 0, builder_.integer(offset));
      });
    }

    const auto stays_in_a_plane = [&](const Window& window) {
      return llvm::all_of(llvm::enumerate(planes->offsets), [&](const auto& lane) {
        return lane.value() == planes->offsets[lane.index() - (lane.index() % window.lanes)];
      });
    };
    if (!mlir::getElementTypeOrSelf(offsets).isInteger(32)) return {};
    if (const auto whole = window_for_row(builder_.target(), range.size(), width_);
        whole && stays_in_a_plane(*whole)) {
      const Value picked =
          gather_from_row(builder_, *whole, offsets, range.size().fixed(), load_from);
      builder_.tag("row_gather");
      return picked;
    }
    const auto window =
        window_for(builder_.target(), offsets, range.size().estimate() / iteration_.loop_length());
    if (!window || iteration_.active() < width_ || !stays_in_a_plane(*window) ||
        !assume_at_most(window->lanes * window->registers, range.size()))
      return {};
    return gather_near(builder_, *window, offsets, range.size(), load_from,
                       [&] { return gather(nullptr); });
  }

  /// Loads each lane of the pattern by itself. LLVM's gather would first make a vector of
  /// addresses.
  Value load_lanes() {
    Values elements = llvm::map_to_vector<2>(
        pattern_->offsets, [&](std::int64_t offset) { return load_run(element_, offset); });
    elements.resize(width_, elements.back());
    const Value vector =
        mlir::vector::FromElementsOp::create(builder_, vector_of(width_), elements);
    builder_.tag("gather");
    return vector;
  }

  /// Null unless the lanes are a transposed block.
  Value load_columns() {
    const Offsets& offsets = pattern_->offsets;
    const std::optional<TransposedBlock> block = transposed_block(offsets, bytes_);
    if (!block) return {};
    const auto [rows, columns, pixel] = *block;
    // Columns too short for a load of their own may lie end to end, and are then short rows.
    if (rows * pixel * bytes_ < unpack_bytes) {
      if (const Value shared = load_from_rows()) return shared;
    }
    if (!memory_.padded) prefetch_columns(*block);
    const mlir::Type whole = pixel == 1 ? element_ : builder_.getIntegerType(8 * bytes_ * pixel);
    const Value pixels =
        load_transposed(builder_, rows, columns, register_lanes_ / pixel, [&](std::int64_t column) {
          return load_run(mlir::VectorType::get(rows, whole), offsets[column * pixel]);
        });
    return builder_.createOrFold<mlir::vector::BitCastOp>(vector_of(width_), pixels);
  }

  /// The hardware follows no more than a few of the columns, and not from page to page. Several
  /// strips read each line of them, and so each prefetches the next line of only a share.
  void prefetch_columns(const TransposedBlock& block) {
    constexpr std::int64_t far_bytes = 1024;
    const auto offset_of = [&](std::int64_t column) {
      return pattern_->offsets[column * block.pixel];
    };
    const std::int64_t step = offset_of(1) - offset_of(0);
    if (std::abs(step) * bytes_ < far_bytes) return;
    const std::int64_t strip_bytes = block.rows * block.pixel * bytes_;
    const bool is_even = llvm::all_of(llvm::seq(block.columns), [&](std::int64_t column) {
      return offset_of(column) == offset_of(0) + (column * step);
    });
    const std::int64_t shares =
        is_even ? std::min(cache_line_bytes / strip_bytes, block.columns) : 1;
    const std::int64_t each = block.columns / shares;
    const Value strip = arith::DivUIOp::create(
        builder_, LLVM::PtrToIntOp::create(builder_, builder_.getI64Type(), base_),
        builder_.integer(strip_bytes));
    const Value share = arith::AndIOp::create(builder_, strip, builder_.integer(shares - 1));
    const Value skipped = arith::MulIOp::create(
        builder_, share,
        builder_.size(plane_.is(0) ? each * step : (plane_ * plane_of(each * step))));
    for (const std::int64_t column : llvm::seq(each)) {
      builder_.prefetch(advance(at(offset_of(column) + (cache_line_bytes / bytes_)), skipped),
                        Use::soon);
    }
  }

  /// Null unless the elements are about to be widened, and a shuffle can do that too.
  Value load_widened() {
    if (!memory_.widened || std::ssize(pattern_->offsets) != width_ ||
        is_contiguous(pattern_->offsets))
      return {};
    const auto [first, last] = readable_span();
    const auto block = mlir::VectorType::get(unpack_bytes, builder_.getI8Type());
    const Value narrow =
        load_for_widening(builder_, memory_.widened, pattern_->offsets, first, last,
                          [&](std::int64_t offset) { return load_run(block, offset); });
    if (narrow) builder_.tag("widened");
    return narrow;
  }

  /// Each register of the result is put together by itself.
  Value load_pattern() {
    const llvm::ArrayRef<std::int64_t> offsets = pattern_->offsets;
    if (is_contiguous(offsets) && std::ssize(offsets) == width_)
      return load_run(vector_of(width_), offsets.front());
    const auto [start, last] = readable_span();
    const std::int64_t lanes = std::min(width_, shuffled_lanes_);
    // Planes that read the same elements must get one value, so that LLVM shares their work.
    for (std::int64_t plane = 4; plane < std::min(lanes, std::ssize(offsets)); plane *= 2) {
      if (offsets.drop_front(plane) != offsets.drop_back(plane)) continue;
      const Value part = load_part(offsets.take_front(plane), plane, start, last);
      return builder_.concatenate(Values(llvm::divideCeilSigned(width_, plane), part), width_);
    }
    llvm::SmallVector<Value> parts;
    for (std::int64_t first = 0; first < std::ssize(offsets); first += lanes)
      parts.push_back(load_part(offsets.drop_front(first).take_front(lanes), lanes, start, last));
    return builder_.concatenate(parts, width_);
  }

  /// The first and the last offset that may be read: all between the pattern's elements and, if
  /// those are a column of short rows, the rest of those rows.
  std::pair<std::int64_t, std::int64_t> readable_span() const {
    const auto [lowest, highest] = std::ranges::minmax(pattern_->offsets);
    std::int64_t row = 0;
    for (const std::int64_t offset : pattern_->offsets) row = std::gcd(row, offset - lowest);
    if (row == 0 || row >= shuffled_lanes_ || !is_made_of_rows(row)) return {lowest, highest};
    const std::int64_t start = llvm::divideFloorSigned(lowest, row) * row;
    return {start, start + (highest - lowest) + row - 1};
  }

  /// Whether the memory is whole rows of `length`, and the pattern counts from the start of one.
  bool is_made_of_rows(std::int64_t length) const {
    return plane_.is(0) && always_divides(length, memory_.dense_elements) &&
           ir::is_multiple(pattern_->base, length);
  }

  /// AVX2 shuffles quickly only within each half of a register. So where the lanes repeat a few
  /// neighbours, both halves load those. Null for any other part of the pattern.
  Value load_repeated(llvm::ArrayRef<std::int64_t> offsets, std::int64_t lanes, std::int64_t first,
                      std::int64_t last) {
    const std::int64_t half = lanes / 2;
    const auto [lowest, highest] = std::ranges::minmax(offsets);
    const std::int64_t start = memory_.padded ? lowest : std::min(lowest, last + 1 - half);
    if (lanes != register_lanes_ || half * bytes_ != unpack_bytes || std::ssize(offsets) < lanes ||
        highest - lowest >= half || start < first)
      return {};
    const Value run = load_run(vector_of(half), start);
    const Value twice = builder_.fence(builder_.concatenate({run, run}, lanes));
    Offsets pick;
    for (const auto [lane, offset] : llvm::enumerate(offsets))
      pick.push_back(offset - start + (std::cmp_less(lane, half) ? 0 : half));
    const Value part = builder_.shuffle(twice, twice, pick);
    builder_.tag("shuffle");
    return part;
  }

  /// Loads one register of the pattern. Any memory from offset `first` to `last` may be read.
  Value load_part(llvm::ArrayRef<std::int64_t> offsets, std::int64_t lanes, std::int64_t first,
                  std::int64_t last) {
    const auto [lowest, highest] = std::ranges::minmax(offsets);
    if (lowest == highest && lanes > 1) return builder_.spread(load_run(element_, lowest), lanes);
    if (const Value part = load_repeated(offsets, lanes, first, last)) return part;
    std::int64_t size = std::min(shuffled_lanes_, round_up_to_power(highest - lowest + 1));
    const bool can_overhang = memory_.padded || builder_.target().masks_are_free(bytes_);
    size = std::max<std::int64_t>(size, can_overhang ? lanes : 2);
    if (!can_overhang) size = std::min(size, round_down_to_power(last - first + 1));

    Offsets starts = cover(offsets, size);
    llvm::SmallVector<Value> runs;
    for (std::int64_t& start : starts) {
      const std::int64_t available = last - start + 1;
      if (available >= size || (memory_.padded && !element_.isFloat())) {
        runs.push_back(load_run(vector_of(size), start));
      } else if (memory_.padded) {
        // Stale bytes often read as subnormal numbers, which make arithmetic tens of times slower.
        runs.push_back(builder_.select(builder_.first_lanes(available, size),
                                       load_run(vector_of(size), start),
                                       builder_.zero(vector_of(size))));
      } else if (can_overhang) {
        runs.push_back(load_masked(vector_of(size), start, builder_.first_lanes(available, size)));
      } else {
        start -= size - available;
        runs.push_back(load_run(vector_of(size), start));
      }
    }
    const Value part = assemble(builder_, runs, starts, offsets, lanes);
    if (part != runs.front()) builder_.tag("shuffle");
    return part;
  }

  /// Loads whole rows, so that all their columns share the loads. Null unless each register takes
  /// columns of short rows, and the memory is made of such rows.
  Value load_from_rows(std::int64_t lanes) {
    const llvm::ArrayRef<std::int64_t> offsets = pattern_->offsets;
    if (std::ssize(offsets) % lanes != 0) return {};
    llvm::SmallVector<ShortRows, 4> all;
    for (std::int64_t first = 0; first < std::ssize(offsets); first += lanes) {
      const std::optional<ShortRows> rows = short_rows(offsets.slice(first, lanes));
      if (!rows || !is_made_of_rows(rows->length)) return {};
      all.push_back(*rows);
    }
    const auto parts = llvm::map_to_vector(all, [&](const ShortRows& rows) {
      return deinterleave(builder_, rows, bytes_, [&](std::int64_t offset, std::int64_t size) {
        return load_run(vector_of(size), offset);
      });
    });
    const Value columns = builder_.concatenate(parts, width_);
    builder_.tag("deinterleaved");
    return columns;
  }

  /// The same with a whole register, if two halves of one can be shuffled at once, or with less.
  Value load_from_rows() {
    const std::int64_t lanes = std::min(width_, shuffled_lanes_);
    if (lanes * bytes_ == unpack_bytes && lanes < register_lanes_) {
      if (const Value whole = load_from_rows(2 * lanes)) return whole;
    }
    return load_from_rows(lanes);
  }

  void store_pattern(Value value) {
    LaneList lanes = by_address(pattern_->offsets);
    if (const Offsets order(llvm::make_second_range(lanes));
        zipped_registers(builder_.target(), order, bytes_) > 0) {
      value = zip_lanes(builder_, value, order, bytes_);
      for (auto [place, lane] : llvm::enumerate(lanes))
        lane.second = static_cast<std::int64_t>(place);
    }
    llvm::SmallVector<llvm::ArrayRef<Lane>> runs;
    bool streams = memory_.streamed;
    const bool masks = builder_.target().masks_are_free(bytes_) && !is_scattered();
    for (llvm::ArrayRef rest(lanes); !rest.empty(); rest = rest.drop_front(runs.back().size())) {
      const auto run = runs.emplace_back(first_run(rest, register_lanes_, masks));
      streams &= std::has_single_bit(run.size()) &&
                 run.back().first - run.front().first + 1 == std::ssize(run) &&
                 std::ssize(run) * bytes_ >= cache_line_bytes &&
                 (run.front().first - lanes.front().first) * bytes_ % cache_line_bytes == 0;
    }
    const auto store_all = [&](std::int64_t streamed_alignment) {
      // A line that is fetched cannot be streamed.
      if (memory_.streamed && streamed_alignment == 0) prefetch_ahead(/*writes=*/true);
      for (const auto run : runs) store_run(value, run, streamed_alignment);
      return Values();
    };
    if (!streams) {
      store_all(0);
      return;
    }
    const auto stream_if_aligned = [&](std::int64_t alignment,
                                       llvm::function_ref<Values()> otherwise) {
      return builder_.branch_with(
          is_aligned(at(lanes.front().first), alignment), [&] { return store_all(alignment); },
          otherwise);
    };
    const auto store_plainly = [&] { return store_all(0); };
    if (memory_.streams_only_lines) {
      stream_if_aligned(cache_line_bytes, store_plainly);
    } else {
      stream_if_aligned(builder_.target().register_bytes,
                        [&] { return stream_if_aligned(allocator_alignment, store_plainly); });
    }
    builder_.tag("streamed");
  }

  Value is_aligned(Value address, std::int64_t alignment) {
    const Value number = LLVM::PtrToIntOp::create(builder_, builder_.getI64Type(), address);
    const Value low = arith::AndIOp::create(builder_, number, builder_.integer(alignment - 1));
    return arith::CmpIOp::create(builder_, arith::CmpIPredicate::eq, low, builder_.integer(0));
  }

  /// Streams the run, unless `streamed_alignment` is 0.
  void store_run(Value value, llvm::ArrayRef<Lane> run, std::int64_t streamed_alignment) {
    const std::int64_t start = run.front().first;
    const std::int64_t size = round_up_to_power(run.back().first - start + 1);
    Offsets pick(size, -1);
    Offsets mask(size, 0);
    for (const auto& [offset, lane] : run) {
      pick[offset - start] = lane;
      mask[offset - start] = 1;
    }
    const Value data = size == 1
                           ? Value(mlir::vector::ExtractOp::create(builder_, value, pick.front()))
                           : builder_.shuffle(value, value, pick);
    if (size == std::ssize(run)) {
      // LLVM would store the registers of a wider vector in any order. If their addresses descend,
      // a copy from memory takes a third longer on a Zen 5.
      const std::int64_t lanes = std::min(size, register_lanes_);
      for (std::int64_t lane = 0; lane < size; lane += lanes) {
        LLVM::StoreOp::create(builder_, lanes == size ? data : builder_.slice(data, lane, lanes),
                              at(start + lane), std::max(streamed_alignment, bytes_))
            .setNontemporal(streamed_alignment > 0);
      }
    } else {
      const Value address = for_masking(start);
      LLVM::MaskedStoreOp::create(builder_, data, address, builder_.integers(mask, 1), bytes_);
      builder_.tag("masked");
    }
  }

  VectorBuilder& builder_;
  const Iteration& iteration_;
  const Memory& memory_;
  mlir::Type element_;
  std::int64_t bytes_;
  std::int64_t register_lanes_;
  std::int64_t shuffled_lanes_;
  std::int64_t width_;
  ir::IndexExpr offset_;
  std::optional<LanePattern> pattern_;
  /// The distance between planes of the pattern, if it is a formula.
  ir::Size plane_;
  /// The address that the pattern's offsets count from.
  Value base_;
};

}  // namespace

Value emit_load(VectorBuilder& builder, const Iteration& iteration, const Memory& memory,
                const ir::IndexExpr& offset, Value condition) {
  if (const std::optional<Bend> bend = iteration.agreed_bend(offset)) {
    const auto load_at = [&](const ir::IndexExpr& place, const ir::IndexExpr& fact) {
      Iteration inside = iteration;
      inside.assume(fact);
      return builder.spread(emit_load(builder, inside, memory, place, condition), inside.width());
    };
    const Value is_inside = iteration.emit_condition(builder, bend->margin);
    if (!is_inside) return load_at(bend->inside, bend->margin);
    return builder.branch(
        is_inside, [&] { return load_at(bend->inside, bend->margin); },
        [&] { return load_at(bend->outside, -bend->margin - 1); });
  }
  Access access(builder, iteration, memory, offset);
  access.prefetch_ahead(/*writes=*/false);
  Value value;
  if (!condition || is_vector(condition)) {
    value = access.load(condition);
  } else {
    value = builder.branch(
        condition, [&] { return builder.spread(access.load(nullptr), iteration.width()); },
        [&] { return builder.spread(builder.zero(access.element()), iteration.width()); });
  }
  if (!memory.element.isInteger(1)) return value;
  return arith::CmpIOp::create(builder, arith::CmpIPredicate::ne, value,
                               builder.zero(value.getType()));
}

void emit_prefetch(VectorBuilder& builder, const Iteration& iteration, const Memory& memory,
                   const ir::IndexExpr& offset) {
  Access(builder, iteration, memory, offset).prefetch(Use::later, 0);
}

void emit_store(VectorBuilder& builder, const Iteration& iteration, const Memory& memory,
                const ir::IndexExpr& offset, Value condition, Value value, Value fresh) {
  if (condition && mlir::matchPattern(condition, mlir::m_Zero())) return;
  Access access(builder, iteration, memory, offset);
  if (!memory.streamed) access.prefetch_ahead(/*writes=*/true);
  if (memory.element.isInteger(1)) {
    value = builder.select(value, builder.integer(1, 8), builder.integer(0, 8));
  }
  if (fresh && condition) {
    condition = builder.both(condition, fresh);
  } else if (fresh) {
    value = builder.select(fresh, value, access.load(nullptr));
  }
  if (!condition || is_vector(condition)) {
    access.store(condition, value);
    return;
  }
  builder.when(condition, [&] { access.store(nullptr, value); });
}

}  // namespace braze::codegen::cpu

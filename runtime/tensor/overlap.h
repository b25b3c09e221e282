// Whether views share memory, element by element, so that interleaved ones do not.
#pragma once

#include <braze/view.h>

namespace braze::runtime {

/// The question is NP-complete. The search gives up after about a step for each element, which
/// takes strides that no slicing and permuting of one buffer can produce.
enum class Overlap : std::uint8_t { no, yes, unknown };

/// Whether some byte belongs to an element of each. Neither is ragged. Allocates nothing.
Overlap overlap(const View& a, const View& b);

/// Whether two coordinates have one offset.
Overlap self_overlap(const Layout& layout);

}  // namespace braze::runtime

#pragma once

#include "tests/property/builder.h"

namespace braze::test {

/// Runs `recipe` at several sizes, in a random order, through one function. Each result must be
/// right, and have the bits of a graph that was compiled for that size alone. `trial` is the recipe
/// as it stands, and `fused` its run.
void attempt_at_other_sizes(const Recipe& recipe, Trial& trial, const Trial::Run& fused,
                            Device device, const Listener& listener);

/// Runs `recipe` with declared dynamic axes, as it stands and then at one other size. Each result
/// must be right.
void attempt_with_symbols(const Recipe& recipe, Trial& trial, Device device,
                          const Listener& listener);

}  // namespace braze::test

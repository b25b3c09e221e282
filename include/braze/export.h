#pragma once

/// Marks what the shared library exports.
#define BRAZE_API __attribute__((visibility("default")))

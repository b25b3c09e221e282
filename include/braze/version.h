#pragma once

#include <braze/export.h>

#include <string_view>

namespace braze {

/// Of the library that is loaded, as "1.2.3".
BRAZE_API std::string_view version();

}  // namespace braze

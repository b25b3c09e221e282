#pragma once

#include <braze/export.h>

#include <stdexcept>

namespace braze {

/// Everything that braze throws, apart from `std::bad_alloc`.
class BRAZE_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The caller's mistake: a bad shape, type, option or file. The call has changed nothing.
class BRAZE_API UsageError : public Error {
 public:
  using Error::Error;
};

/// A valid call that failed as it ran: an index out of range, or a file that cannot be written.
class BRAZE_API RuntimeError : public Error {
 public:
  using Error::Error;
};

/// A bug in braze.
class BRAZE_API InternalError : public Error {
 public:
  using Error::Error;
};

}  // namespace braze

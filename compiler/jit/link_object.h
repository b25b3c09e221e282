#pragma once

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Error.h>

#include <memory>

#include "runtime/standalone/kernel_call.h"

namespace braze::compiler {

/// Links a kernel's object file into the process. The code is freed with the last copy of the
/// pointer. It may refer to no symbol outside itself. Debuggers and profilers call it `name`.
llvm::Expected<std::shared_ptr<const runtime::KernelEntry>> link_object(llvm::StringRef object,
                                                                        llvm::StringRef entry,
                                                                        llvm::StringRef name);

}  // namespace braze::compiler

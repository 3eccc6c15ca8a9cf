// Ownership of what LLVM's C interface hands out.
#pragma once

#include <llvm-c/Core.h>
#include <llvm-c/Error.h>

#include <memory>
#include <string>
#include <type_traits>

#include "ir/diagnostic.h"

namespace weft::codegen {

template <auto dispose>
struct Disposer {
  void operator()(auto* object) const { dispose(object); }
};

template <typename Reference, auto dispose>
using Owned = std::unique_ptr<std::remove_pointer_t<Reference>, Disposer<dispose>>;

/// Copies and frees a string that LLVM allocated, which may be null.
inline std::string take_message(char* message) {
  const Owned<char*, LLVMDisposeMessage> owned(message);
  return message != nullptr ? message : "";
}

inline void throw_if_failed(LLVMErrorRef error) {
  if (error != nullptr) {
    const Owned<char*, LLVMDisposeErrorMessage> message(LLVMGetErrorMessage(error));
    ir::internal_error(std::string("LLVM failed: ") + message.get());
  }
}

}  // namespace weft::codegen

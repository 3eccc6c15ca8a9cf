// Loads and stores, each by the cheapest instructions that touch only the elements it names.
#pragma once

#include "codegen/llvm/builder.h"

namespace weft::codegen {

/// The elements that a Load or a Store names. Lane `i` is `start[i * stride]` or
/// `start[indices[i]]`, whichever is given; a scalar has neither.
struct Access {
  ir::Type type;
  AliasTag tag = nullptr;
  Value start = nullptr;
  Value stride = nullptr;
  Value indices = nullptr;
  Value mask = nullptr;  // Null for all lanes.
};

/// Masked lanes give 0.
Value emit_load(Builder& builder, const Access& access);

/// Lanes that meet are written in order.
void emit_store(Builder& builder, const Access& access, Value value);

/// Bypasses the caches if the address turns out to be aligned.
void emit_streaming_store(Builder& builder, const Access& access, Value value);

/// Makes this thread's streaming stores visible before whatever it writes next.
void emit_streaming_fence(Builder& builder);

void emit_prefetch(Builder& builder, Value address);

}  // namespace weft::codegen

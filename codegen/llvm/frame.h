// The memory that one function or worker owns, and its single way out, which frees that memory.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "codegen/llvm/builder.h"
#include "codegen/llvm/scopes.h"
#include "ir/symbol.h"

namespace weft::codegen {

class Frame {
 public:
  explicit Frame(Builder& builder);

  /// A buffer that lasts to the end of the present block, or until another `replaces` it. If there
  /// is no memory for it, the function returns WEFT_OUT_OF_MEMORY.
  Binding allocate(const ir::Symbol& buffer, const std::vector<Value>& extents,
                   const ir::Symbol& replaces);

  /// Runs `emit`, and releases what it allocated. Scratch memory is kept if `will_repeat`.
  void block(bool will_repeat, const std::function<void()>& emit);

  /// Leaves the function with `status`, an i32.
  void exit(Value status);
  void exit_unless_zero(Value status);

  /// Emits the way out, up to the return, and gives the status.
  Value finish();

 private:
  /// Scratch memory, which only grows.
  struct Slot {
    Value address;  // A variable; null while the slot is empty.
    Value limit;    // A variable: the least number of bytes that does not fit.
    AliasTag tag;
  };
  struct Live {
    ir::Symbol buffer;
    Value stack_slot = nullptr;
    int64_t stack_bytes = 0;
    std::optional<Slot> scratch;
  };

  std::optional<int64_t> stack_bytes(ir::Type element, const std::vector<Value>& extents);
  Slot free_slot();
  Value reserve(const Slot& slot, Value bytes, const std::string& name);
  void release(const Slot& slot);

  Builder& builder_;
  Value status_;
  Label exit_;
  std::vector<Live> live_;
  std::vector<Slot> slots_;
};

}  // namespace weft::codegen

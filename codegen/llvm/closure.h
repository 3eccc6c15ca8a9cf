// The values that the worker of a parallel loop takes from the function around it.
#pragma once

#include <cstdint>
#include <vector>

#include "codegen/llvm/builder.h"

namespace weft::codegen {

class Closure {
 public:
  /// Gives the worker its own copy of `outer`, read on entry from its first argument.
  Value capture(Builder& worker, Value outer);

  /// Stores all that was captured on the caller's stack, and gives the address.
  Value fill(Builder& caller) const;

 private:
  struct Field {
    Value outer;
    int64_t offset;  // In words of 8 bytes.
  };
  std::vector<Field> fields_;
  int64_t words_ = 0;
};

}  // namespace weft::codegen

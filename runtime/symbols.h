// Where the functions of abi.h and its like are in this process, for the JIT.
#pragma once

#include <span>

namespace weft::runtime {

struct Symbol {
  const char* name;
  void* address;
};

std::span<const Symbol> symbols();

}  // namespace weft::runtime

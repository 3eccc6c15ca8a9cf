// Where the functions of abi.h are in this process, for code that is compiled just in time.
#pragma once

#include <span>

namespace weft::runtime {

struct Symbol {
  const char* name;
  void* address;
};

std::span<const Symbol> symbols();

}  // namespace weft::runtime

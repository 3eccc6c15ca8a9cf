// What the compiler knows about the machine that code is made for.
#pragma once

#include <cstdint>
#include <string>

namespace weft::ir {

struct Target {
  std::string name;  // As given to `--target`.
  std::string triple;
  std::string cpu;
  std::string features;  // In LLVM's spelling, comma-separated.

  int vector_bytes = 16;
  int vector_registers = 16;
  bool has_fma = false;
  int cache_line_bytes = 64;
  int64_t l1_bytes = 32 << 10;
  int64_t l2_bytes = 512 << 10;
  int64_t l3_bytes = 16 << 20;  // Shared by the cores.
  int cores = 8;                // To plan for. Code is right on any number.
};

}  // namespace weft::ir

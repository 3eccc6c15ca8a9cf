// What the simulator and a compiled module share. It is pasted into every module, so it includes
// nothing.
#pragma once

namespace weft::sim {

/// A module as it is stored: this, a shared library, and then the source that it was made from.
struct ImageHeader {
  static constexpr unsigned long long expected_magic = 0x6d69'732d'7466'6577;  // "weft-sim"
  static constexpr unsigned long long current_version = 1;

  unsigned long long magic = expected_magic;
  unsigned long long version = current_version;
  unsigned long long library_bytes = 0;
  unsigned long long source_bytes = 0;
};

/// A device allows each thread this much local memory.
constexpr int max_local_bytes = 512 << 10;

struct Launch;
struct Region;  // An allocation as one parameter sees it, or a part of shared memory.

struct Place {
  Region* region;
  long long offset;  // In bytes. It is aligned as the address would be.
};

struct Dimensions {
  unsigned x, y, z;
};

enum class Operand : unsigned char { F16, BF16, I8, U8 };
enum class Vote : unsigned char { Ballot, Match };

/// What a module leaves to the simulator. A fault unwinds the thread, through the module's frames.
struct Instructions {
  // These two are indexed by the logarithm of the size in bytes.
  const void* (*load[5])(Place from);
  void (*store[5])(Place to, const void* value);
  void* (*update)(Place element, int bytes);  // Gives the address to change atomically.
  Region* (*shared)(Launch*, long long offset, long long count, int element_bytes);

  void (*start_copy)(Place to, Place from, int bytes);
  void (*commit_copies)(Launch*);
  void (*wait_for_copies)(Launch*);

  void (*block_barrier)(Launch*);
  void (*warp_barrier)(Launch*, unsigned mask);
  void (*grid_barrier)(Place state);
  unsigned (*shuffle)(Launch*, unsigned mask, unsigned value, int lane);
  unsigned (*vote)(Launch*, unsigned mask, unsigned value, Vote kind);

  void (*load_matrices)(void* registers, Place row, int count, bool is_transposed);
  void (*mma)(Launch*, void* c, const void* a, const void* b, Operand a_type, Operand b_type);

  float (*widen_half)(unsigned short bits);
  unsigned short (*narrow)(float value, Operand type);
  void (*fail)(Launch*, const char* cause);
};

/// The module's one variable, which describes the thread that is running.
struct Registers {
  Dimensions thread, block, block_size, grid_size;
  int line;  // In the source.
  Launch* launch;
  Instructions instructions;
};

struct Parameter {
  int bytes;  // Of a scalar, or of a pointer's element.
  bool is_pointer;
  bool is_writable;
};

struct Argument {
  Place pointer;
  const void* scalar;
};

struct Entry {
  const char* name;  // Null in the entry after the last.
  const Parameter* parameters;
  int parameter_count;
  void (*run)(const Argument* arguments);
};

/// A module exports this as `weft_sim_exports`.
struct Exports {
  Registers* registers;
  const Entry* entries;
};

}  // namespace weft::sim

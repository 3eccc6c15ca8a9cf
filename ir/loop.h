// The loop IR: statements over flat buffers, with explicit vectors. A name is visible from its
// declaration to the end of the enclosing block. No symbol is declared twice.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/expr.h"
#include "ir/program.h"

namespace weft::ir {

struct Stmt;
using Block = std::vector<Stmt>;

/// An immutable variable, read as a Var. A value of type Handle makes `name` a buffer, whose
/// elements have the symbol's type; a Var of type Handle over a buffer's symbol is its address.
struct Let {
  Symbol name;
  Expr value;
};

/// A mutable variable, read as a Read.
struct Declare {
  Symbol name;
  Expr initial;
};

struct Assign {
  Symbol name;
  Expr value;
};

/// What may be done with the lanes of a vector access that its mask leaves out.
enum class SpareLanes : uint8_t {
  None,     // They may not exist.
  Private,  // They exist and no other thread uses them, so a store may blend.
  Unused,   // They exist, and those past a loop's bounds hold nothing of value.
};

/// Where a GPU keeps a buffer.
enum class MemoryKind : uint8_t {
  Automatic,
  Global,
  Shared,
  Registers,  // Asked for; each thread must read only what it wrote.
  PerThread,  // Each thread has a copy of its own, wherever it is declared.
};

/// A buffer with the product of `extents` elements, none of them negative, and no initial value.
/// One that is small and of constant size lives on the stack. Any other is scratch memory that
/// its thread keeps from one iteration to the next. Failure to get it fails the kernel.
struct Allocate {
  Symbol buffer;
  std::vector<Expr> extents;
  SpareLanes spare_lanes = SpareLanes::None;

  // For a GPU.
  MemoryKind memory = MemoryKind::Automatic;
  bool is_double_buffered = false;  // A hint: fill it one iteration of the enclosing loop ahead.
  Location location;                // To blame if it cannot be kept there.
};

/// `buffer[index] = value`, or `buffer[index] = combine(buffer[index], value)`. The lanes of a
/// vector index that meet take effect in order. By code generation, only scalars still combine.
struct Store {
  Symbol buffer;
  Expr index;
  Expr value;
  Expr mask;                  // May be empty.
  std::optional<Op> combine;  // Add, Mul, Min, Max, BitAnd or BitOr.
  bool atomic = false;
  bool streaming = false;  // A hint that the value will not be read soon: bypass the caches.

  // For a GPU.
  bool is_async = false;  // It need not take effect before the next wait for copies.
  Symbol owner;           // Stores with one owner leave each element to one thread, or agree on it.
};

/// A hint; the index may be out of range.
struct Prefetch {
  Symbol buffer;
  Expr index;
};

/// Vectorized and Unrolled loops are gone by code generation.
enum class LoopKind : uint8_t { Serial, Parallel, Vectorized, Unrolled };

/// Which of a GPU's workers share a Parallel loop.
enum class GpuUnit : uint8_t {
  None,
  Blocks,
  Threads,
  Lanes,     // Of a warp, or of an aligned part of one.
  Fragment,  // The lanes of a warp, as they hold a tensor core's operand.
};

/// A thread runs iteration `thread / stride` of a loop that is spread within a block, modulo the
/// loop's limit if it `wraps`. Threads that differ in no such loop around them run in step.
struct GpuAxis {
  GpuUnit unit = GpuUnit::None;
  int stride = 1;
  bool wraps = false;

  bool is_within_block() const { return unit > GpuUnit::Blocks; }
  bool operator==(const GpuAxis&) const = default;
};

/// How a loop goes through the entries of several sparse operands.
enum class MergeMethod : uint8_t {
  Automatic,
  Fingers,  // Step through them side by side.
  Gallop,   // Leap ahead in those that lag.
  Lookup,   // Walk as few as will do, and look up the rest.
};

/// Runs `index` over [begin, end), whose bounds are evaluated once. The body of a Parallel loop
/// neither assigns nor reads a mutable variable declared outside it.
struct For {
  Symbol index;
  Expr begin;
  Expr end;
  LoopKind kind = LoopKind::Serial;
  Block body;
  int64_t limit = 0;  // Vectorized, Unrolled or within a block: 0 <= begin and end <= limit.
  Expr work;          // Parallel: an F32 estimate of the loop's nanoseconds; empty for "many".

  // Parallel, with one iteration: threads stay together for the parallel loops inside it.
  bool keeps_team = false;
  GpuAxis gpu;

  // Requests for sparse iteration, which are gone once that is lowered.
  MergeMethod merge = MergeMethod::Automatic;
  int64_t lookahead = 0;            // The distance of the prefetches that follow this loop.
  int64_t entries = 0;              // Take this many at once, one for each lane of an inner loop.
  bool is_lane_of_entries = false;  // That inner loop, which until then has one iteration.
  int64_t entries_per_task = 0;     // Share out the loop inside; until then it has one iteration.
  int64_t rows_per_bundle = 0;      // Parallel: take this many rows at once, one in each lane.
};

struct While {
  Expr condition;
  Block body;
};

/// Leaves the innermost loop, which is serial.
struct Break {};

struct Branch {
  Expr condition;
  Block then_body;
  Block else_body;
};

/// Evaluates a Call for its effect.
struct Evaluate {
  Expr call;
};

/// Records the message, frees the function's scratch memory and returns `code`, a `weft_status`.
struct Fail {
  int code = 0;
  Message message;
};

/// Frees the function's scratch memory and returns an I32.
struct Return {
  Expr status;
};

/// A remark for people who read the loop nest.
struct Comment {
  std::string text;
};

struct Stmt {
  std::variant<Let, Declare, Assign, Allocate, Store, Prefetch, For, While, Break, Branch, Evaluate,
               Fail, Return, Comment>
      node;
};

struct Argument {
  Symbol symbol;
  bool is_buffer =
      false;  // Else a scalar of the symbol's type. Buffers never overlap a written one.
};

/// Returns an I32 status, which is 0 if the body runs to its end.
struct Function {
  std::string name;
  std::vector<Argument> arguments;
  Block body;
  bool exported = false;
};

struct Module {
  std::string name;
  std::vector<Function> functions;
};

}  // namespace weft::ir

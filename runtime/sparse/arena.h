// All that one call, or one prepared state, has allocated for sparse tensors or on a GPU.
#pragma once

#include "runtime/gpu/sparse/list.h"
#include "runtime/sparse/assembly.h"
#include "runtime/sparse/bundles.h"
#include "runtime/sparse/per_thread.h"
#include "runtime/sparse/workspace.h"

namespace weft::runtime {

/// The kernel's own descriptor of a sparse argument. The caller's need not outlive a prepared
/// state, may have another index type, and must not change unless the kernel succeeds.
struct SparseArgument {
  SparseArgument() = default;
  SparseArgument(const SparseArgument&) = delete;
  SparseArgument& operator=(const SparseArgument&) = delete;
  ~SparseArgument() { destroy(static_cast<Storage*>(tensor.owner)); }

  weft_sparse tensor{};
  weft_sparse* destination = nullptr;  // Of an output.
  const char* name = nullptr;
  int index_bits = 0;                    // As declared.
  std::array<int32_t, 2> narrow_root{};  // The starts that an input may leave out.
  std::array<int64_t, 2> wide_root{};
};

}  // namespace weft::runtime

struct weft_rt_gpu;

struct weft_rt_arena {
  weft_rt_arena() = default;
  weft_rt_arena(const weft_rt_arena&) = delete;
  weft_rt_arena& operator=(const weft_rt_arena&) = delete;
  ~weft_rt_arena();

  weft_rt_gpu* gpu = nullptr;  // If the kernel runs on one.
  weft::runtime::PerThread<weft::runtime::SparseArgument> arguments;
  weft::runtime::PerThread<weft_rt_assembly> assemblies;
  weft::runtime::PerThread<weft::runtime::Bundles> bundles;
  weft::runtime::PerThread<weft::runtime::Workspace> workspaces;
  weft::runtime::PerThread<weft_rt_list> lists;
};

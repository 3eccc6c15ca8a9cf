#include "runtime/symbols.h"

#include <array>

#include "runtime/abi.h"
#include "runtime/gpu/driver.h"
#include "runtime/gpu/sparse/abi.h"
#include "runtime/gpu_abi.h"
#include "runtime/matrix_unit.h"
#include "runtime/sparse_abi.h"
#include "runtime/stage_marker.h"

namespace weft::runtime {

std::span<const Symbol> symbols() {
#define WEFT_SYMBOL(function)                       \
  Symbol {                                          \
    #function, reinterpret_cast<void*>(&(function)) \
  }
  static const std::array table{
      WEFT_SYMBOL(weft_rt_parallel),
      WEFT_SYMBOL(weft_rt_team),
      WEFT_SYMBOL(weft_rt_next),
      WEFT_SYMBOL(weft_rt_allocate),
      WEFT_SYMBOL(weft_rt_allocate_for),
      WEFT_SYMBOL(weft_rt_free),
      WEFT_SYMBOL(weft_rt_fail),
      WEFT_SYMBOL(weft_rt_holds),
      WEFT_SYMBOL(weft_rt_multiply_words),
      WEFT_SYMBOL(weft_rt_stage_marker),
      WEFT_SYMBOL(weft_rt_accept),
      WEFT_SYMBOL(weft_rt_open),
      WEFT_SYMBOL(weft_rt_close),
      WEFT_SYMBOL(weft_rt_keep),
      WEFT_SYMBOL(weft_rt_recall),
      WEFT_SYMBOL(weft_rt_release),
      WEFT_SYMBOL(weft_rt_reset),
      WEFT_SYMBOL(weft_rt_sparse_array),
      WEFT_SYMBOL(weft_rt_count_entries),
      WEFT_SYMBOL(weft_rt_search32),
      WEFT_SYMBOL(weft_rt_search64),
      WEFT_SYMBOL(weft_rt_gallop32),
      WEFT_SYMBOL(weft_rt_gallop64),
      WEFT_SYMBOL(weft_rt_hash_find),
      WEFT_SYMBOL(weft_rt_convert),
      WEFT_SYMBOL(weft_rt_bundle_rows),
      WEFT_SYMBOL(weft_rt_start_assembly),
      WEFT_SYMBOL(weft_rt_open_fiber),
      WEFT_SYMBOL(weft_rt_grow_fiber),
      WEFT_SYMBOL(weft_rt_finish_assembly),
      WEFT_SYMBOL(weft_rt_assembled),
      WEFT_SYMBOL(weft_rt_discard_assembly),
      WEFT_SYMBOL(weft_rt_thread_workspace),
      WEFT_SYMBOL(weft_rt_workspace_slot),
      WEFT_SYMBOL(weft_rt_drain_workspace),
      WEFT_SYMBOL(weft_rt_open_arena),
      WEFT_SYMBOL(weft_rt_close_arena),
      WEFT_SYMBOL(weft_rt_keep_arena),
      WEFT_SYMBOL(weft_rt_accept_sparse),
      WEFT_SYMBOL(weft_rt_check_result),
      WEFT_SYMBOL(weft_rt_accept_on_gpu),
      WEFT_SYMBOL(weft_rt_accept_sparse_on_gpu),
      WEFT_SYMBOL(weft_rt_cuda_driver),
      WEFT_SYMBOL(weft_rt_gpu_allocate),
      WEFT_SYMBOL(weft_rt_gpu_free),
      WEFT_SYMBOL(weft_rt_gpu_status),
      WEFT_SYMBOL(weft_rt_gpu_launch),
      WEFT_SYMBOL(weft_rt_gpu_launch_together),
      WEFT_SYMBOL(weft_rt_gpu_read),
      WEFT_SYMBOL(weft_rt_gpu_write),
      WEFT_SYMBOL(weft_rt_gpu_start),
      WEFT_SYMBOL(weft_rt_gpu_keep),
      WEFT_SYMBOL(weft_rt_gpu_release),
      WEFT_SYMBOL(weft_rt_gpu_unload),
      WEFT_SYMBOL(weft_rt_sparse_count),
      WEFT_SYMBOL(weft_rt_gpu_counts),
      WEFT_SYMBOL(weft_rt_gpu_scan),
      WEFT_SYMBOL(weft_rt_gpu_start_list),
      WEFT_SYMBOL(weft_rt_gpu_start_totals),
      WEFT_SYMBOL(weft_rt_gpu_extend),
      WEFT_SYMBOL(weft_rt_gpu_new_entries),
      WEFT_SYMBOL(weft_rt_gpu_finish_list),
      WEFT_SYMBOL(weft_rt_gpu_finish_totals),
      WEFT_SYMBOL(weft_rt_gpu_listed),
      WEFT_SYMBOL(weft_rt_gpu_convert),
  };
#undef WEFT_SYMBOL
  return table;
}

}  // namespace weft::runtime

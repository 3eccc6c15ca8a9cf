#include "runtime/symbols.h"

#include <array>

#include "runtime/abi.h"

namespace weft::runtime {

std::span<const Symbol> symbols() {
#define WEFT_SYMBOL(function)                       \
  Symbol {                                          \
    #function, reinterpret_cast<void*>(&(function)) \
  }
  static const std::array table{
      WEFT_SYMBOL(weft_rt_parallel), WEFT_SYMBOL(weft_rt_next),    WEFT_SYMBOL(weft_rt_allocate),
      WEFT_SYMBOL(weft_rt_free),     WEFT_SYMBOL(weft_rt_fail),    WEFT_SYMBOL(weft_rt_accept),
      WEFT_SYMBOL(weft_rt_open),     WEFT_SYMBOL(weft_rt_close),   WEFT_SYMBOL(weft_rt_keep),
      WEFT_SYMBOL(weft_rt_recall),   WEFT_SYMBOL(weft_rt_release), WEFT_SYMBOL(weft_rt_reset),
  };
#undef WEFT_SYMBOL
  return table;
}

}  // namespace weft::runtime

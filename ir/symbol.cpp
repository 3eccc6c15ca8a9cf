#include "ir/symbol.h"

#include <atomic>
#include <utility>

namespace weft::ir {

Symbol::Symbol(std::string name, Type type) {
  static std::atomic<uint64_t> next_serial{1};
  data_ = std::make_shared<const Data>(Data{std::move(name), type, next_serial++});
}

}  // namespace weft::ir

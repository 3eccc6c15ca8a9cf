// Checks that two schedules of a kernel give the same results.
#pragma once

#include <functional>
#include <map>

#include "ir/symbol.h"
#include "runtime/io/entries.h"
#include "tools/call.h"

namespace weft::tools {

class ResultCheck {
 public:
  /// No kernel has yet run on `call`.
  explicit ResultCheck(Call& call);

  /// Gives the call's `inout` tensors their first values, spoils its outputs, and calls `run`. The
  /// first results are kept. Throws `weft::Error` if later ones differ by more than rounding can
  /// explain.
  void verify(const std::function<void()>& run);

 private:
  Call& call_;
  std::map<ir::Symbol, io::Array> initial_;
  std::map<ir::Symbol, io::Entries> expected_;  // A dense result has only `values`.
};

}  // namespace weft::tools

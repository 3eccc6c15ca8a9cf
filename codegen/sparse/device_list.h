// Writing sparse tensors on a GPU, as lowering sees it: entries are appended to lists, from any
// thread. `device_assembly.h` then works out where in its list each one goes.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "ir/format.h"
#include "ir/loop.h"

namespace weft::codegen {

// Calls that only `assemble_on_device` understands.

/// (list, coordinates..., value)
constexpr std::string_view append_marker = "append";
/// (list): a number that no other evaluation of this call gives.
constexpr std::string_view row_marker = "new_row";

class DeviceList {
 public:
  /// Starts it at the end of `block`.
  DeviceList(const ir::Symbol& tensor, const ir::Format& format, const ir::Expr& fill,
             const std::vector<ir::Expr>& shape, const ir::Expr& arena, ir::Block& block);

  ir::Stmt append(const std::vector<ir::Expr>& point, const ir::Expr& value) const;

  /// Gives the tensor's descriptor. `output` is the caller's, or empty for a temporary.
  ir::Expr finish(const ir::Expr& output, ir::Block& block) const;

 private:
  ir::Symbol list_;
  ir::Format format_;
};

/// What stands in for a workspace. No thread could hold one, so all terms are listed, under a row
/// for each time that this point is reached, and then sorted and combined.
class DeviceTotals {
 public:
  static constexpr size_t max_keys = 15;

  /// Declares it at the end of `block`, for terms with `keys` Index coordinates.
  DeviceTotals(const ir::Symbol& tensor, ir::Type type, ir::Op combine, size_t keys,
               const ir::Expr& arena, ir::Block& block);

  ir::Stmt add(const std::vector<ir::Expr>& keys, const ir::Expr& term) const;

  using Reader = std::function<ir::Block(const std::vector<ir::Expr>& keys, const ir::Expr& total)>;

  /// Runs `body` on each total of the row, in ascending order, in a loop of the kind of `like`.
  ir::Block drain(ir::For like, const Reader& body) const;

 private:
  ir::Symbol list_;
  ir::Symbol row_;
  ir::Type type_;
  size_t keys_;
};

/// Binds `copy` to the descriptor of a copy of a tensor in another format.
ir::Block convert_on_device(const ir::Symbol& copy, const ir::Expr& source,
                            const ir::Format& format, const ir::Expr& fill, const ir::Expr& arena);

}  // namespace weft::codegen

// Which statements outside parallel loops run on the device.
//
// The host can run anything, by reading and writing one element at a time, but each read waits for
// the device. So neighbouring statements that work on device memory become a kernel of one block.
#pragma once

#include <map>
#include <set>
#include <span>

#include "ir/loop.h"

namespace weft::codegen::cuda {

class DeviceRuns {
 public:
  /// `host_buffers` lie in the host's memory, and nothing writes the buffers outside `written`.
  DeviceRuns(const ir::Block& block, const std::set<ir::Symbol>& host_buffers,
             const std::set<ir::Symbol>& written);

  struct Run {
    size_t end = 0;
    bool is_persistent = false;
    std::set<size_t> declared_by_host;  // Lets and Allocates that go before the launch.
  };

  /// The statements from `first` on that make one kernel; it ends at `first` if there are none.
  Run run_from(size_t first) const;

  /// The position of the last statement that names a symbol.
  size_t last_use(const ir::Symbol& symbol) const { return last_use_.at(symbol); }

  bool needs_host(const ir::Stmt& stmt) const;
  /// Whether a Let has the same value wherever it is evaluated, on the device or not.
  bool can_repeat(const ir::Let& let) const;

 private:
  bool can_start_run(const ir::Stmt& stmt) const;
  size_t longest_run(size_t first) const;
  size_t first_obstacle(size_t first, Run& run) const;

  const ir::Block& block_;
  const std::set<ir::Symbol>& host_buffers_;
  const std::set<ir::Symbol>& written_;
  std::map<ir::Symbol, size_t> last_use_;
};

/// Whether a statement only marks the beginning or the end of a persistent region.
bool is_marker(const ir::Stmt& stmt);
/// Whether a statement is, or holds, a loop that would be a kernel of its own.
bool launches(const ir::Stmt& stmt);

/// Whether an expression is a Call that only the host can make.
bool is_host_call(const ir::Expr& node);

}  // namespace weft::codegen::cuda

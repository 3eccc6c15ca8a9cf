#include "ir/called_kernels.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "ir/limits.h"
#include "ir/print_syntax.h"

namespace weft::syntax {
namespace {

std::string text_without_callees(Kernel kernel) {
  for (Statement& statement : kernel.body) {
    if (auto* call = std::get_if<KernelCall>(&statement.node)) {
      call->callee.reset();
    }
  }
  return to_string(kernel);
}

class CallWalker {
 public:
  std::vector<CalledKernel> run(const Kernel& kernel) {
    by_name_[kernel.name.text] = &kernel;
    walk(kernel, nullptr, 0);
    return std::move(called_);
  }

 private:
  /// Gives how deep the calls inside `kernel` go.
  int walk(const Kernel& kernel, const std::shared_ptr<const ir::Location>& caller, int depth) {
    int height = 0;
    for (const Statement& statement : kernel.body) {
      const auto* call = std::get_if<KernelCall>(&statement.node);
      if (call == nullptr || !call->callee) {
        continue;
      }
      const Kernel* callee = call->callee.get();
      ir::Location place = call->kernel.location;
      place.caller = caller;
      if (!heights_.contains(callee) && depth < ir::max_call_depth) {
        heights_[callee] = walk(*callee, std::make_shared<const ir::Location>(place), depth + 1);
        add(*callee, place);
      }
      height = std::max(height, heights_[callee] + 1);
      if (depth + height > ir::max_call_depth) {
        throw ir::Error(place,
                        fmt::format("calls are nested more than {} deep", ir::max_call_depth),
                        "write repeated steps as a recurrence");
      }
    }
    return height;
  }

  void add(const Kernel& callee, const ir::Location& place) {
    const auto [known, is_new] = by_name_.emplace(callee.name.text, &callee);
    if (is_new) {
      called_.push_back({&callee, place});
    } else if (text_without_callees(*known->second) != text_without_callees(callee)) {
      throw ir::Error(place,
                      fmt::format("two different kernels are named `{}`: one at {}, and one at {}",
                                  callee.name.text, ir::to_string(known->second->name.location),
                                  ir::to_string(callee.name.location)),
                      "rename one of them");
    }
  }

  std::map<const Kernel*, int> heights_;
  std::map<std::string, const Kernel*> by_name_;
  std::vector<CalledKernel> called_;
};

}  // namespace

std::vector<CalledKernel> called_kernels(const Kernel& kernel) {
  return CallWalker().run(kernel);
}

}  // namespace weft::syntax

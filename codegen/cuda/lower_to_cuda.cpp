#include "codegen/cuda/lower_to_cuda.h"

#include <fmt/core.h>

#include <algorithm>
#include <ostream>
#include <ranges>
#include <utility>

#include "codegen/cuda/accesses.h"
#include "codegen/cuda/barriers.h"
#include "codegen/cuda/device_runs.h"
#include "codegen/cuda/double_buffers.h"
#include "codegen/cuda/grid.h"
#include "codegen/cuda/host_code.h"
#include "codegen/cuda/leaders.h"
#include "codegen/cuda/matrix_loads.h"
#include "codegen/cuda/memory_plan.h"
#include "codegen/cuda/names.h"
#include "codegen/cuda/persistent.h"
#include "codegen/cuda/plain_bounds.h"
#include "codegen/cuda/print_kernel.h"
#include "codegen/cuda/scalar_code.h"
#include "codegen/cuda/shared_values.h"
#include "codegen/cuda/wide_accesses.h"
#include "codegen/lower/lower.h"
#include "codegen/passes/partition.h"
#include "ir/index/simplify.h"
#include "ir/print.h"
#include "ir/traverse_loops.h"

namespace weft::codegen::cuda {
namespace {

using namespace ir;

/// The copy for an edge is unrolled only as far as registers need, so much can be copied.
constexpr int64_t max_statements = 8 * max_copied_statements;

/// Declares those of `values` that the kernel needs at its start.
void add_device_values(Kernel& kernel, const std::vector<Let>& values) {
  std::set<Symbol> used = symbols_in(kernel.body);
  std::set<Symbol> names;
  for (const Let& let : std::views::reverse(values)) {
    names.insert(let.name);
    if (used.contains(let.name)) {
      kernel.body.insert(kernel.body.begin(), {let});
      used.merge(symbols_in({&kernel.body.front(), 1}));
    }
  }
  for (Expr& extent : kernel.grid) {
    extent = extent && uses_any(extent, names) ? Expr() : extent;
  }
}

/// Buffers come first, each kind in the order of its declaration.
std::vector<Argument> arguments_of(const Block& body) {
  std::set<Symbol> buffers = stored_in(body);
  for_each_stmt(body, [&](const Stmt& stmt) {
    for_each_expr(stmt, [&](const Expr& expr) {
      walk(expr, [&](const Expr& node) {
        if (node.op() == Op::Load || (node.op() == Op::Var && node.type() == Scalar::Handle)) {
          buffers.insert(node.symbol());
        }
        return true;
      });
    });
  });
  const std::set<Symbol> declared = declared_in(body);
  std::vector<Argument> arguments;
  for (const Symbol& symbol : symbols_in(body)) {
    if (!declared.contains(symbol)) {
      arguments.push_back({symbol, buffers.contains(symbol)});
    }
  }
  std::ranges::stable_partition(arguments, &Argument::is_buffer);
  return arguments;
}

class ModuleWriter {
 public:
  ModuleWriter(const Program& program, const Gpu& gpu, std::ostream* trace)
      : program_(program),
        gpu_(gpu),
        trace_(trace),
        code_{Symbol("gpu", Scalar::Handle)},
        calls_(code_.handle, gpu) {
    for (const SizeBinding& binding : program.sizes) {
      sizes_.insert(binding.size);
    }
  }

  Block lower(const Block& block, Facts facts) {
    const auto make_kernel = [&](Block body, const LaunchSite& site, Block& out) {
      Kernel kernel{name_for(body), program_.location, std::move(body)};
      const FailureReport report(kernel.body);
      add(kernel, site);
      report.before_launch(calls_, out);
      calls_.launch(kernel, static_cast<int>(code_.kernels.size()) - 1, out);
      report.after_launch(calls_, out);
    };
    return simplify(write_host_code(without_cpu_features(block), facts, calls_, make_kernel),
                    facts);
  }

  DeviceCode finish() { return std::move(code_); }

 private:
  /// The passes from loops to text.
  void add(Kernel& kernel, const LaunchSite& site) {
    const auto after = [&](const char* pass, Block body) {
      kernel.body = std::move(body);
      if (trace_ != nullptr) {
        *trace_ << "# " << kernel.name << ", after " << pass << "\n"
                << to_string(kernel.body) << "\n";
      }
    };
    Facts& facts = site.facts;
    if (site.is_persistent && std::ranges::any_of(kernel.body, launches)) {
      shape_persistent_grid(kernel, facts, gpu_);
    } else {
      shape_grid(kernel, facts);
    }
    after("removing single steps",
          simplify(without_single_steps(std::move(kernel.body), facts), facts));
    after("doubling buffers", simplify(double_buffers(std::move(kernel.body)), facts));
    after("separating full tiles",
          simplify(separate_full_tiles(std::move(kernel.body), max_statements), facts));
    after("separating interiors",
          simplify(separate_interiors(std::move(kernel.body), max_statements), facts));
    plan_memory(kernel, facts, gpu_);
    elect_leaders(kernel);
    place_barriers(kernel);
    std::set<Symbol> written = stored_in(kernel.body);
    written.insert(kernel.barrier);
    std::set<Symbol> aligned = site.aligned_buffers;
    for (const Allocate& buffer : kernel.temporaries) {
      aligned.insert(buffer.buffer);
    }
    load_matrices(kernel);
    widen_accesses(kernel, aligned);
    add_device_values(kernel, site.device_values);
    after("placing memory and barriers",
          name_shared_values(with_plain_quotients(std::move(kernel.body))));
    kernel.arguments = arguments_of(kernel.body);
    code_.source += (code_.kernels.empty() ? "" : "\n") + print_kernel(kernel, sizes_, written);
    code_.kernels.push_back(kernel.name);
  }

  /// After the last tensor that it writes for others to read.
  std::string name_for(const Block& body) const {
    const std::set<Symbol> own = declared_in(body);
    std::string result = "check";
    for_each_access(body, [&](const Access& access) {
      result = access.writes && !own.contains(access.buffer) ? access.buffer.name() : result;
    });
    return free_identifier(fmt::format("{}_{}_kernel", program_.name, result),
                           {code_.kernels.begin(), code_.kernels.end()});
  }

  const Program& program_;
  const Gpu& gpu_;
  std::ostream* trace_;
  DeviceCode code_;
  GpuCalls calls_;
  std::set<Symbol> sizes_;
};

}  // namespace

LoweredKernel lower_to_cuda(const Program& program, const LoweredKernel& nest, const Gpu& gpu,
                            std::ostream* trace) {
  ModuleWriter writer(program, gpu, trace);
  LoweredKernel result = nest;
  result.prepare = writer.lower(nest.prepare, facts_for_prepare(program));
  result.run = writer.lower(nest.run, facts_for_run(program));
  result.device = writer.finish();
  return result;
}

}  // namespace weft::codegen::cuda

#include "tests/fuzz/gpu_run.h"

#include <weft/view.h>

#include "codegen/llvm/targets.h"
#include "codegen/toolchain/toolchain.h"
#include "dsl/device_arguments.h"

#include "runtime/sim/simulator.h"
#include "tests/fuzz/outcome.h"

namespace weft::fuzz {
namespace {

sim::Order order_for(const Case& given, int attempt) {
  using Kind = sim::Order::Kind;
  if (attempt == 1) {
    return {given.data % 2 == 0 ? Kind::Forward : Kind::Reverse};
  }
  return {Kind::Seeded, given.data + attempt};
}

/// Such as "race in shared memory", which stays the same while a trial shrinks.
std::string kind_of_fault(const std::string& report) {
  const size_t thread = report.find(", thread ");
  const size_t start = thread == std::string::npos ? 0 : report.find(": ", thread) + 2;
  return report.substr(start, report.find_first_of(":`\n0123456789", start) - start);
}

}  // namespace

std::optional<std::string> run_on_gpu(const driver::Executable& executable,
                                      const ir::Target& target, const CaseData& data,
                                      const Case& given, int attempt) {
  sim::set_order(order_for(given, attempt));
  const int64_t allocations = sim::live_allocations();
  std::optional<std::string> refusal;
  try {
    driver::DeviceArguments arguments(executable.program(), data.packed(), target);
    if (attempt == 1) {
      executable.call(arguments.packed());
    } else {
      executable.run(executable.prepare(arguments.packed()), arguments.packed());
    }
    arguments.fetch_results();
  } catch (const Error& error) {
    if (error.status() == WEFT_DEVICE_ERROR) {
      throw Failure("a fault on the device: " + kind_of_fault(error.what()), error.what());
    }
    refusal = error.what();
  }
  if (sim::live_allocations() != allocations) {
    throw Failure("device memory that is not released", "");
  }
  return refusal;
}

void require_nvrtc_compiles(const driver::Compilation& compilation, const Trial& trial) {
  const ir::Target target = codegen::target_named(trial.target);
  if (target.gpu && !target.gpu->is_simulated && !trial.is_on_device && codegen::has_nvrtc()) {
    const codegen::DeviceCode& code = *compilation.kernel.device;
    codegen::compile_device_code(code.source, code.kernels, target);
  }
}

}  // namespace weft::fuzz

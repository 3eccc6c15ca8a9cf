#include "codegen/lower/gpu_calls.h"

#include <fmt/core.h>

#include <utility>

#include "codegen/sparse/runtime_calls.h"
#include "ir/target.h"

namespace weft::codegen {

using namespace ir;

bool is_call_of(const Stmt& stmt, std::string_view function) {
  const auto* evaluate = std::get_if<Evaluate>(&stmt.node);
  return evaluate != nullptr && evaluate->call.symbol().name() == function;
}

Expr thread_number() {
  return call(Scalar::Index, std::string(thread_function), {});
}

Expr element_address(const Symbol& buffer, const Expr& index) {
  return call(Scalar::Handle, std::string(element_function), {address_of(buffer), index});
}

Expr group_mask(int lanes) {
  return lanes >= Gpu::warp_lanes
             ? constant(Scalar::U32, 0xffffffff)
             : call(Scalar::U32, fmt::format("weft::group_mask<{}>", lanes), {});
}

Stmt device_call(const std::string& function, std::vector<Expr> args) {
  return {Evaluate{call(Scalar::I32, function, std::move(args))}};
}

std::optional<std::string> device_twin_of(std::string_view function) {
  for (const std::string_view search : {"search", "gallop"}) {
    if (function.starts_with(fmt::format("weft_rt_{}", search))) {
      return fmt::format("weft::{}<i{}>", search, function.substr(function.size() - 2));
    }
  }
  return std::nullopt;
}

std::string cuda_type(Type type) {
  return type.is_index() || type == Scalar::Handle ? "i64" : to_string(type);
}

}  // namespace weft::codegen

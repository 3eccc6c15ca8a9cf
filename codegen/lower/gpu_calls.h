// What device code calls. A Call has the name that the function has in `runtime/device/`.
#pragma once

#include <string_view>

#include <optional>
#include <string>
#include <vector>
#include "ir/loop.h"

namespace weft::codegen {

constexpr std::string_view thread_function = "thread";
constexpr std::string_view element_function = "&";

/// Not functions: they stand around statements of the host that are to be one kernel.
constexpr std::string_view region_begin = "begin_persistent";
constexpr std::string_view region_end = "end_persistent";
bool is_call_of(const ir::Stmt& stmt, std::string_view function);

/// The number of this thread in its block, as an Index.
ir::Expr thread_number();

/// A Handle to one element.
ir::Expr element_address(const ir::Symbol& buffer, const ir::Expr& index);

/// The mask of the aligned `lanes` lanes of a warp that this thread is one of.
ir::Expr group_mask(int lanes);

/// A statement that calls a function for its effect.
ir::Stmt device_call(const std::string& function, std::vector<ir::Expr> args = {});

/// The device function that does what one of the runtime's does, if there is one.
std::optional<std::string> device_twin_of(std::string_view function);

/// How CUDA code spells a scalar type in a register.
std::string cuda_type(ir::Type type);

}  // namespace weft::codegen

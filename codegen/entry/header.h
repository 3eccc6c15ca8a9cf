// The header that goes with a kernel's object file.
#pragma once

#include <string>

#include "ir/program.h"

namespace weft::codegen {

/// Valid C99 and C++17. For `k(x: f32[N], const w: f32[N], eps: f32 = 1e-6) -> (y: f32[N])`, C gets
///
///     int k(const weft_tensor* x, const weft_tensor* w, float eps, const weft_tensor* y);
///     int k_prepare(const weft_tensor* w, k_state** state);
///     int k_run(const k_state* state, const weft_tensor* x, float eps, const weft_tensor* y);
///     int k_release(k_state* state);
///
/// the last three only because there is a `const` input. C++ also gets these, which throw
/// `weft::Error` and have overloads that leave out the last scalars with defaults:
///
///     void k(View<const float, 1> x, View<const float, 1> w, float eps, View<float, 1> y);
///     k_prepared prepared(w);
///     prepared(x, eps, y);
///
/// For a GPU, all but `k_release` take a `void* stream` last, and C++ takes a `DeviceView`.
///
/// Throws what `require_c_name` throws.
std::string c_header(const ir::Program& program, bool is_on_gpu = false);

/// Throws `ir::Error` if the kernel's name cannot be that of a C function: a keyword, or a name
/// from the C library. Call it before writing an object file. The JIT takes any name.
void require_c_name(const ir::Program& program);

}  // namespace weft::codegen

// Weft's embedded C++ language. docs/cpp.md is its manual.
//
// Every mistake is reported by a `weft::Error` that names the caller's own file and line.
#pragma once

#include <vector>

#include <weft/buffer.h>
#include <weft/expr.h>
#include <weft/format.h>
#include <weft/function.h>
#include <weft/kernel.h>
#include <weft/schedule.h>
#include <weft/tensor.h>

/// A C++ source that is given to `weft_add_kernel` defines this. Nothing else needs to.
std::vector<weft::Kernel> weft_kernels();

// Copies of whole sparse tensors between the host and a device.
#pragma once

#include <cstdint>

#include <weft/sparse.h>

#include "runtime/gpu/call.h"

namespace weft::runtime::gpu {

/// Each returns the call's status. On success it releases `to`, which then owns the copy.
int32_t copy_to_device(Call& call, const weft_sparse& from, weft_sparse& to);
int32_t copy_to_host(Call& call, const weft_sparse& from, weft_sparse& to);

}  // namespace weft::runtime::gpu

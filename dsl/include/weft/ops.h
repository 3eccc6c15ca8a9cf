// Operators of neural networks, as kernels to `call` from your own. The text language has the same
// ones after `import "weft/ops.weft"`. All work on f32.
#pragma once

#include <cstdint>

#include <weft/kernel.h>

namespace weft::ops {

/// Where an image has its channels: NHWC, with filters as HWIO, or NCHW, with filters as OIHW.
enum class Layout : uint8_t { ChannelsLast, ChannelsFirst };

// These take a batch of images with 1 to 3 `dimensions`. A parameter such as `stride...` is one
// for each dimension, and `extra...` adds to the padding at the far end.

/// `(x, filter, bias, stride... = 1, pad... = 0, dilation... = 1, groups = 1, extra... = 0)`
Kernel conv(int dimensions, Layout layout = Layout::ChannelsLast);
/// The same. The filter has the channels of all groups as its inputs, and one group's as its
/// outputs. `extra...` adds to the far end of the result.
Kernel conv_transpose(int dimensions, Layout layout = Layout::ChannelsLast);
/// `(x, size..., stride..., pad... = 0, extra... = 0)`
Kernel max_pool(int dimensions, Layout layout = Layout::ChannelsLast);
/// The same. Padding counts as zeros.
Kernel avg_pool(int dimensions, Layout layout = Layout::ChannelsLast);
/// `(x)`, giving `[batch, channels]`.
Kernel global_avg_pool(int dimensions, Layout layout = Layout::ChannelsLast);
/// `(x, gain, bias, groups, eps = 1e-5)`
Kernel group_norm(int dimensions, Layout layout = Layout::ChannelsLast);

// These take a vector, and are mapped over any other dimensions.

/// `(x, weight[outputs, inputs], bias)`
Kernel linear();
/// `(x, gain, bias, eps = 1e-5)`
Kernel layer_norm();
/// `(x, gain, eps = 1e-6)`
Kernel rms_norm();
Kernel softmax();

// These take a number, and are mapped over all dimensions.

/// `(x, mean, variance, gain, bias, eps = 1e-5)`
Kernel batch_norm();
Kernel relu();
Kernel relu6();
/// `(x, slope = 0.01)`
Kernel leaky_relu();
Kernel gelu();
Kernel silu();
Kernel hard_sigmoid();
Kernel hard_swish();

}  // namespace weft::ops

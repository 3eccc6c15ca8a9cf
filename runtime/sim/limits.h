// The simulated device: an H100's limits, and few multiprocessors, since every thread of a
// cooperative launch needs a stack.
#pragma once

#include <cstdint>

namespace weft::sim {

constexpr int devices = 2;
constexpr int capability_major = 9;
constexpr int capability_minor = 0;
constexpr int multiprocessors = 4;

constexpr int warp_lanes = 32;
constexpr uint32_t all_lanes = ~uint32_t{0};
constexpr int max_block_threads = 1024;
constexpr int max_block_shared_bytes = 227 << 10;
constexpr int max_parameter_bytes = 4096;
constexpr uint32_t max_grid_width = 0x7fff'ffff;
constexpr uint32_t max_grid_height = 0xffff;  // And depth.

constexpr int multiprocessor_blocks = 32;
constexpr int multiprocessor_threads = 2048;
constexpr int multiprocessor_shared_bytes = 228 << 10;
constexpr int reserved_shared_bytes = 1 << 10;  // For each block.

}  // namespace weft::sim

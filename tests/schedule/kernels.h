// The kernels that these tests schedule.
#pragma once

#include <memory>
#include <string>

#include "codegen/llvm/targets.h"
#include "dsl/compile.h"
#include "frontend/check/check.h"
#include "frontend/parse/parse.h"

namespace weft::test {

// Each is the text after the kernel's name.

constexpr const char* matmul = R"((a: f32[M, K], const b: f32[K, N]) -> (c: f32[M, N]) {
  c[i, j] = sum[k](a[i, k] * b[k, j])
})";

constexpr const char* blur = R"((x: f32[H + 2, W + 2]) -> (y: f32[H, W]) {
  t[i, j] = x[i, j] + x[i, j + 1] + x[i, j + 2]
  y[i, j] = t[i, j] + t[i + 1, j] + t[i + 2, j]
})";

constexpr const char* softmax = R"((x: f32[N, D]) -> (y: f32[N, D]) {
  top[n] = max[k](x[n, k])
  e[n, d] = exp(x[n, d] - top[n])
  total[n] = sum[k](e[n, k])
  y[n, d] = e[n, d] / total[n]
})";

constexpr const char* moments = R"((x: f32[N, D]) -> (p: f32[N], q: f32[N]) {
  p[n] = sum[k](x[n, k])
  q[n] = sum[k](x[n, k] * x[n, k])
})";

constexpr const char* histogram = R"((x: u8[H, W]) -> (count: i32[256]) {
  count[v] = 0
  count[x[i, j]] += 1
})";

constexpr const char* bags = R"((x: f32[P, D], offsets: i32[B + 1]) -> (y: f32[B, D]) {
  y[b, d] = sum[p in offsets[b]..offsets[b + 1]](x[p, d])
})";

constexpr const char* gain = R"((x: f32[N, D], const w: f32[D]) -> (y: f32[N, D]) {
  g[d] = exp(w[d])
  y[n, d] = x[n, d] * g[d]
})";

constexpr const char* steps = R"((inout h: f32[V, D], inout z: f32[V], ids: i32[P]) -> () {
  for p in 0..P {
    h[ids[p], d] += 1
    z[ids[p]] += sum[k](h[ids[p], k])
  }
})";

inline frontend::SourceUnit parsed(const std::string& name, const std::string& text) {
  return frontend::parse(std::make_shared<ir::SourceFile>(ir::SourceFile{name, text}));
}

/// `file` holds one schedule.
inline driver::Compilation compiled_with_file(const std::string& kernel, const std::string& file,
                                              bool automatic) {
  return driver::compile(
      frontend::check(parsed("kernel", "kernel k" + kernel).kernels.front()),
      parsed("schedule", file).schedules.front().schedule,
      {.target = codegen::target_named("x86-64-v3"), .automatic = automatic, .verify = true});
}

/// The chains start line 2 of the file `schedule`.
inline driver::Compilation compiled(const std::string& kernel, const std::string& chains,
                                    bool automatic = false) {
  return compiled_with_file(kernel, "schedule k {\n" + chains + "\n}", automatic);
}

}  // namespace weft::test

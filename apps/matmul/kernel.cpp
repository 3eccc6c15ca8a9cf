#include <weft/weft.h>

using namespace weft;

std::vector<Kernel> weft_kernels() {
  // The algorithm: what is computed.
  Size M("M"), K("K"), N("N");
  Input a("a", f32, {M, K}), b("b", f32, {K, N});
  Output c("c", f32, {M, N});
  Index i("i"), j("j"), k("k");

  c(i, j) = sum(k, a(i, k) * b(k, j));
  Kernel matmul("matmul", {a, b}, {c});

  // The schedule: how. A small tile of the result stays in registers while `k` runs.
  Index io("io"), jo("jo"), ii("ii"), ji("ji");
  Schedule s;
  s[c].tile(i, j, io, jo, ii, ji, 6, 16).reorder(io, jo, k, ii, ji);
  s[c].accumulate().unroll(ii).vectorize(ji).parallel(io);

  return {matmul.scheduled(s)};
}

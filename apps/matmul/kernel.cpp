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

  // The schedule: how. A task packs 64 columns of `b`, which then stay in the L2 cache while a band
  // of `a` goes by. A tile of 6 x 16 results stays in registers while `k` runs.
  Index band("band"), strip("strip"), task("task"), block("block");
  Index io("io"), jo("jo"), ii("ii"), ji("ji");
  Schedule s;
  s[c].tile(i, j, band, strip, i, j, 516, 64).fuse(band, strip, task).parallel(task);
  s[c].tile(i, j, io, jo, ii, ji, 6, 16).reorder(k, ii, ji).unroll(ii).vectorize(ji);
  s[c].prefetch(c(i, j), jo);

  // Longer columns would not fit, and are taken a block at a time.
  Schedule deep = s;
  deep[c].split(k, block, k, 768).reorder(block, io, jo).pack(b, block);
  s[c].unroll(k, 4).pack(b, task);

  // With 32 registers of 16 lanes, the tile is as wide as the strip.
  Schedule wide;
  wide[c].tile(i, j, band, strip, i, j, 516, 64).fuse(band, strip, task).parallel(task);
  wide[c].split(i, io, ii, 6).split(k, block, k, 2048).reorder(block, io, k, ii, j);
  wide[c].unroll(ii).vectorize(j).unroll(k, 2).prefetch(c(i, j), io).pack(b, block);

  s.specialize(vector_bits() >= 512, wide).specialize(K > 1280, deep);

  return {matmul.scheduled(s)};
}

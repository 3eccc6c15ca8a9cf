#include <weft/weft.h>

using namespace weft;

std::vector<Kernel> weft_kernels() {
  Size M("M"), N("N"), R("R");
  Input mask("mask", f32, {M, N}, csr), u("u", f32, {M, R}), v("v", f32, {N, R});
  Output sampled("sampled", f32, {M, N}, csr);
  Tensor product("product");
  Index i("i"), j("j"), r("r");

  // The mask reaches `product`, which is computed only where the mask has an entry.
  product(i, j) = sum(r, u(i, r) * v(j, r));
  sampled(i, j) = mask(i, j) * product(i, j);

  return {Kernel("sddmm", {mask, u, v}, {sampled})};
}

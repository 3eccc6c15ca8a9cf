// torch.nn.LSTM with L layers in D directions (1, or 2 for a bidirectional one).
#include <weft/weft.h>

using namespace weft;

std::vector<Kernel> weft_kernels() {
  Size T("T"), B("B"), I("I"), H("H"), L("L"), D("D");
  Input x("x", f32, {T, B, I});
  Input h0("h0", f32, {L, D, B, H}), c0("c0", f32, {L, D, B, H});
  // PyTorch's parameters, stacked. The gates are ordered input, forget, cell, output.
  Input w_first("w_first", f32, {D, 4 * H, I});      // weight_ih of the first layer
  Input w_ih("w_ih", f32, {L - 1, D, 4 * H, D, H});  // and of the others
  Input w_hh("w_hh", f32, {L, D, 4 * H, H});
  Input b_ih("b_ih", f32, {L, D, 4 * H}), b_hh("b_hh", f32, {L, D, 4 * H});
  Output y("y", f32, {T, B, D, H}), hn("hn", f32, {L, D, B, H}), cn("cn", f32, {L, D, B, H});

  // The state is indexed by the step `s`, so that both directions count upwards.
  Tensor h("h", f32, {L, D, T, B, H}), c("c", f32, {L, D, T, B, H});
  Tensor sequence("sequence"), first("first"), below("below");
  Tensor before("before"), fed("fed"), kept("kept"), g("g");
  Index l("l"), d("d"), e("e"), s("s"), b("b"), q("q"), j("j"), k("k");
  // A layer's output at step `s` of the direction `along`, from its half that runs along `half`.
  const auto output = [&](const Expr& layer, const Expr& half, const Expr& along, const Expr& j) {
    return if_then_else(half == along, h(layer, half, s, b, j), h(layer, half, T - 1 - s, b, j));
  };

  sequence(d, s, b, k) = if_then_else(d == 0, x(s, b, k), x(T - 1 - s, b, k));
  first(d, s, b, q) = sum(k, w_first(d, q, k) * sequence(d, s, b, k));
  below(l, d, s, b, e, k) = output(l - 1, e, d, k);
  fed(l, d, s, b, q) = sum({e, k}, w_ih(l - 1, d, q, e, k) * below(l, d, s, b, e, k));
  before(l, d, s, b, k) = if_then_else(s == 0, h0(l, d, b, k), h(l, d, s - 1, b, k));
  kept(l, d, s, b, q) = sum(k, w_hh(l, d, q, k) * before(l, d, s, b, k));
  g(l, d, s, b, q) = if_then_else(l == 0, first(d, s, b, q), fed(l, d, s, b, q)) +
                     kept(l, d, s, b, q) + b_ih(l, d, q) + b_hh(l, d, q);

  const auto gate = [&](int number) { return g(l, d, s, b, number * H + j); };
  c(l, d, s, b, j) = sigmoid(gate(1)) * if_then_else(s == 0, c0(l, d, b, j), c(l, d, s - 1, b, j)) +
                     sigmoid(gate(0)) * tanh(gate(2));
  h(l, d, s, b, j) = sigmoid(gate(3)) * tanh(c(l, d, s, b, j));

  y(s, b, d, j) = output(L - 1, d, 0, j);
  hn(l, d, b, j) = h(l, d, T - 1, b, j);
  cn(l, d, b, j) = c(l, d, T - 1, b, j);
  return {Kernel("lstm",
                 {x, h0, c0, constant(w_first), constant(w_ih), constant(w_hh), constant(b_ih),
                  constant(b_hh)},
                 {y, hn, cn})};
}

// The operators on one number: activations, and batch normalization.
#include <weft/ops.h>
#include <weft/weft.h>

#include <numbers>

namespace weft::ops {
namespace {

Kernel activation(const std::string& name, Expr (*formula)(const Expr& x)) {
  const Param x("x", f32);
  const Output y("y", f32);
  y() = formula(x);
  return {name, {x}, {y}};
}

Expr ramp_to_one(const Expr& x) {
  return clamp(x + 3, 0, 6) / 6;
}

}  // namespace

Kernel batch_norm() {
  const Param x("x", f32), mean("mean", f32), variance("variance", f32);
  const Param gain("gain", f32), bias("bias", f32), eps("eps", f32, 1e-5);
  const Output y("y", f32);
  // A stage of its own depends only on the channel, and so can move to the prepare step.
  const Tensor scale("scale");
  scale() = gain * rsqrt(variance + eps);
  y() = (x - mean) * scale() + bias;
  return {"batch_norm", {x, mean, variance, gain, bias, eps}, {y}};
}

Kernel relu() {
  return activation("relu", [](const Expr& x) { return max(x, 0); });
}

Kernel relu6() {
  return activation("relu6", [](const Expr& x) { return clamp(x, 0, 6); });
}

Kernel leaky_relu() {
  const Param x("x", f32), slope("slope", f32, 0.01);
  const Output y("y", f32);
  y() = if_then_else(x < 0, x * slope, x);
  return {"leaky_relu", {x, slope}, {y}};
}

Kernel gelu() {
  return activation(
      "gelu", [](const Expr& x) { return 0.5 * x * (1 + erf(x * (std::numbers::sqrt2 / 2))); });
}

Kernel silu() {
  return activation("silu", [](const Expr& x) { return x * sigmoid(x); });
}

Kernel hard_sigmoid() {
  return activation("hard_sigmoid", ramp_to_one);
}

Kernel hard_swish() {
  return activation("hard_swish", [](const Expr& x) { return x * ramp_to_one(x); });
}

}  // namespace weft::ops

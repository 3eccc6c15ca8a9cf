// The operators on images: convolution, pooling and group normalization.
#include <cmath>

#include "dsl/ops/image_form.h"

namespace weft::ops {
namespace {

/// `extent`, or -1 if `step` or the stride is under 1, so that the kernel refuses those.
Expr unless_stalled(const Dimension& d, const Expr& step, const Expr& extent) {
  return if_then_else(d.stride >= 1 && step >= 1, extent, -1);
}

/// How many windows of that `span` fit along a dimension.
Expr window_count(const Dimension& d, const Expr& span) {
  return floor_div(d.extent + 2 * d.pad + d.extra - span, d.stride) + 1;
}

Expr filter_span(const Dimension& d) {
  return d.dilation * (d.taps - 1) + 1;
}

/// Of a transposed convolution: where a tap falls, in an input whose pixels are `stride` apart.
Expr spread_position(const Dimension& d) {
  return d.position + d.pad - d.tap * d.dilation;
}

Kernel convolution(const ImageForm& form, bool is_transposed) {
  const auto result_extent = [&](const Dimension& d) {
    return unless_stalled(d, d.dilation,
                          is_transposed
                              ? (d.extent - 1) * d.stride - 2 * d.pad + d.extra + filter_span(d)
                              : window_count(d, filter_span(d)));
  };
  const auto source = [&](const Dimension& d) {
    return is_transposed ? floor_div(spread_position(d), d.stride)
                         : d.position * d.stride + d.tap * d.dilation - d.pad;
  };
  const Size N("N"), C("C"), M("M");  // Each group has C inputs and M outputs.
  const Param groups("groups", i64, 1);
  const Operands extents = form.each(&Dimension::taps);
  const Input x("x", f32, form.image(N, form.extents(), groups * C));
  const Input filter("filter", f32,
                     is_transposed ? form.filter(extents, groups * C, M, true)
                                   : form.filter(extents, C, groups * M, false));
  const Input bias("bias", f32, {groups * M});
  const Output y("y", f32, form.image(N, form.each(result_extent), groups * M));
  const Padded padded("padded", x, 0);
  const Index n("n"), c("c"), m("m");

  const Expr channel = floor_div(m, M) * C + c;
  const Operands taps = form.each(&Dimension::tap);
  Expr term = padded(form.image(n, form.each(source), channel)) *
              filter(is_transposed ? form.filter(taps, channel, m % M, true)
                                   : form.filter(taps, c, m, false));
  if (is_transposed) {
    for (const Operand& meets_a_pixel :
         form.each([](const Dimension& d) { return spread_position(d) % d.stride == 0; })) {
      term = if_then_else(meets_a_pixel, term, 0);
    }
  }
  std::vector<Binder> terms = form.binders([](const Dimension& d) { return d.tap.in(0, d.taps); });
  terms.push_back(c.in(0, C));
  y(form.image(n, form.positions(), m)) = bias(m) + sum(terms, term);

  std::vector<KernelInput> inputs{x, filter, bias};
  form.add(&Dimension::stride, inputs);
  form.add(&Dimension::pad, inputs);
  form.add(&Dimension::dilation, inputs);
  inputs.emplace_back(groups);
  form.add(&Dimension::extra, inputs);
  return {form.name_of(is_transposed ? "conv_transpose" : "conv"), inputs, {y}};
}

Kernel pooling(const ImageForm& form, bool takes_maximum) {
  const Size N("N"), C("C");
  const Input x("x", f32, form.image(N, form.extents(), C));
  const Operands counts = form.each(
      [](const Dimension& d) { return unless_stalled(d, d.size, window_count(d, d.size)); });
  const Output y("y", f32, form.image(N, counts, C));
  const Padded padded("padded", x, takes_maximum ? -INFINITY : 0);
  const Index n("n"), c("c");

  const Binders window = form.binders([](const Dimension& d) { return d.tap.in(0, d.size); });
  const Operands source =
      form.each([](const Dimension& d) { return d.position * d.stride + d.tap - d.pad; });
  const Expr pixel = padded(form.image(n, source, c));
  y(form.image(n, form.positions(), c)) =
      takes_maximum ? max_over(window, pixel)
                    : sum(window, pixel) / f32(product_of(form.each(&Dimension::size)));

  std::vector<KernelInput> inputs{x};
  for (const auto parameter :
       {&Dimension::size, &Dimension::stride, &Dimension::pad, &Dimension::extra}) {
    form.add(parameter, inputs);
  }
  return {form.name_of(takes_maximum ? "max_pool" : "avg_pool"), inputs, {y}};
}

std::vector<Binder> all_pixels(const ImageForm& form) {
  return form.binders([](const Dimension& d) { return d.position.in(0, d.extent); });
}

}  // namespace

Kernel conv(int dimensions, Layout layout) {
  return convolution({dimensions, layout}, false);
}

Kernel conv_transpose(int dimensions, Layout layout) {
  return convolution({dimensions, layout}, true);
}

Kernel max_pool(int dimensions, Layout layout) {
  return pooling({dimensions, layout, false}, true);
}

Kernel avg_pool(int dimensions, Layout layout) {
  return pooling({dimensions, layout, false}, false);
}

Kernel global_avg_pool(int dimensions, Layout layout) {
  const ImageForm form(dimensions, layout);
  const Size N("N"), C("C");
  const Input x("x", f32, form.image(N, form.extents(), C));
  const Output y("y", f32, {N, C});
  const Index n("n"), c("c");
  y(n, c) =
      sum(all_pixels(form), x(form.image(n, form.positions(), c))) / product_of(form.extents());
  return {form.name_of("global_avg_pool"), {x}, {y}};
}

Kernel group_norm(int dimensions, Layout layout) {
  const ImageForm form(dimensions, layout);
  const Size N("N"), C("C");
  const Param groups("groups", i64), eps("eps", f32, 1e-5);
  const Input x("x", f32, form.image(N, form.extents(), groups * C));
  const Input gain("gain", f32, {groups * C}), bias("bias", f32, {groups * C});
  const Output y("y", f32, form.image(N, form.extents(), groups * C));
  const Tensor mean("mean", f32, {N, groups}), scale("scale", f32, {N, groups});
  const Index n("n"), g("g"), c("c");

  std::vector<Binder> group = all_pixels(form);
  group.insert(layout == Layout::ChannelsLast ? group.end() : group.begin(), c.in(0, C));
  const Expr count = C * product_of(form.extents());
  const Expr member = x(form.image(n, form.positions(), g * C + c));
  mean(n, g) = sum(group, member) / count;
  scale(n, g) = rsqrt(sum(group, (member - mean(n, g)) * (member - mean(n, g))) / count + eps);

  const Operands element = form.image(n, form.positions(), c);
  y(element) =
      (x(element) - mean(n, floor_div(c, C))) * scale(n, floor_div(c, C)) * gain(c) + bias(c);
  return {form.name_of("group_norm"), {x, gain, bias, groups, eps}, {y}};
}

}  // namespace weft::ops

// Convolution in plain loops, for apps to check against. An image is [height, width, channels].
#pragma once

#include <weft/buffer.h>

#include <algorithm>
#include <cstdint>

namespace app {

using Image = weft::Buffer<double>;

/// Sample `n` of an NHWC batch.
inline Image image_at(const weft::Buffer<float>& batch, int n) {
  Image image({batch.shape()[1], batch.shape()[2], batch.shape()[3]});
  std::copy_n(&batch(n, 0, 0, 0), image.size(), image.begin());
  return image;
}

/// Calls `visit(result pixel, input pixel, r, s)` for each tap of a square window that falls inside
/// the image, which has half a window of padding. The result starts as `initial`.
template <class Visit>
Image slide(const Image& x, int size, int stride, int64_t channels, double initial,
            const Visit& visit) {
  const int64_t height = x.shape()[0];
  const int64_t width = x.shape()[1];
  Image y({(height - 1) / stride + 1, (width - 1) / stride + 1, channels});
  std::ranges::fill(y, initial);
  for (int64_t pixel = 0; pixel < y.shape()[0] * y.shape()[1]; ++pixel) {
    for (int tap = 0; tap < size * size; ++tap) {
      const int64_t h = pixel / y.shape()[1] * stride + tap / size - size / 2;
      const int64_t w = pixel % y.shape()[1] * stride + tap % size - size / 2;
      if (h >= 0 && h < height && w >= 0 && w < width) {
        visit(y.data() + pixel * channels, &x(h, w, 0), tap / size, tap % size);
      }
    }
  }
  return y;
}

/// `filter(r, s, c, m)` gives a weight.
template <class Filter>
Image convolve(const Image& x, const Filter& filter, int size, int channels, int stride = 1,
               int groups = 1) {
  const int inputs = static_cast<int>(x.shape()[2]) / groups;
  return slide(x, size, stride, channels, 0, [&](double* sums, const double* pixel, int r, int s) {
    for (int m = 0; m < channels; ++m) {
      for (int c = 0; c < inputs; ++c) {
        sums[m] += pixel[m / (channels / groups) * inputs + c] * filter(r, s, c, m);
      }
    }
  });
}

/// Replaces each element by `change(element, its channel)`.
template <class Change>
Image changed(Image x, const Change& change) {
  for (size_t at = 0; at < x.size(); ++at) {
    x.data()[at] = change(x.data()[at], static_cast<int64_t>(at) % x.shape()[2]);
  }
  return x;
}

inline Image added(Image x, const Image& other) {
  std::ranges::transform(x, other, x.begin(), [](double a, double b) { return a + b; });
  return x;
}

inline std::vector<double> channel_means(const Image& x) {
  std::vector<double> means(x.shape()[2]);
  for (size_t at = 0; at < x.size(); ++at) {
    means[at % means.size()] += x.data()[at] / static_cast<double>(x.shape()[0] * x.shape()[1]);
  }
  return means;
}

}  // namespace app

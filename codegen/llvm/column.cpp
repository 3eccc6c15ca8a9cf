#include "codegen/llvm/column.h"

#include <vector>

namespace weft::codegen {
namespace {

Value concatenate(Builder& builder, std::vector<Value> parts) {
  while (parts.size() > 1) {
    for (size_t n = 0; n < parts.size() / 2; ++n) {
      parts[n] = builder.shuffle(parts[2 * n], parts[2 * n + 1], 2 * lanes_of(parts[2 * n]),
                                 [](int lane) { return lane; });
    }
    parts.resize(parts.size() / 2);
  }
  return parts.front();
}

}  // namespace

Value emit_column(Builder& builder, std::span<const Value> rows, Value lane) {
  // Every target shuffles cheaply within 16 bytes, so square blocks of that width lie side by side.
  const int width = lanes_of(rows.front());
  const int lanes = static_cast<int>(rows.size());
  std::vector<Value> vectors;
  for (int row = 0; row < width; ++row) {
    std::vector<Value> parts;
    for (int block = 0; block < lanes; block += width) {
      parts.push_back(rows[block + row]);
    }
    vectors.push_back(concatenate(builder, parts));
  }
  // Each round interleaves pairs of vectors, in ever longer pieces, and keeps the half that has the
  // column.
  const int column = static_cast<int>(builder.constant_of(lane).value());
  for (int piece = 1; piece < width; piece *= 2) {
    const int half = (column & width / 2 / piece) != 0 ? width / 2 : 0;
    for (size_t n = 0; n < vectors.size() / 2; ++n) {
      vectors[n] = builder.shuffle(vectors[2 * n], vectors[2 * n + 1], lanes, [&](int result) {
        const int place = result % width;
        const int source = result - place + half + place / (2 * piece) * piece + place % piece;
        return source + (place / piece % 2) * lanes;
      });
    }
    vectors.resize(vectors.size() / 2);
  }
  return vectors.front();
}

}  // namespace weft::codegen

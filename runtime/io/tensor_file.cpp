#include "runtime/io/tensor_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <functional>
#include <new>
#include <optional>
#include <utility>

#include "runtime/io/frostt.h"
#include "runtime/io/matrix_market.h"
#include "runtime/io/npy.h"

namespace weft::io {
namespace {

enum class Syntax : uint8_t { Npy, MatrixMarket, Frostt };

struct FileKind {
  std::string_view ending;
  Syntax syntax;
  bool is_compressed = false;
};

constexpr auto file_kinds = std::to_array<FileKind>({
    {".npy", Syntax::Npy},
    {".mtx", Syntax::MatrixMarket},
    {".tns", Syntax::Frostt},
    {".mtx.gz", Syntax::MatrixMarket, true},
    {".tns.gz", Syntax::Frostt, true},
});

std::optional<FileKind> kind_of(std::string path) {
  std::ranges::transform(path, path.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto* found = std::ranges::find_if(
      file_kinds, [&](const FileKind& kind) { return path.ends_with(kind.ending); });
  return found == file_kinds.end() ? std::nullopt : std::optional(*found);
}

/// A name with none of the endings, such as that of a pipe, is taken for a .npy file's.
FileKind kind_or_npy(const std::string& path) {
  return kind_of(path).value_or(file_kinds[0]);
}

/// Runs `step`, and has its errors name the file.
template <class Step>
auto about(const std::string& path, Step step) {
  try {
    return step();
  } catch (const LocatedError&) {
    throw;
  } catch (const Error& error) {
    throw LocatedError(fmt::format("{}: error: {}", path, error.what()), error.status());
  } catch (const std::bad_alloc&) {
    throw LocatedError(fmt::format("{}: error: it does not fit in memory", path),
                       WEFT_OUT_OF_MEMORY);
  }
}

template <class Contents>
std::string encode_text(const FileKind& kind, const Contents& contents) {
  std::string text =
      kind.syntax == Syntax::Frostt ? encode_frostt(contents) : encode_matrix_market(contents);
  return kind.is_compressed ? gzip(text) : std::move(text);
}

}  // namespace

bool is_tensor_file_name(const std::string& path) {
  return kind_of(path).has_value();
}

const std::vector<int64_t>& TensorFile::shape() const {
  const auto* array = std::get_if<Array>(&contents);
  return array != nullptr ? array->shape() : std::get<Entries>(contents).shape;
}

TensorFile read_tensor_file(const std::string& path, weft_dtype dtype, int rank) {
  const Syntax syntax = kind_or_npy(path).syntax;
  if (syntax == Syntax::Npy) {
    return {path, read_npy(path)};
  }
  return about(path, [&]() -> TensorFile {
    const TextFile text(path);
    if (syntax == Syntax::Frostt) {
      return {path, read_frostt(text, dtype, rank), false};
    }
    TensorFile file{path, read_matrix_market(text, dtype)};
    std::visit([&](auto& contents) { fit_rank(contents, rank); }, file.contents);
    return file;
  });
}

void set_shape(TensorFile& file, const std::vector<int64_t>& shape) {
  if (file.states_shape ? shape != file.shape()
                        : !std::ranges::equal(file.shape(), shape, std::less_equal())) {
    throw Error(fmt::format("{}: error: its {} {}, which does not fit the shape {}", file.path,
                            file.states_shape ? "shape is" : "indices reach",
                            bracketed(file.shape()), bracketed(shape)),
                WEFT_BAD_SHAPE);
  }
  if (!file.states_shape) {
    std::get<Entries>(file.contents).shape = shape;
  }
}

Array to_dense(TensorFile file, weft_dtype dtype) {
  return about(file.path, [&] {
    if (auto* array = std::get_if<Array>(&file.contents)) {
      return convert(std::move(*array), dtype);
    }
    return to_array(convert(sum_duplicates(std::get<Entries>(std::move(file.contents))), dtype),
                    int64_t{0});
  });
}

SparseArray to_sparse(TensorFile file, const SparseType& type) {
  return about(file.path, [&] {
    if (auto* array = std::get_if<Array>(&file.contents)) {
      return SparseArray(type, entries_of(convert(std::move(*array), type.dtype), type.fill));
    }
    return SparseArray(type, std::get<Entries>(std::move(file.contents)));
  });
}

void require_writable(const std::string& path, int rank, const Number& fill) {
  const Syntax syntax = kind_or_npy(path).syntax;
  if (syntax == Syntax::MatrixMarket && rank > 2) {
    throw Error(fmt::format(
        "{}: error: a Matrix Market file cannot hold a tensor of rank {}; use .tns or .npy", path,
        rank));
  }
  if (syntax != Syntax::Npy && std::visit([](auto value) { return value != 0; }, fill)) {
    throw Error(fmt::format(
        "{}: error: this kind of file cannot hold the fill {}, since an entry that it leaves out "
        "is 0; use .npy",
        path, std::visit([](auto value) { return fmt::format("{}", value); }, fill)));
  }
}

std::string encode_tensor_file(const std::string& path, const Array& array) {
  require_writable(path, static_cast<int>(array.shape().size()));
  const FileKind kind = kind_or_npy(path);
  return about(path, [&] {
    return kind.syntax == Syntax::Npy ? encode_npy(array) : encode_text(kind, array);
  });
}

std::string encode_tensor_file(const std::string& path, const Entries& entries,
                               const Number& fill) {
  require_writable(path, static_cast<int>(entries.shape.size()), fill);
  const FileKind kind = kind_or_npy(path);
  return about(path, [&] {
    return kind.syntax == Syntax::Npy ? encode_npy(to_array(entries, fill))
                                      : encode_text(kind, entries);
  });
}

}  // namespace weft::io

#include "runtime/io/tensor_file.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <functional>

#include "runtime/io/files.h"
#include "runtime/io/text_file.h"

namespace weft::io {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using Reals = std::vector<double>;

constexpr weft_dtype f64 = dtype_of<double>();
constexpr weft_dtype i64 = dtype_of<int64_t>();

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

Reals reals(const Array& array) {
  const Array wide = convert(array, f64);
  return {wide.elements<double>().begin(), wide.elements<double>().end()};
}

Array dense(const std::string& path, weft_dtype dtype = f64, int rank = 2) {
  return to_dense(read_tensor_file(path, dtype, rank), dtype);
}

std::string matrix(const std::string& kind, const std::string& rest) {
  return "%%MatrixMarket matrix " + kind + "\n" + rest;
}

std::string general(const std::string& rest) {
  return matrix("coordinate real general", rest);
}

class TensorFiles : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { fs::remove_all(folder_); }

  std::string file(const std::string& name, const std::string& contents) const {
    write_files({{folder_ + "/" + name, contents}});
    return folder_ + "/" + name;
  }

 private:
  std::string folder_ = testing::TempDir() + "weft-tensors-XXXXXX";
};

TEST_F(TensorFiles, ReadsAsPeopleSaveThem) {
  const std::string clean = general("2 2 3\n1 1 1500\n2 1 -0.25\n2 2 3\n");
  std::string utf16 = "\xff\xfe";
  for (const char c : clean) {
    utf16 += {c, '\0'};
  }
  for (
      const std::string& text : {
          clean,
          gzip(clean),
          utf16,
          "\xef\xbb\xbf" + clean + "\x1a",
          "%%MATRIXMARKET MATRIX Coordinate REAL General\r\n% c\r\n\r\n2 2 3\r\n2 2 3\r\n1 1 1.5E3\r\n2 1 -.25"s,
          "%%MatrixMarket matrix coordinate real general\r2 2 3\r1 1 1500\r2 1 -0.25\r2 2 3\r"s,
          general(
              "\n 2\t2\t3 \n\n1\t1\t1.5D+03\n% between\n  \n2 1 -2.5-001 % after\n+2 2.0 +3.\n\n"),
          general("2 2 5\n1 1 1000\n2 2 3\n1 1 5d2\n2 1 -0.25\n2 1 1e-400\n"),
          matrix("array real general", "2 2\n1500\n-0.25\n0\n3\n"),
      }) {
    EXPECT_THAT(reals(dense(file("a.mtx", text))), ElementsAre(1500, 0, -0.25, 3)) << text;
  }
  EXPECT_THAT(reals(dense(file("a.TNS", "# c\r\n1 1 1.5d3\r\n\r\n2\t2\t3\r\n2.0e0 1 -0.25"))),
              ElementsAre(1500, 0, -0.25, 3));
}

TEST_F(TensorFiles, ExpandsSymmetries) {
  const std::vector<std::pair<std::string, Reals>> cases{
      {matrix("coordinate pattern symmetric", "2 2 2\n2 1\n2 2\n"), {0, 1, 1, 1}},
      {matrix("coordinate integer skew-symmetric", "2 2 1\n2 1 5\n"), {0, -5, 5, 0}},
      {matrix("coordinate real hermitian", "2 2 1\n1 2 5\n"), {0, 5, 5, 0}},
      {matrix("array real symmetric", "2 2\n1\n2\n3\n"), {1, 2, 2, 3}},
      {matrix("array real skew-symmetric", "3 3\n1\n2\n3\n"), {0, -1, -2, 1, 0, -3, 2, 3, 0}},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_EQ(reals(dense(file("a.mtx", text))), expected) << text;
    EXPECT_EQ(reals(dense(file("a.mtx", text), i64)), expected) << text;
  }
}

TEST_F(TensorFiles, RefusesWithPlaceAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", ":1:1: error: a Matrix Market file must start with a banner"},
      {"%%MatrixMarket matrix array real", ":1:33: error: the banner ends before its symmetry"},
      {matrix("coordinate complex general", "1 1 0\n"), ":1:34: error: the values are complex"},
      {matrix("array pattern general", "1 1\n"), "cannot be a pattern"},
      {general("% only\n"), ":2:7: error: the file ends before its size line"},
      {general("2 2\n"), ":2:1: error: the size line must hold 3 numbers"},
      {general("2 -2 0\n"), ":2:3: error: the size `-2` is not a whole number from 0"},
      {matrix("array real symmetric", "2 3\n"), "must be square, not 2 by 3"},
      {general("2 2 1\n1 3 1\n"), ":3:3: error: the index `3` is outside 1 to 2\n  1 3 1\n    ^"},
      {general("2 2 1\n0 1 1\n"), "indices in this kind of file start at 1"},
      {general("2 2 1\n18446744073709551617 1 1\n"), "is outside 1 to 2"},
      {general("2 2 1\n1.5 1 1\n"), "the index `1.5` is not a whole number"},
      {general("2 2 1\n1 1 1,5\n"), ":3:5: error: `1,5` is not a number; put spaces"},
      {general("2 2 1\n1\u00a01 1\n"), "`1??1` has a character that is not printable ASCII"},
      {general("2 2 1\n1 1 1e999\n"), "f64 cannot hold the value `1e999`"},
      {general("2 2 1\n1 1\n"), ":3:4: error: the line ends too soon"},
      {general("2 2 1\n1 1 1 0\n"), ":3:7: error: `0` is one word too many"},
      {general("2 2 1\n1 1 1\n\n2 2 1\n"), ":5:1: error: the size line calls for 1 entries"},
      {general("9 9 9000000000000000000\n1 1 1\n"), ":2:1: error: the size line calls for 9000"},
      {matrix("array real general", "70000000000000 70000000000000\n1\n"), "the file ends after 1"},
      {gzip(general("2 2 0\n")).substr(0, 30), ": error: it is truncated"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(error_of([&] { dense(file("a.mtx", text)); }), HasSubstr(message)) << text;
  }
  EXPECT_THAT(error_of([&] { dense(file("a.tns", "1 1 1\n1 1 1 1\n")); }),
              HasSubstr("a.tns:2:7: error: `1` is one word too many"));
  EXPECT_THAT(error_of([&] { dense(file("a.tns", "2 1 99\n2 1 99\n"), dtype_of<int8_t>()); }),
              HasSubstr("a.tns: error: i8 cannot hold the value 198 at [1, 0]"));
  EXPECT_THAT(error_of([&] { dense(file("a.tns", "1 9223372036854775807\n1 1\n"), i64); }),
              HasSubstr("the entries at [0] add up to more than 64 bits can hold"));
}

TEST_F(TensorFiles, ReadsALargeFileInChunks) {
  constexpr int count = 60000;
  std::string lines;
  for (int entry = count; entry > 0; --entry) {
    lines +=
        std::to_string(entry) + " " + std::to_string(entry) + (entry % 9 == 0 ? "\n \n" : "\n");
  }
  const Array array = dense(file("a.tns", lines), i64, 1);
  ASSERT_EQ(array.size(), count);
  for (int entry = 0; entry < count; ++entry) {
    ASSERT_EQ(array.elements<int64_t>()[entry], entry + 1);
  }
  EXPECT_THAT(error_of([&] { dense(file("a.tns", lines + "1 x\n")); }), HasSubstr(":66667:3:"));
}

TEST_F(TensorFiles, EveryKindOfFileKeepsEveryValue) {
  Array integers(i64, {2, 3});
  std::ranges::copy(std::vector<int64_t>{INT64_MIN, 0, INT64_MAX, 9007199254740993, 0, 0},
                    integers.elements<int64_t>().begin());
  Array large(dtype_of<uint64_t>(), {1, 2});
  large.elements<uint64_t>()[1] = UINT64_MAX;
  Array singles(dtype_of<float>(), {2, 2});
  std::ranges::copy(std::vector<float>{0.1F, -INFINITY, 1e-45F, 3e38F},
                    singles.elements<float>().begin());
  const auto bytes = [](const Array& array) {
    return std::vector(array.data(), array.data() + array.bytes());
  };
  for (const Array& array : {integers, large, singles}) {
    for (const std::string name : {"a.npy", "a.mtx", "a.tns", "a.mtx.gz", "a.tns.gz"}) {
      const std::string path = file(name, encode_tensor_file(name, array));
      EXPECT_EQ(bytes(dense(path, array.dtype())), bytes(array)) << name;

      const SparseArray sparse =
          to_sparse(read_tensor_file(path, array.dtype(), 2), {array.dtype(), "d1 c0"});
      file(name, encode_tensor_file(name, sparse.entries(), int64_t{0}));
      EXPECT_EQ(bytes(dense(path, array.dtype())), bytes(array)) << name;
    }
  }
}

TEST_F(TensorFiles, LeavesOutOnlyADenseFilesFill) {
  const auto stored = [&](const std::string& text, double fill) {
    const TensorFile read = read_tensor_file(file("a.mtx", text), f64, 1);
    return to_sparse(read, {f64, "c0", 32, fill}).entries().coordinates;
  };
  const std::string column = matrix("array real general", "4 1\n0\nnan\ninf\n-0.0\n");
  EXPECT_THAT(stored(column, 0), ElementsAre(1, 2));
  EXPECT_THAT(stored(column, NAN), ElementsAre(0, 2, 3));
  EXPECT_THAT(stored(column, INFINITY), ElementsAre(0, 1, 3));
  EXPECT_THAT(stored(general("1 4 1\n1 3 0\n"), 0), ElementsAre(2));
}

TEST_F(TensorFiles, RefusesWhatAFileCannotHold) {
  EXPECT_THAT(error_of([] { require_writable("a.tns", 2, INFINITY); }),
              HasSubstr("a.tns: error: this kind of file cannot hold the fill inf"));
  EXPECT_THAT(error_of([] { require_writable("a.mtx", 3); }), HasSubstr("rank 3; use .tns"));
  EXPECT_EQ(error_of([] { require_writable("a.npy", 3, INFINITY); }), "no error");

  TensorFile read = read_tensor_file(file("a.tns", "2 3 1\n"), f64, 2);
  EXPECT_THAT(error_of([&] { set_shape(read, {9, 2}); }), HasSubstr("its indices reach [2, 3]"));
  set_shape(read, {4, 3000000000});
  EXPECT_THAT(error_of([&] { to_sparse(read, {f64, "d0 c1"}); }), HasSubstr("`index i64`"));
  EXPECT_THAT(to_sparse(read, {f64, "d0 c1", 64}).shape(), ElementsAre(4, 3000000000));
}

TEST(ConformanceFiles, LoadOrAreRefusedWithAPlace) {
  const char* data = std::getenv("WEFT_DATA");
  const fs::path folder =
      fs::path(data != nullptr ? data : WEFT_SOURCE_DIR "/../shared/data") / "matrix-market";
  if (!fs::is_directory(folder)) {
    GTEST_SKIP() << "there is no " << folder << "; set WEFT_DATA to the folder that has it";
  }
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    const fs::path& path = entry.path();
    if (path.extension() != ".mtx") {
      continue;
    }
    const std::string error = error_of([&] { dense(path); });
    const fs::path expanded = path.parent_path() / (path.stem().string() + "_general.mtx");
    if (path.parent_path().filename() == "invalid" ||
        TextFile(path).text().find(" complex ") != std::string_view::npos) {
      EXPECT_THAT(error, ContainsRegex("\\.mtx:[0-9]+:[0-9]+: error: ")) << path;
    } else if (fs::exists(expanded)) {
      EXPECT_EQ(reals(dense(path)), reals(dense(expanded))) << path;
    } else {
      EXPECT_EQ(error, "no error");
    }
  }
}

}  // namespace
}  // namespace weft::io

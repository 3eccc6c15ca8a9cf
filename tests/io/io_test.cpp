#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>

#include "runtime/io/array.h"
#include "runtime/io/files.h"
#include "runtime/io/npy.h"

namespace weft::io {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

template <class T>
Array array_of(std::vector<int64_t> shape, const std::vector<T>& values) {
  Array array(dtype_of<T>(), std::move(shape));
  std::ranges::copy(values, array.elements<T>().begin());
  return array;
}

template <class To, class From>
std::string conversion_error(From value) {
  return error_of([&] { convert(array_of<From>({}, {value}), dtype_of<To>()); });
}

TEST(Convert, RefusesWhatAnIntegerTypeCannotHold) {
  EXPECT_EQ(
      error_of([] { convert(array_of<int32_t>({2, 2}, {0, 255, 256, 1}), dtype_of<uint8_t>()); }),
      "u8 cannot hold the value 256 at [1, 0]");
  EXPECT_EQ(conversion_error<int32_t>(1.5), "i32 cannot hold the value 1.5");
  EXPECT_EQ(conversion_error<int32_t>(NAN), "i32 cannot hold the value nan");
  EXPECT_EQ(conversion_error<uint64_t>(-1), "u64 cannot hold the value -1");
  EXPECT_EQ(conversion_error<bool>(2), "bool cannot hold the value 2");
  EXPECT_EQ(conversion_error<int8_t>(-129), "i8 cannot hold the value -129");
  EXPECT_THAT(conversion_error<int64_t>(0x1p63), HasSubstr("cannot hold"));
  EXPECT_THAT(conversion_error<int64_t>(uint64_t{1} << 63), HasSubstr("cannot hold"));
}

TEST(Convert, KeepsTheEdgesOfEachType) {
  const auto converted = [](auto value, weft_dtype dtype) {
    return convert(array_of<decltype(value)>({}, {value}), dtype).at(0);
  };
  EXPECT_EQ(converted(-0x1p63, dtype_of<int64_t>()), Number(INT64_MIN));
  EXPECT_EQ(converted(INT64_MAX, dtype_of<uint64_t>()), Number(uint64_t{INT64_MAX}));
  EXPECT_EQ(converted(-128, dtype_of<int8_t>()), Number(int64_t{-128}));
  EXPECT_EQ(converted(1e300, dtype_of<Float16>()), Number(double{INFINITY}));
  // Just above a tie, by less than a double can tell.
  EXPECT_EQ(converted((int64_t{257} << 52) + 1, dtype_of<BFloat16>()), Number(258 * 0x1p52));
}

TEST(Array, RefusesImpossibleShapes) {
  EXPECT_THAT(error_of([] { Array(dtype_of<float>(), {2, -1}); }), HasSubstr("negative"));
  EXPECT_THAT(error_of([] { Array(dtype_of<float>(), {1L << 40, 1L << 40}); }),
              HasSubstr("not enough memory"));
  EXPECT_EQ(Array(dtype_of<float>(), {1L << 40, 1L << 40, 0}).size(), 0);
}

class Files : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { fs::remove_all(folder_); }

  std::string path(const std::string& name) const { return folder_ + "/" + name; }
  std::string create(const std::string& name, const std::string& contents) const {
    std::ofstream(path(name), std::ios::binary) << contents;
    return path(name);
  }
  std::string contents(const std::string& name) const {
    std::ifstream file(path(name), std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }
  auto file_count() const { return std::distance(fs::directory_iterator(folder_), {}); }

 private:
  std::string folder_ = testing::TempDir() + "weft-io-XXXXXX";
};

std::string npy(const std::string& header, const std::string& data, char version = 1) {
  const std::string length =
      static_cast<char>(header.size()) + std::string(version == 1 ? 1 : 3, 0);
  return "\x93NUMPY"s + version + '\0' + length + header + data;
}

std::string header(const std::string& type, const std::string& shape) {
  return "{'descr': " + type + ", 'fortran_order': False, 'shape': " + shape + ", }\n";
}

TEST_F(Files, NpyKeepsEveryTypeAndShape) {
  for (const auto& [name, dtype] : runtime::dtypes) {
    for (const Array& source : {array_of<int32_t>({}, {1}), array_of<int32_t>({3}, {1, 0, 1}),
                                array_of<int32_t>({2, 0, 3}, {})}) {
      const Array read = read_npy(create("a.npy", encode_npy(convert(source, dtype))));
      EXPECT_EQ(read.dtype(), dtype == dtype_of<BFloat16>() ? dtype_of<float>() : dtype) << name;
      EXPECT_EQ(encode_npy(convert(read, source.dtype())), encode_npy(source)) << name;
    }
  }
}

TEST_F(Files, NpyIsWrittenAsNumPyReadsIt) {
  std::string padded = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  padded.resize(117, ' ');
  EXPECT_EQ(encode_npy(array_of<int16_t>({2}, {1, 258})), npy(padded + "\n", "\1\0\2\1"s));
}

TEST_F(Files, NpyReadsEitherOrderInEveryVersion) {
  const std::string unusual = R"({"shape":(2L,3L),"fortran_order":True,"descr":">i2"})";
  for (const char version : {'\1', '\2', '\3'}) {
    const Array array =
        read_npy(create("a.npy", npy(unusual, "\0\1\0\4\0\2\0\5\0\3\1\0"s, version)));
    EXPECT_THAT(array.shape(), ElementsAre(2, 3));
    EXPECT_TRUE(std::ranges::equal(array.elements<int16_t>(), std::array{1, 2, 3, 4, 5, 256}));
  }
}

TEST_F(Files, NpyRefusalsNameTheFileAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "it is empty"},
      {"1,2,3\n4,5,6\n", "not a .npy file"},
      {"PK\3\4....", "zip archive"},
      {"\x93NUMPY\1", "ends inside its header"},
      {npy("{}", "", 4), "version 4.0"},
      {"\x93NUMPY\2\0\xff\xff\xff\xff"s, "claims 4294967295 bytes"},
      {npy("{}", ""), "has no 'descr'"},
      {npy("{'descr' '<f4'}", ""), "expected `:` at `'<f4'}`"},
      {npy(header("'<c8'", "()"), ""), "complex numbers ('<c8')"},
      {npy(header("'|O'", "()"), ""), "Python objects"},
      {npy(header("[('a', '<f4')]", "()"), ""), "structured array"},
      {npy(header("'<f16'", "()"), ""), "at most 64 bits"},
      {npy(header("'<f4'", "(-1,)"), ""), "expected an extent"},
      {npy(header("'<f4'", "(99999999999999999999,)"), ""), "expected an extent"},
      {npy(header("'<f4'", "(4294967296, 4294967296)"), ""), "which no file can hold"},
      {npy(header("'<f4'", "(1000000000000,)"), "1234"), "4000000000000 bytes, but only 4 follow"},
      {npy(header("'|u1'", "(2,)"), "123"), "goes on after the 2 bytes"},
      {npy(header("'|u1'", "(1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1)"), "1"), "rank 17"},
  };
  for (const auto& [bytes, cause] : cases) {
    const std::string file = create("bad.npy", bytes);
    EXPECT_THAT(error_of([&] { read_npy(file); }),
                AllOf(testing::StartsWith(file + ": error: "), HasSubstr(cause)));
  }
  EXPECT_THAT(error_of([&] { read_npy(path("absent.npy")); }), HasSubstr("No such file"));
  EXPECT_THAT(error_of([&] { read_npy(path("")); }), HasSubstr("Is a directory"));
}

TEST_F(Files, PassThroughPipes) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  write_files({{"/dev/fd/" + std::to_string(ends[1]), encode_npy(array_of<double>({1}, {2.5}))}});
  close(ends[1]);
  EXPECT_EQ(read_npy("/dev/fd/" + std::to_string(ends[0])).at(0), Number(2.5));
  close(ends[0]);
}

TEST_F(Files, StayAsTheyWereWhenAnyCannotBeWritten) {
  const std::string kept = create("kept", "old");
  fs::create_symlink("kept", path("alias"));
  fs::create_symlink("loop", path("loop"));
  const std::vector<std::pair<std::string, std::string>> cases{
      {path("absent/b"), "No such file"}, {path("."), "Is a directory"},
      {path("alias"), "two outputs"},     {path("loop"), "symbolic links"},
      {"/dev/full", "No space left"},
  };
  for (const auto& failing : cases) {
    const std::vector<OutputFile> files{
        {kept, "new"}, {path("fresh"), "new"}, {failing.first, "x"}};
    EXPECT_THAT(error_of([&] { write_files(files); }),
                AllOf(testing::StartsWith(failing.first), HasSubstr(failing.second)));
    EXPECT_EQ(contents("kept"), "old");
    EXPECT_EQ(file_count(), 3);
  }
}

TEST_F(Files, KeepTheirLinksAndPermissions) {
  const fs::perms mode = fs::perms::owner_all | fs::perms::group_read;
  fs::permissions(create("target", "old"), mode);
  fs::create_symlink("target", path("link"));
  fs::create_symlink("future", path("dangling"));
  write_files({{path("link"), "new"}, {path("dangling"), "made"}});
  EXPECT_TRUE(fs::is_symlink(path("link")));
  EXPECT_EQ(contents("target"), "new");
  EXPECT_EQ(contents("future"), "made");
  EXPECT_EQ(fs::status(path("target")).permissions(), mode);
  EXPECT_EQ(file_count(), 4);
}

}  // namespace
}  // namespace weft::io

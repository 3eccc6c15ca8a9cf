// `--weights`, and the safetensors files that it reads.
#include <string>

#include "tests/tools/workspace.h"

namespace weft::tools {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

std::string entry(const std::string& name, const std::string& type, const std::string& shape,
                  int begin, int end) {
  return '"' + name + R"(":{"dtype":")" + type + R"(","shape":[)" + shape +
         R"(],"data_offsets":[)" + std::to_string(begin) + "," + std::to_string(end) + "]}";
}

/// Its data is 1 and -2 in `f16`, and then 3 in `bf16`.
std::string file_with(const std::string& header) {
  std::string length(8, '\0');
  length[0] = static_cast<char>(header.size() % 256);
  length[1] = static_cast<char>(header.size() / 256);
  return length + header + "\x00\x3c\x00\xc0\x40\x40"s;
}

class Weights : public Workspace {
 protected:
  void SetUp() override {
    Workspace::SetUp();
    write("k.weft",
          "kernel k(const fc_weight: f32[N], gain: f32) -> (y: f32[N]) { y[i] = fc_weight[i] * "
          "gain }");
  }

  const std::string weight_ = entry("fc.weight", "F16", "2", 0, 4);
};

TEST_F(Weights, GiveTheInputsThatAreNotGivenOtherwise) {
  write("w.safetensors", file_with(R"({"__metadata__":{"format":"pt"},)" + weight_ + "," +
                                   entry("gain", "BF16", "", 4, 6) + "," +
                                   entry("unused", "F8_E4M3", "0", 6, 6) + "}  "));
  EXPECT_EQ(succeed("run k.weft --weights w.safetensors"), "y: f32[2] = [3, -6]\n");
  EXPECT_EQ(succeed("run k.weft gain=10 --weights w.safetensors"), "y: f32[2] = [10, -20]\n");
}

TEST_F(Weights, AreRefusedWithTheCause) {
  const auto only = [](const std::string& entries) { return file_with("{" + entries + "}"); };
  for (const auto& [contents, expected] : std::vector<std::pair<std::string, const char*>>{
           {"", "w.safetensors: error: this is not a safetensors file"},
           {"version https://git-lfs", "this is not a safetensors file"},
           {only(weight_).substr(0, 20), "the file ends inside its header"},
           {file_with("{\"fc"), "its header is not a JSON object"},
           {only("\"a\":3"), "`a` lacks a valid `dtype`, `shape` or `data_offsets`"},
           {only(entry("fc.weight", "F16", "-2", 0, 4)), "`fc.weight` lacks a valid"},
           {only(entry("fc.weight", "F16", "4", 0, 8)), "the file ends before all of `fc.weight`"},
           {only(entry("fc.weight", "F16", "4000000000,4000000000", 0, 4)),
            "has 4 bytes, which does not fit its shape"},
           {only(entry("fc.weight", "F8_E4M3", "2", 0, 2)), "has the type `F8_E4M3`"},
           {only(entry("fc.weight", "F16", "1,2", 0, 4)),
            "`fc_weight` is declared with rank 1, but w.safetensors has shape [1, 2]"},
           {only(weight_ + "," + entry("fc/weight", "F16", "1", 4, 6)),
            "has both `fc.weight` and `fc/weight`"},
           {only(entry("other", "F16", "2", 0, 4)),
            "w.safetensors has none of the inputs of `k`"}}) {
    write("w.safetensors", contents);
    const Result result = weft("run k.weft gain=1 --weights w.safetensors");
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.errors, HasSubstr(expected));
  }
  EXPECT_THAT(weft("run k.weft --weights gone").errors,
              HasSubstr("gone: error: cannot read the file"));
}

}  // namespace
}  // namespace weft::tools

#include "dsl/code_cache.h"

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <set>
#include <thread>

#include "codegen/llvm/targets.h"
#include "dsl/build_identity.h"
#include "dsl/code_key.h"
#include "frontend/check/check.h"
#include "frontend/parse/parse.h"
#include "ir/print_syntax.h"
#include "runtime/io/array.h"
#include "tests/tune/scratch_folder.h"

namespace weft::test {
namespace {

using driver::CodeCache;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

syntax::Kernel parsed(const std::string& text, const std::string& file = "a.weft") {
  return frontend::parse(std::make_shared<const ir::SourceFile>(ir::SourceFile{file, text}))
      .kernels.at(0);
}

class Cache : public ScratchFolder {
 protected:
  /// What the cached code of a kernel that gives `number` gives.
  int32_t result_of(CodeCache& cache, int number) {
    const std::string text = fmt::format("kernel give() -> (y: i32) {{ y = {} }}", number);
    const ir::Program program = frontend::check(parsed(text));
    const driver::Executable executable = cache.load(text, program, target, [&] {
      ++compilations;
      return driver::compile(program, {}, {.target = target});
    });
    const io::Array result(dtype_of<int32_t>(), {});
    const weft_tensor descriptor = result.descriptor();
    executable.call(std::array<const void*, 1>{&descriptor});
    return result.elements<int32_t>()[0];
  }

  int32_t in_new_process(int number, CodeCache::Limits limits = {}) {
    CodeCache cache(folder, limits, warn);
    return result_of(cache, number);
  }

  const ir::Target target = codegen::target_named("host");
  std::atomic<int> compilations = 0;
};

TEST_F(Cache, CompilesOnceForAllThreads) {
  CodeCache cache(std::nullopt, {}, warn);
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 8; ++thread) {
    threads.emplace_back([&, thread] { EXPECT_EQ(result_of(cache, thread % 2), thread % 2); });
  }
  threads.clear();
  EXPECT_EQ(compilations, 2);
}

TEST_F(Cache, ForgetsWhatWasUsedLongestAgo) {
  CodeCache cache(std::nullopt, {.kernels_in_memory = 2}, warn);
  for (const int number : {1, 2, 1, 3, 1}) {
    EXPECT_EQ(result_of(cache, number), number);
  }
  EXPECT_EQ(compilations, 3);
  result_of(cache, 2);
  EXPECT_EQ(compilations, 4);
}

TEST_F(Cache, KeepsNoFailure) {
  CodeCache cache(folder, {}, warn);
  const auto refuse = []() -> driver::Compilation { throw ir::Error({}, "refused"); };
  EXPECT_THROW(cache.load("key", {}, target, refuse), ir::Error);
  EXPECT_THROW(cache.load("key", {}, target, refuse), ir::Error);
  EXPECT_THAT(files(), IsEmpty());
}

TEST_F(Cache, ServesLaterProcessesAndMendsDamage) {
  EXPECT_EQ(in_new_process(7), 7);
  EXPECT_EQ(in_new_process(7), 7);
  EXPECT_EQ(compilations, 1);

  std::string contents = contents_of(files().at(0));
  contents[contents.size() - 100] ^= 1;
  overwrite(files().at(0), contents);
  EXPECT_EQ(in_new_process(7), 7);
  EXPECT_EQ(in_new_process(7), 7);
  EXPECT_EQ(compilations, 2);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("damaged")));
}

TEST_F(Cache, NeverRunsTheCodeOfAnotherKeyOrBuild) {
  in_new_process(1);
  const std::filesystem::path first = files().at(0);
  ASSERT_THAT(driver::build_identity(), HasSubstr("libLLVM"));
  EXPECT_THAT(contents_of(first), HasSubstr(driver::build_identity()));
  in_new_process(2);
  overwrite(first, contents_of(files()[files()[0] == first ? 1 : 0]));
  EXPECT_EQ(in_new_process(1), 1);
}

TEST_F(Cache, IsBoundedOnDisk) {
  in_new_process(0);
  const uintmax_t bytes = std::filesystem::file_size(files().at(0));
  for (int number = 1; number < 5; ++number) {
    in_new_process(number, {.bytes_on_disk = bytes * 5 / 2});
  }
  EXPECT_THAT(files(), SizeIs(2));
}

TEST(CodeKey, ChangesWithAllThatTheCodeDependsOn) {
  const std::string text =
      "kernel f(A: f32[N, N] as csr, s: f32) -> (y: f32[N]) { y[i] = A[i, 0] }";
  const driver::Options plain{.target = codegen::target_named("x86-64-v3")};
  const auto key = [&](
                       const syntax::Kernel& kernel, const driver::Options& options,
                       const std::function<void(ir::Program&)>& change = [](auto&) {}) {
    ir::Program program = frontend::check(kernel);
    change(program);
    return driver::code_key(to_string(kernel), kernel, program, options);
  };
  const auto fixing = [](double value) {
    return [=](ir::Program& p) {
      p.fixed[p.parameters[1]] = ir::real_constant(ir::Scalar::F32, value);
    };
  };
  EXPECT_EQ(key(parsed(text), plain), key(parsed(text), plain));
  const std::vector<std::string> keys = {
      key(parsed(text), plain),
      key(parsed(text, "b.weft"), plain),
      key(parsed(std::string(text).insert(text.rfind('A'), " ")), plain),
      key(parsed(text), {.target = codegen::target_named("x86-64-v2")}),
      key(parsed(text), {.target = plain.target, .automatic = false}),
      key(parsed(text), {.target = plain.target, .estimates = {{"N", 3}}}),
      key(parsed(text), plain, fixing(0.0)),
      key(parsed(text), plain, fixing(-0.0)),
      key(parsed(text), plain, [](ir::Program& p) {
        p.tensors.at(p.parameters[0]).format->index_type = ir::Scalar::I64;
      })};
  EXPECT_THAT(std::set(keys.begin(), keys.end()), SizeIs(keys.size()));
}

}  // namespace
}  // namespace weft::test

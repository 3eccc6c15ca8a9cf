// Runs the examples of README.md and docs/*.md. What is done with a block depends on its fence:
//
//   weft           It is checked and compiled, with its schedule. A schedule alone applies to the
//                  last kernel of that name on the page.
//   weft gpu       The same, for the target `cuda-sim`.
//   weft refused   It must fail, with the message that a `text` block after it shows.
//   cpp            A whole program is built and run, and must print what a `text` block after it
//                  shows. Bare statements are first put inside a `main`. It may include the header
//                  of a kernel on the page.
//   c              The same, if it has a `main`.
//   console        Each `$ command` is run, and must print the lines under it, in which `...`
//                  stands for anything. With `needs=TOOL`, it is left out where that is missing.
//   sh             Commands that build, install or measure Weft itself, which take too long to run
//                  here. They must parse, and name only commands that `./dev` has.
//   python         tests/python/test_docs.py runs these.
//   text           Not code.
//
// A block whose first line is a comment with a file's name is written to that file, for the page's
// commands to use. Any other block fails the test, so no example goes unchecked.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <regex>

#include "codegen/llvm/targets.h"
#include "dsl/executable.h"
#include "dsl/ops/library.h"
#include "frontend/check/check.h"
#include "frontend/parse/parse.h"
#include "tests/cmake/project.h"
#include "tests/docs/pages.h"
#include "tests/sanitizer.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

bool has_main(const std::string& source) {
  return source.find("int main(") != std::string::npos;
}

std::string as_program(const std::string& source) {
  if (has_main(source)) {
    return source;
  }
  std::string includes = "#include <weft/weft.h>\n";
  std::string body = "using namespace weft;\n";
  for (const std::string& line : lines_of(source)) {
    (line.starts_with("#include") ? includes : body) += line + "\n";
  }
  return includes + (source.find("weft_kernels(") != std::string::npos
                         ? body + "int main() { weft_kernels().at(0).jit(); }\n"
                         : "int main() {\n" + body + "}\n");
}

/// Whether some line of `output` has the parts of `shown` that lie between its `...`, in order.
bool shows(const std::string& output, const std::string& shown) {
  return std::ranges::any_of(lines_of(output + "\n"), [&](const std::string& line) {
    size_t position = 0;
    for (size_t start = 0; start <= shown.size() && position != std::string::npos;) {
      const size_t end = std::min(shown.find("...", start), shown.size());
      position = line.find(shown.substr(start, end - start), position);
      start = end + 3;
    }
    return position != std::string::npos;
  });
}

class Examples : public testing::TestWithParam<std::string> {
 protected:
  void compile_text(const std::string& name, const std::string& text) {
    const frontend::SourceUnit unit = frontend::parse(
        std::make_shared<const ir::SourceFile>(ir::SourceFile{name, text}), {}, ops::text_of);
    EXPECT_FALSE(unit.kernels.empty() && unit.schedules.empty());
    for (const syntax::Kernel& kernel : unit.kernels) {
      programs_[kernel.name.text] = frontend::check(kernel);
      sources_[kernel.name.text] = text;
      compile(kernel.name.text, {});
    }
    for (const auto& [kernel, schedule] : unit.schedules) {
      ASSERT_TRUE(programs_.contains(kernel.text)) << "no kernel " << kernel.text << " above";
      compile(kernel.text, schedule);
    }
  }

  void expect_refusal(const Block& block) {
    const std::string name = block.shown.substr(0, block.shown.find(':'));
    try {
      compile_text(name, block.text);
      ADD_FAILURE() << "it was accepted";
    } catch (const ir::Error& error) {
      for (const std::string& line : lines_of(block.shown)) {
        EXPECT_THAT(error.what(), HasSubstr(line));
      }
    }
  }

  void run_program(const Block& block) const {
    const std::string source = "example." + block.fence;
    std::string lists = R"(
      cmake_minimum_required(VERSION 3.25)
      project(example C CXX)
      find_package(Weft REQUIRED)
      set(CMAKE_CXX_STANDARD 20)
      add_executable(example )" +
                        source + ")\n";
    for (const auto& [kernel, text] : sources_) {
      if (block.text.find("#include \"" + kernel + ".h\"") != std::string::npos) {
        project_.write("program/" + kernel + ".weft", text);
        lists += fmt::format("weft_add_kernel({0} SOURCE {0}.weft)\n", kernel);
        lists += fmt::format("target_link_libraries(example PRIVATE {})\n", kernel);
      }
    }
    const std::string program = as_program(block.text);
    lists += fmt::format("target_link_libraries(example PRIVATE Weft::{})\n",
                         program.find("<weft/weft.h>") != std::string::npos ? "weft" : "runtime");
    project_.write("program/CMakeLists.txt", lists);
    project_.write("program/" + source, program);
    project_.output_of(R"(cmake -S program -B built -G Ninja -DWeft_DIR="$WEFT")");
    project_.output_of("cmake --build built");
    EXPECT_THAT(project_.output_of("built/example"), HasSubstr(block.shown));
  }

  void run_commands(const Block& block) const {
    const size_t tool = block.fence.find('=');
    if (tool != std::string::npos &&
        !project_.run("command -v " + block.fence.substr(tool + 1)).succeeded) {
      return;
    }
    const std::string setup = "WEFT_SOURCE=" + Project::quoted(WEFT_SOURCE_DIR) + "; ";
    std::string output;
    for (const std::string& line :
         lines_of(std::regex_replace(block.text, std::regex(R"(\\\n)"), ""))) {
      if (line.starts_with("$ ")) {
        output = project_.output_of(setup + line.substr(2));
      } else {
        EXPECT_TRUE(shows(output, line)) << line << "\nis not in:\n" << output;
      }
    }
  }

  void check_own_commands(const Block& block) const {
    project_.write("commands.sh", block.text);
    project_.output_of("bash -n commands.sh");
    const std::string usage = project_.output_of(Project::quoted(WEFT_SOURCE_DIR "/dev") + " help");
    const std::regex dev_command(R"(^\./dev (\w+( [a-z]+(?= |$))?))");
    for (const std::string& line : lines_of(block.text)) {
      EXPECT_FALSE(line.starts_with("weft ")) << "a `console` block would run this";
      if (std::smatch command; std::regex_search(line, command, dev_command)) {
        EXPECT_THAT(usage, HasSubstr("\n  " + command.str(1)));
      }
    }
  }

  void run(const Block& block) {
    const std::string file = file_named_by(block);
    if (!file.empty()) {
      const bool continues = block.text.find(file + ", continued") != std::string::npos;
      project_.write(file, (continues ? project_.read(file) : "") + block.text);
    }
    target_ = block.fence == "weft gpu" ? "cuda-sim" : "host";
    if (block.fence == "weft" || block.fence == "weft gpu") {
      EXPECT_NO_THROW(compile_text("example.weft", block.text));
    } else if (block.fence == "weft refused") {
      expect_refusal(block);
    } else if (block.fence.starts_with("console")) {
      run_commands(block);
      unbuilt_.clear();
    } else if (block.fence == "sh") {
      check_own_commands(block);
    } else if (block.fence == "text" || block.fence == "python") {
      return;
    } else if (!file.empty()) {
      unbuilt_.push_back(file);
    } else if (block.fence == "cpp" || (block.fence == "c" && has_main(block.text))) {
      run_program(block);
    } else {
      ADD_FAILURE() << "nothing runs this block";
    }
  }

  std::vector<std::string> unbuilt_;  // Sources that no commands have followed yet.

 private:
  void compile(const std::string& kernel, const schedule::Schedule& schedule) const {
    const ir::Target target = codegen::target_named(target_);
    const driver::Options options{.target = target, .verify = true};
    const driver::Executable loaded(driver::compile(programs_.at(kernel), schedule, options),
                                    target);
  }

  Project project_;
  std::string target_;
  std::map<std::string, ir::Program> programs_;
  std::map<std::string, std::string> sources_;
};

TEST_P(Examples, Work) {
  const std::string path = fs::path(WEFT_SOURCE_DIR) / GetParam();
  ASSERT_TRUE(fs::exists(path));
  if (has_address_sanitizer && path.ends_with("/install.md")) {
    GTEST_SKIP() << "this page links the runtime by hand, with no sanitizer";
  }
  for (const Block& block : blocks_of(read_file(path))) {
    const testing::ScopedTrace trace(path.c_str(), block.line, block.fence);
    run(block);
  }
  EXPECT_THAT(unbuilt_, testing::IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Docs, Examples, testing::ValuesIn(pages()), [](const auto& page) {
  std::string name = fs::path(page.param).stem();
  std::ranges::replace(name, '-', '_');
  return name;
});

TEST(Pages, AreSplitIntoBlocks) {
  const std::vector<Block> blocks = blocks_of("a\n```cpp\n// b.cpp\n```\n\n```text\nc\n```\n");
  ASSERT_EQ(blocks.size(), 2);
  EXPECT_EQ(file_named_by(blocks[0]), "b.cpp");
  EXPECT_EQ(blocks[0].shown, "c\n");
}

TEST(Pages, MayLeaveOutPartsOfALine) {
  EXPECT_TRUE(shows("one\ntwo three four", "two...four"));
  EXPECT_FALSE(shows("two\nfour", "two...four"));
  EXPECT_FALSE(shows("four two", "two...four"));
}

}  // namespace
}  // namespace weft::test

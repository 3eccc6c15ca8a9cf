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
//   console        Each `$ command` is run, and must print the lines under it.
//
// A block whose first line is a comment with a file's name is written to that file, for the page's
// commands to use. Any other fence, such as `sh` or `cpp fragment`, is left alone.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>

#include "codegen/llvm/targets.h"
#include "dsl/executable.h"
#include "dsl/ops/library.h"
#include "frontend/check/check.h"
#include "frontend/parse/parse.h"
#include "tests/cmake/project.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

struct Block {
  std::string fence;
  std::string text;
  int line = 0;
  std::string shown;  // The `text` block that follows it directly.
};

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    lines.push_back(line);
  }
  return lines;
}

std::vector<Block> blocks_of(const std::string& page) {
  std::vector<Block> blocks;
  std::optional<Block> open;
  bool follows_block = false;
  int number = 0;
  for (const std::string& line : lines_of(page)) {
    ++number;
    if (!open && line.starts_with("```")) {
      open = Block{.fence = line.substr(3), .line = number};
    } else if (!open) {
      follows_block = follows_block && line.empty();
    } else if (line != "```") {
      open->text += line + "\n";
    } else {
      if (follows_block && open->fence == "text") {
        blocks.back().shown = open->text;
      }
      blocks.push_back(*std::exchange(open, std::nullopt));
      follows_block = true;
    }
  }
  return blocks;
}

/// From a first line such as `// main.cpp` or `# CMakeLists.txt, continued`.
std::string file_named_by(const Block& block) {
  std::string comment;
  std::string name;
  std::istringstream(block.text.substr(0, block.text.find_first_of(",\n"))) >> comment >> name;
  return (comment == "#" || comment == "//") && fs::path(name).extension().string().size() > 1
             ? name
             : "";
}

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
    if (block.fence == "cpp") {
      lists += "target_link_libraries(example PRIVATE Weft::weft)\n";
    }
    project_.write("program/CMakeLists.txt", lists);
    project_.write("program/" + source, as_program(block.text));
    project_.output_of(R"(cmake -S program -B built -G Ninja -DWeft_DIR="$WEFT")");
    project_.output_of("cmake --build built");
    EXPECT_THAT(project_.output_of("built/example"), HasSubstr(block.shown));
  }

  void run_commands(const Block& block) const {
    std::string output;
    for (const std::string& line : lines_of(block.text)) {
      if (line.starts_with("$ ")) {
        output = project_.output_of(line.substr(2));
      } else {
        EXPECT_THAT(output, HasSubstr(line));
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
    } else if (file.empty() &&
               (block.fence == "cpp" || (block.fence == "c" && has_main(block.text)))) {
      run_program(block);
    } else if (block.fence == "console") {
      run_commands(block);
    }
  }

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
  for (const Block& block : blocks_of(read_file(path))) {
    const testing::ScopedTrace trace(path.c_str(), block.line, block.fence);
    run(block);
  }
}

std::vector<std::string> pages() {
  std::vector<std::string> paths = {"README.md"};
  for (const fs::directory_entry& entry : fs::directory_iterator(WEFT_SOURCE_DIR "/docs")) {
    if (entry.path().extension() == ".md") {
      paths.push_back("docs" / entry.path().filename());
    }
  }
  std::ranges::sort(paths);
  return paths;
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

}  // namespace
}  // namespace weft::test

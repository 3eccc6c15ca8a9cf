#include "tools/statistics_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "ir/limits.h"
#include "runtime/io/text_file.h"

namespace weft::tools {
namespace {

using schedule::Statistics;
using Words = std::vector<std::string_view>;

constexpr std::string_view version = "1";

/// The words of the next line that has any. A `#` starts a comment.
Words next_line(std::string_view& text) {
  constexpr std::string_view blanks = " \t\r";
  Words words;
  while (words.empty() && !text.empty()) {
    std::string_view line = text.substr(0, text.find_first_of("#\n"));
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
    for (size_t start = 0; (start = line.find_first_not_of(blanks)) != std::string_view::npos;) {
      words.push_back(line.substr(start, line.find_first_of(blanks, start) - start));
      line.remove_prefix(start + words.back().size());
    }
  }
  return words;
}

class Reader {
 public:
  explicit Reader(const std::string& path) : file_(path), rest_(file_.text()) {}

  Statistics read() {
    read_heading();
    Statistics statistics;
    const Words shape = expect("shape");
    for (const double extent : numbers_of(shape)) {
      if (extent > ir::max_extent || extent != std::floor(extent)) {
        file_.refuse(shape[statistics.dimensions.size() + 1],
                     "an extent is a whole number up to 2^46");
      }
      statistics.dimensions.push_back({.extent = extent});
    }
    if (statistics.dimensions.empty() || statistics.dimensions.size() > ir::max_rank) {
      file_.refuse(shape[0], fmt::format("a shape has from 1 to {} extents", ir::max_rank));
    }
    const Words entries = expect("entries");
    if (entries.size() != 2) {
      file_.refuse(entries[0], "`entries` takes one number");
    }
    statistics.entries.likely = statistics.entries.most = numbers_of(entries)[0];
    read_facts(statistics);
    return statistics;
  }

 private:
  void read_heading() {
    const Words words = next_line(rest_);
    if (words.size() != 3 || words[0] != "weft" || words[1] != "statistics") {
      file_.refuse(
          words.empty() ? file_.text() : words[0],
          fmt::format("expected `weft statistics {}`, as `weft statistics` writes", version));
    }
    if (words[2] != version) {
      file_.refuse(words[2], fmt::format("this Weft reads version {} of statistics, not {}",
                                         version, io::quoted(words[2])));
    }
    last_ = words[2];
  }

  Words expect(std::string_view word) {
    Words words = next_line(rest_);
    if (words.empty() || words[0] != word) {
      file_.refuse(words.empty() ? last_ : words[0], fmt::format("expected a line of `{}` {}", word,
                                                                 words.empty() ? "next" : "here"));
    }
    last_ = words.back();
    return words;
  }

  void read_facts(Statistics& statistics) {
    std::set<std::pair<std::string_view, double>> seen;
    for (Words words; !(words = next_line(rest_)).empty();) {
      const std::vector<double> numbers = numbers_of(words);
      if (const std::string mistake = state_fact(statistics, words[0], numbers); !mistake.empty()) {
        file_.refuse(words[0], mistake);
      }
      if (!seen.emplace(words[0], words[0] == "blocks" ? numbers[0] : 0).second) {
        file_.refuse(words[0], fmt::format("{} is given twice", io::quoted(words[0])));
      }
    }
  }

  std::vector<double> numbers_of(const Words& words) const {
    std::vector<double> numbers;
    for (const std::string_view word : std::span(words).subspan(1)) {
      double number = -1;
      if (std::from_chars(word.begin(), word.end(), number).ptr != word.end() ||
          !(number >= 0 && number <= schedule::greatest_count)) {
        file_.refuse(word,
                     fmt::format("expected a number from 0 to 2^62, not {}", io::quoted(word)));
      }
      numbers.push_back(number);
    }
    return numbers;
  }

  io::TextFile file_;
  std::string_view rest_;
  std::string_view last_;  // The last word that was read.
};

}  // namespace

std::string statistics_file_text(const Statistics& statistics) {
  return fmt::format("weft statistics {}\n{}", version, to_string(statistics));
}

Statistics read_statistics_file(const std::string& path) {
  return Reader(path).read();
}

}  // namespace weft::tools

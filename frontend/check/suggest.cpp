#include "frontend/check/suggest.h"

#include <algorithm>
#include <cctype>

namespace weft::frontend {
namespace {

constexpr size_t longest_compared = 64;

bool same_letter(char a, char b) {
  return std::tolower(static_cast<unsigned char>(a)) == std::tolower(static_cast<unsigned char>(b));
}

/// Counts insertions, deletions, replacements and swaps of neighbours. Case is free.
size_t edit_distance(const std::string& a, const std::string& b) {
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      const size_t replaced = cost[i - 1][j - 1] + (same_letter(a[i - 1], b[j - 1]) ? 0 : 1);
      cost[i][j] = std::min({replaced, cost[i - 1][j] + 1, cost[i][j - 1] + 1});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

}  // namespace

std::string suggest(const std::string& name, const std::vector<std::string>& candidates,
                    const std::string& otherwise) {
  std::string remedy = otherwise;
  size_t too_far = name.size() / 3 + 1;
  for (const std::string& candidate : candidates) {
    if (candidate == name || std::max(name.size(), candidate.size()) > longest_compared) {
      continue;
    }
    if (const size_t distance = edit_distance(name, candidate); distance < too_far) {
      too_far = distance;
      remedy = "did you mean `" + candidate + "`?";
    }
  }
  return remedy;
}

}  // namespace weft::frontend

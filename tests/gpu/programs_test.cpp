// Every example beside WEFT_DATA and every app, with no schedule.
#include <map>
#include <ostream>

#include <algorithm>
#include <iostream>
#include "tests/gpu/trial.h"

namespace weft::test {
namespace {

struct Program {
  std::string name;
  bool is_app = false;

  std::string source() const { return is_app ? app_source(name) : example_source(name); }
};

void PrintTo(const Program& program, std::ostream* stream) {
  *stream << program.name;
}

/// An app whose steps run in one kernel. Each takes long to compile, so it gets one size.
struct Model {
  std::string name;
  std::string sizes;
  int steps = 0;  // At most, or for a tree its waves.
};

void PrintTo(const Model& model, std::ostream* stream) {
  *stream << model.name;
}

const std::vector<Model> models = {
    {"autoencoder", "N=63 H=32", 6},       {"conjugate_gradients", "N=300 tolerance=0 limit=4", 5},
    {"decode", "B=2 A=3 D=11 P=5 T=3", 8}, {"lstm", "T=4 B=16 I=32 H=32 L=2 D=1", 8},
    {"nasrnn", "T=4 B=2 I=5 H=128", 4},    {"seq2seq", "B=2 H=128 V=70 T=4", 4},
    {"skipnet", "B=3 L=4 D=128 F=32", 4},  {"tree_lstm", "N=63 I=8 H=32", 6},
};

std::vector<Program> programs(const std::vector<std::string>& names, bool are_apps) {
  std::vector<Program> programs;
  for (const std::string& name : names) {
    const bool has_own_test =
        name == "gated_resnet" || std::ranges::count(models, name, &Model::name) > 0;
    if (!are_apps || !has_own_test) {
      programs.push_back({name, are_apps});
    }
  }
  return programs;
}

const std::vector<std::string> examples = {
    "attention", "blur",           "conv2d",     "embedding_bag", "gcn",          "heat",
    "histogram", "lstm",           "matmul",     "mttkrp",        "qlinear",      "rmsnorm",
    "sddmm",     "shortest_paths", "skip_block", "softmax",       "sparse_merge", "spgemm",
    "spmv",      "tree_rnn",       "triangles"};

/// Where the usual small sizes would be too slow to interpret, or would leave a tile's loops short.
Data small_data(const Program& program) {
  static const std::map<std::string, Data> special = {
      {"attention", {"A=2 S=70 D=19"}},
      {"conv2d", {"N=2 H=9 W=11 C=5 M=19"}},
      {"lstm", {"T=3 B=9 H=11 L=2"}},
      {"qlinear", {"a_zero=128 a_scale=0.001 c_zero=10 c_scale=0.25"}},
      {"seq2seq", {"B=3 H=11 V=19 T=4"}},
      {"skipnet", {"B=9 L=3 D=11 F=19"}},
      {"smith_waterman", {"M=70 N=131"}},
      {"subgraphs", {"V=13", 9}},
      {"triangles", {"", 12}},
  };

  return special.contains(program.name) ? special.at(program.name) : Data();
}

/// For the apps, and for the examples that scatter, gather or recur in ways that no app does.
std::optional<Data> large_data(const Program& program) {
  static const std::map<std::string, Data> apps = {
      {"blur", {"H=200 W=300"}},
      {"heat", {"H=100 W=200 steps=4"}},

      {"matmul", {"M=128 K=64 N=128"}},
      {"mttkrp", {"I=1000 J=300 K=200 R=16", 8}},
      {"rmsnorm", {"N=100 D=1000"}},
      {"sddmm", {"M=2000 N=2000 R=16", 8}},
      {"smith_waterman", {"M=600 N=600"}},
      {"softmax", {"N=100 D=1000"}},
      {"sparse_add", {"M=4000 N=4000", 8}},
      {"spgemm", {"M=3000 K=3000 N=3000", 4}},
      {"spmm", {"M=1000 K=1000 N=32", 8}},
      {"spmv", {"M=4000 N=4000", 8}},
      {"triangles", {"V=2000", 8}},
  };
  static const std::map<std::string, Data> others = {
      {"embedding_bag", {"V=1000 D=32 P=8000 B=1000"}},
      {"histogram", {"H=300 W=400"}},
      {"shortest_paths", {"N=2000 hops=3", 8}},
      {"tree_rnn", {"N=1000 H=32"}},
  };
  const std::map<std::string, Data>& table = program.is_app ? apps : others;
  return table.contains(program.name) ? std::optional(table.at(program.name)) : std::nullopt;
}

class Programs : public testing::TestWithParam<Program> {};

// One test, since compiling is most of its time.
TEST_P(Programs, AgreeShareTheirWorkAndAssemble) {
  const Program& program = GetParam();
  if (!program.is_app && program.source().empty()) {
    GTEST_SKIP() << program.name << ".weft is missing; set WEFT_DATA to the data folder beside it";
  }
  Trial trial(program.source(), small_data(program));
  const driver::Compilation any_size = trial.compile(Sizes::Any);
  trial.simulate(any_size);
  const driver::Compilation fixed = trial.compile(Sizes::Fixed);
  trial.simulate(fixed);

  if (const std::optional<Data> large = large_data(program)) {
    trial.use(*large, Reference::Processor);
    const sim::Counts counts = trial.simulate(any_size);
    EXPECT_LT(counts.total().busiest_share(), 0.01) << to_string(counts);
    EXPECT_LT(counts.to_host.calls, 40) << "the host does some of the work";
    RecordProperty("busiest_share", std::to_string(counts.total().busiest_share()));
  }
  const auto assemble = program.is_app ? expect_no_local_memory : expect_cubin;
  assemble(any_size);
  assemble(fixed);
}

class Models : public testing::TestWithParam<Model> {};

TEST_P(Models, RunInOneLaunch) {
  Trial trial(app_source(GetParam().name), {GetParam().sizes});
  const driver::Compilation compilation = trial.compile(Sizes::Fixed);
  const sim::Counts counts = trial.simulate(compilation);
  // A second may copy the last step out.
  EXPECT_LE(counts.total().launches, 2) << schedule_text(compilation);
  // The outputs and the status are fetched at the end.
  EXPECT_LE(counts.to_host.calls, 4);
  const double barriers = static_cast<double>(counts.total().grid_barriers) / GetParam().steps;
  EXPECT_LT(barriers, 16);
  std::cout << barriers << " grid barriers a step\n";
  expect_no_spills(compilation);
}

TEST(Networks, TheGatedResnetAgrees) {
  Trial trial(app_source("gated_resnet"), {"B=3 Q=1 C=2"});
  EXPECT_GT(trial.simulate(trial.compile(Sizes::Fixed)).total().launches, 0);
}

INSTANTIATE_TEST_SUITE_P(Apps, Models, testing::ValuesIn(models),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Examples, Programs, testing::ValuesIn(programs(examples, false)),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Apps, Programs, testing::ValuesIn(programs({WEFT_APPS}, true)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace weft::test

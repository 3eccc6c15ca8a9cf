// oneDNN's primitives. Constant weights are reordered ahead into the layout that each asks for.
#include <dnnl.hpp>

#include <map>

#include "bench/harness/problem.h"

namespace weft::bench {
namespace {

using Descriptor = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;
constexpr auto inference = dnnl::prop_kind::forward_inference;

Descriptor floats(const dnnl::memory::dims& shape, Tag tag) {
  return {shape, dnnl::memory::data_type::f32, tag};
}

class OneDnn {
 public:
  explicit OneDnn(const Problem& problem)
      : problem_(problem),
        input_(floats({problem.rows, problem.is_product() ? problem.depth : problem.columns},
                      Tag::ab)),
        output_(floats({problem.rows, problem.columns}, Tag::ab)) {}

  Contender sgemm() const {
    return {Kind::Peer, "oneDNN sgemm", [&p = problem_] {
              dnnl::sgemm('N', 'N', p.rows, p.columns, p.depth, 1, p.input.data(), p.depth,
                          p.weights.data(), p.columns, 0, p.output.data(), p.columns);
            }};
  }

  Contender matmul() {
    const dnnl::memory::dims shape{problem_.depth, problem_.columns};
    const Tag layout = problem_.op == Operator::Linear ? Tag::any : Tag::ab;
    const dnnl::matmul::primitive_desc plan(engine_, input_, floats(shape, layout), output_);
    return with_weights("oneDNN matmul", plan, floats(shape, Tag::ab));
  }

  Contender inner_product() {
    const dnnl::memory::dims shape{problem_.columns, problem_.depth};
    const dnnl::inner_product_forward::primitive_desc plan(engine_, inference, input_,
                                                           floats(shape, Tag::any), output_);
    return with_weights("oneDNN inner product", plan, floats(shape, Tag::ba));
  }

  Contender rmsnorm() const {
    const auto flags = dnnl::normalization_flags::rms_norm | dnnl::normalization_flags::use_scale;
    const dnnl::layer_normalization_forward::primitive_desc plan(engine_, inference, input_,
                                                                 output_, rmsnorm_epsilon, flags);
    const dnnl::memory scale(floats({problem_.columns}, Tag::a), engine_, problem_.weights.data());
    return {Kind::Peer, "oneDNN", bind(plan, {{DNNL_ARG_SCALE, scale}})};
  }

  Contender softmax() const {
    const dnnl::softmax_forward::primitive_desc plan(
        engine_, inference, dnnl::algorithm::softmax_accurate, input_, output_, 1);
    return {Kind::Peer, "oneDNN", bind(plan, {})};
  }

 private:
  Contender with_weights(const char* name, const dnnl::primitive_desc& plan,
                         const Descriptor& given) {
    dnnl::memory original(given, engine_, problem_.weights.data());
    const Descriptor wanted = plan.weights_desc(0);
    if (wanted == given) {
      return {Kind::Peer, name, bind(plan, {{DNNL_ARG_WEIGHTS, original}})};
    }
    const Buffer storage(wanted.get_size() / sizeof(float) + 1);
    dnnl::memory reordered(wanted, engine_, storage.data());
    const double seconds = seconds_taken([&] {
      dnnl::reorder(original, reordered).execute(stream_, original, reordered);
      stream_.wait();
    });
    const auto run = [storage, call = bind(plan, {{DNNL_ARG_WEIGHTS, reordered}})] { call(); };
    return {Kind::Peer, name, run, seconds};
  }

  /// Calls the C interface, since the C++ one would convert the arguments on every call.
  std::function<void()> bind(const dnnl::primitive_desc& plan,
                             std::map<int, dnnl::memory> memories) const {
    memories[DNNL_ARG_SRC] = {input_, engine_, problem_.input.data()};
    memories[DNNL_ARG_DST] = {output_, engine_, problem_.output.data()};
    std::vector<dnnl_exec_arg_t> arguments;
    for (const auto& [role, memory] : memories) {
      arguments.push_back({role, memory.get()});
    }
    return [*this, memories, arguments, primitive = dnnl::primitive(plan)] {
      const int count = static_cast<int>(arguments.size());
      dnnl::error::wrap_c_api(
          dnnl_primitive_execute(primitive.get(), stream_.get(), count, arguments.data()),
          "oneDNN failed");
    };
  }

  const Problem& problem_;
  Descriptor input_;
  Descriptor output_;
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
};

}  // namespace

Contenders onednn_peers(const Problem& problem) {
  OneDnn library(problem);
  switch (problem.op) {
    case Operator::Sgemm:
      return {library.sgemm(), library.matmul()};
    case Operator::Linear:
      return {library.matmul(), library.inner_product()};
    case Operator::RmsNorm:
      return {library.rmsnorm()};
    case Operator::Softmax:
      return {library.softmax()};
  }
  return {};
}

}  // namespace weft::bench

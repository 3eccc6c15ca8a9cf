#include "logistic_join.h"
#include "sparse_harness.h"

int main() {
  const int customers = 8000;
  const int products = 3000;
  const int features = 500;
  app::Rows examples = app::random_rows(customers, products, 10, 1);
  const app::Rows of_customer = app::random_rows(customers, features, 6, 2);
  const app::Rows of_product = app::random_rows(products, features, 9, 3);
  const auto w = app::random_buffer<double>({features}, -1, 1, 4);
  weft::Buffer<double> gradient({features});

  weft::Buffer<double> expected({features});
  for (int c = 0; c < customers; ++c) {
    for (auto& [p, label] : examples[c]) {
      label = label < 0 ? -1 : 1;
      std::map<int, double> joined = of_customer[c];
      for (const auto& [f, value] : of_product[p]) {
        joined[f] += value;
      }
      double score = 0;
      for (const auto& [f, value] : joined) {
        score += value * w(f);
      }
      for (const auto& [f, value] : joined) {
        expected(f) -= label / (1 + std::exp(label * score)) * value;
      }
    }
  }

  const app::Csr<double> liked(examples, products);
  const app::Csr<double> customer(of_customer, features);
  const app::Csr<double> product(of_product, features);
  const auto call = [&] {
    logistic_join(liked.view(), customer.view(), product.view(), w, gradient);
  };
  return app::check_and_time(
      {"logistic_join 8000 x 3000 x 500", 1e-10, liked.entries(), "billion examples/s"}, call,
      gradient, expected);
}

// A user's program, built against the installed package.

#include <cornu/cornu.h>

#include <iostream>

int main() try {
  const auto slope = cornu::jit([](const cornu::Tensor& x) {
    return cornu::value_and_grad([&] { return cornu::ops::sum(x * x); }, {x}).gradients.front();
  });
  const cornu::Tensor x({21.0F}, {1});
  if (cornu::specs_of(slope(x)) != cornu::specs_of(x)) return 1;
  std::cout << cornu::backend_name() << ' ' << slope(x).item() << '\n';
} catch (const cornu::Error& error) {
  std::cout << "caught: " << error.what() << '\n';
}

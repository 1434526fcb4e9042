// Scans a vector of zeros, whose length is the first argument, and tests the result as such programs do.
#include <cnrt.h>

#include <cmath>
#include <vector>

extern "C" void logcumsumexp(const float *x, float *y, int before, int length, int after);

int main(int count, char **arguments) {
  const int length = count > 1 ? atoi(arguments[1]) : 20000;
  const size_t bytes = length * sizeof(float);
  std::vector<float> host(length);
  float *x, *y;
  CNRT_CHECK(cnrtMalloc((void **)&x, bytes));
  CNRT_CHECK(cnrtMalloc((void **)&y, bytes));
  CNRT_CHECK(cnrtMemcpy(x, host.data(), bytes, cnrtMemcpyHostToDev));
  logcumsumexp(x, y, 1, length, 1);
  CNRT_CHECK(cnrtMemcpy(host.data(), y, bytes, cnrtMemcpyDevToHost));
  for (int at = 0; at < length; ++at) {
    if (!(std::fabs(host[at] - std::log(at + 1.0)) < 1e-4)) return printf("wrong at %d\n", at), 1;
  }
  puts("the results are close");
}

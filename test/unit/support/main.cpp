#define CATCH_CONFIG_RUNNER
#include "support/catch.hpp"

#include <cstdlib>

int main(int argc, char** argv) {
  // Properties are seeded, so that a failure repeats. Set RC_PARAMS to try other seeds.
  setenv("RC_PARAMS", "seed=1 max_success=200", 0);
  return Catch::Session().run(argc, argv);
}

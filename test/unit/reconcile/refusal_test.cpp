#include "reconcile/refusal.hpp"

#include "support/catch.hpp"

namespace certkeeper::reconcile {

TEST_CASE("a refused owner reference names the right that our roles lack") {
  const auto error = kube::ApiError::fromResponse(
      403, R"({"kind":"Status","reason":"Forbidden","code":403,)"
           R"("message":"secrets \"a\" is forbidden: cannot set an ownerRef on a resource you can't delete"})");
  CHECK_THAT(explainRefusal({kube::resources::secret, "shop", "a"}, error, rotation::Dialect::Flags).message,
             Mentions("`delete` on secrets"));
}

} // namespace certkeeper::reconcile

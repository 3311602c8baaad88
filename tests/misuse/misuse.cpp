// Each block must fail to compile, with a message that names the concept which CMakeLists.txt gives for it.

#include <boule/compose/pipeline.hpp>
#include <boule/compose/transforms.hpp>
#include <boule/models/mean.hpp>
#include <boule/models/svr/svr.hpp>
#include <boule/optimize/random_search.hpp>
#include <boule/transfer/warm_start.hpp>

namespace boule::test::misuse {

/// Lacks rebind, so a tuner inside it could not be reached.
struct incomplete_wrapper : regressor_wrapper<mean_regressor> {
    [[nodiscard]] static constant_model fit(dataset_view data, const fit_context& context) {
        return mean_regressor::fit(data, context);
    }
};

[[maybe_unused]] void misuse([[maybe_unused]] const dataset& data) {
#if defined(MISUSE_WarmStartable)
    static_cast<void>(transfer(svr<rbf>{}, warm_start{}, data));
#elif defined(MISUSE_Tunable)
    static_cast<void>(tuned(mean_regressor{}, random_search{}));
#elif defined(MISUSE_Optimizer)
    static_cast<void>(tuned(svr<rbf>{}, k_fold{}));
#elif defined(MISUSE_Transform)
    static_cast<void>(pipeline(mean_regressor{}, mean_regressor{}));
#elif defined(MISUSE_Regressor)
    static_cast<void>(pipeline(standardize{}, standardize{}));
#elif defined(MISUSE_TransferStrategy)
    static_cast<void>(transfer(mean_regressor{}, standardize{}, data));
#elif defined(MISUSE_Kernel)
    static_cast<void>(svr<int>{});
#elif defined(MISUSE_RegressorWrapper)
    static_cast<void>(settle(incomplete_wrapper{regressor_wrapper<mean_regressor>({})}, data));
#else
    static_cast<void>(transfer(tuned(pipeline(standardize{}, svr<rbf>{}), random_search{}), no_transfer{}, data));
#endif
}

} // namespace boule::test::misuse

#pragma once

#include <boule/core/error.hpp>
#include <boule/core/state.hpp>
#include <boule/models/gaussian_process/function.hpp>

#include <memory>
#include <utility>

namespace boule::inline BOULE_ARCH::detail {

/// What a model keeps of a Gaussian process: the posterior on the training rows, or only a function on a random basis.
/// Copies share it.
template <Kernel K>
class fitted_process {
public:
    fitted_process(gp_posterior<K> posterior)
        : posterior_(std::make_shared<const gp_posterior<K>>(std::move(posterior))),
          function_(posterior_, &posterior_->function()) {}
    fitted_process(gp_function<K> function) : function_(std::make_shared<const gp_function<K>>(std::move(function))) {}

    [[nodiscard]] const gp_function<K>& get_function() const { return *function_; }
    [[nodiscard]] bool has_posterior() const { return posterior_ != nullptr; }

    /// Throws invalid_option unless has_posterior().
    [[nodiscard]] const gp_posterior<K>& get_posterior() const {
        require(has_posterior(), "random_basis is true, so the model has no variance; that needs the training rows");
        return *posterior_;
    }

    [[nodiscard]] state save() const { return has_posterior() ? posterior_->save() : function_->save(); }

    [[nodiscard]] static fitted_process load(const state_reader& in) {
        return in.has("random_basis") ? fitted_process(gp_function<K>::load(in)) : gp_posterior<K>::load(in);
    }

private:
    std::shared_ptr<const gp_posterior<K>> posterior_;
    std::shared_ptr<const gp_function<K>> function_;
};

} // namespace boule::inline BOULE_ARCH::detail

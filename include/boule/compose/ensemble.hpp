#pragma once

#include <boule/compose/blend_model.hpp>
#include <boule/core/options.hpp>
#include <boule/core/regressor_wrapper.hpp>

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// The mean of several fits of one regressor that differ only in their seeds. It suits networks, whose errors depend
/// on their starting weights.
template <Regressor R>
class ensemble : public regressor_wrapper<R> {
public:
    /// Throws invalid_option unless `member_count` is from 1 to 1,000.
    ensemble(R regressor, std::size_t member_count)
        : regressor_wrapper<R>(std::move(regressor)), member_count_(member_count) {
        at_least(1).at_most(1000).check("member_count", static_cast<double>(member_count));
    }

    [[nodiscard]] blend_model fit(dataset_view data, const fit_context& context = {}) const {
        std::vector<std::optional<any_model>> fitted(member_count_);
        context.for_each(member_count_, [&](std::size_t m) { fitted[m] = this->inner().fit(data, context.child(m)); });
        std::vector<any_model> members;
        fit_summary summary{.method = "ensemble"};
        for (std::optional<any_model>& member : fitted) {
            summary.parts.push_back(members.emplace_back(std::move(member).value()).summary());
        }
        return {std::move(members), std::vector(member_count_, 1 / static_cast<double>(member_count_)),
                std::move(summary)};
    }

    template <Regressor Other>
    [[nodiscard]] ensemble<Other> rebind(Other other) const {
        return {std::move(other), member_count_};
    }
    [[nodiscard]] static dataset_view get_inner_rows(dataset_view data, const fit_context& /*context*/) { return data; }

private:
    std::size_t member_count_;
};

} // namespace boule::inline BOULE_ARCH

#pragma once

#include <boule/compose/any_regressor.hpp>
#include <boule/core/metric.hpp>
#include <boule/core/options.hpp>
#include <boule/stats/out_of_fold.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// How a member's fit on all the rows uses its model from the last fold. A member that learns its structure from a
/// sample can differ much between two fits, and the held-out error then does not describe the final one.
enum class fold_model_use : std::uint8_t {
    none,
    /// If there is one fold, its model is kept where the final one has clearly more error on that fold's test rows.
    fallback,
    warm_start, ///< The final fit is fit_from that model, which is also the fallback.
};

struct blend_member {
    std::string name;
    any_regressor regressor;
    /// If set, fitted on all the rows in place of `regressor`: an equivalent that is too costly for every fold.
    std::optional<any_regressor> final_regressor{};
    fold_model_use fold_model = fold_model_use::none;

    [[nodiscard]] const any_regressor& get_final_regressor() const {
        return final_regressor ? *final_regressor : regressor;
    }
};

struct blend_options {
    /// With n rows or groups, caution / (n + caution) of the weight goes by each member's own error alone, which is
    /// far less noisy than their best combination. About 100 suits alike members and few rows.
    double caution = 0;
    std::optional<any_metric> metric{}; ///< What the weights minimise. Unset: see get_common_metric.
    /// For squared error: large errors count in proportion to their size, not its square, and no member's prediction
    /// counts as more than three RMSEs from the members' weighted median. It suits members that sometimes err wildly.
    bool robust = false;

    void fields(auto& field) {
        field("caution", caution, at_least(0));
        field("robust", robust);
    }
};

/// The members' metric if they all have the same, and otherwise squared error.
[[nodiscard]] inline any_metric get_common_metric(std::span<const blend_member> members) {
    any_metric first = members.empty() ? any_metric() : members[0].regressor.get_metric();
    const auto has_same_metric = [&](const blend_member& member) {
        return member.regressor.get_metric().get_name() == first.get_name();
    };
    return std::ranges::all_of(members, has_same_metric) ? first : any_metric();
}

/// What one fold learns from, where that differs from the data. Each field may be empty.
struct fold_variant {
    std::vector<blend_member> members{}; ///< Replace the blend's, in the same order.
    std::vector<double> outputs{};       ///< The data's, less offsets that are added back to the predictions.
    std::vector<double> weights{};       ///< For training; scores use the data's.

    [[nodiscard]] dataset_view apply(dataset_view data) const {
        data.outputs = outputs.empty() ? data.outputs : vector_view(outputs);
        data.weights = weights.empty() ? data.weights : vector_view(weights);
        return data;
    }

    /// Fits member `index`, which is `regressor` unless `members` replaces it, and predicts the fold's test rows.
    [[nodiscard]] fold_fit<any_model> fit_member(const any_regressor& regressor, std::size_t index, dataset_view data,
                                                 const fold& rows, const fit_context& context) const {
        fold_fit<any_model> fitted =
            fit_fold(members.empty() ? regressor : members[index].regressor, apply(data), rows, context);
        for (std::size_t i = 0; i < fitted.predictions.size() && !outputs.empty(); ++i) {
            fitted.predictions[i] += data.outputs[rows.test[i]] - outputs[rows.test[i]];
        }
        return fitted;
    }
};

} // namespace boule::inline BOULE_ARCH

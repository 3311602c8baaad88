#pragma once

#include <boule/core/state.hpp>
#include <boule/models/trees/tree_model.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Trees whose sum is the log-odds of yes. A ProbabilityModel; predict gives the same probability.
class logistic_tree_model {
public:
    /// Throws invalid_state unless the link of `model` is the logit.
    explicit logistic_tree_model(tree_model model) : model_(std::move(model)) {
        require<invalid_state>(model_.trees().link == tree_link::logit, "the link of the trees is ",
                               name_of(model_.trees().link), "; expected logit");
    }

    [[nodiscard]] const tree_model& get_tree_model() const { return model_; }
    [[nodiscard]] std::size_t inputs() const { return model_.inputs(); }
    [[nodiscard]] std::size_t scratch_size() const { return model_.scratch_size(); }
    [[nodiscard]] fit_summary summary() const { return model_.summary(); }

    [[nodiscard]] double predict(std::span<const double> row, std::span<double> scratch) const {
        return model_.predict(row, scratch);
    }
    template <class Deferred = void>
    [[nodiscard]] std::vector<double> predict(matrix_view rows) const {
        return model_.predict<Deferred>(rows);
    }

    [[nodiscard]] double predict_probability(std::span<const double> row, std::span<double> scratch) const {
        return predict(row, scratch);
    }
    template <class Deferred = void>
    [[nodiscard]] std::vector<double> predict_probability(matrix_view rows) const {
        return predict<Deferred>(rows);
    }

    [[nodiscard]] static std::string kind() { return "logistic_trees"; }

    template <class Deferred = void>
    [[nodiscard]] state save() const {
        return model_.save<Deferred>();
    }
    template <class Deferred = void>
    [[nodiscard]] static logistic_tree_model load(const state_reader& in) {
        return logistic_tree_model(tree_model::load<Deferred>(in));
    }

private:
    tree_model model_;
};

} // namespace boule::inline BOULE_ARCH

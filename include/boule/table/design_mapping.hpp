#pragma once

#include <boule/design/design_space.hpp>
#include <boule/design/goal.hpp>
#include <boule/table/table.hpp>

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Converts between a row of a model's inputs and a point of the variables that an operator can set. They differ where
/// an input follows from the others. This base class is the identity.
class design_mapping {
public:
    using row_function = std::function<double(std::span<const double>)>;

    /// `variable_names` has a name for each value of a point.
    explicit design_mapping(std::vector<std::string> variable_names) : variable_names_(std::move(variable_names)) {}
    virtual ~design_mapping() = default;

    [[nodiscard]] const std::vector<std::string>& get_variable_names() const { return variable_names_; }

    /// The variable for which `name` is an alias, or else `name`. Throws invalid_option for an input that cannot be
    /// set.
    [[nodiscard]] virtual std::string resolve_alias(std::string_view name) const { return std::string(name); }

    [[nodiscard]] virtual std::vector<double> to_point(std::span<const double> row) const {
        return {row.begin(), row.end()};
    }
    [[nodiscard]] virtual std::vector<double> to_row(std::span<const double> point) const {
        return {point.begin(), point.end()};
    }
    /// The inputs of the Gaussian process that chooses the next runs.
    [[nodiscard]] virtual std::vector<double> to_features(std::span<const double> point) const {
        return {point.begin(), point.end()};
    }

    /// The half-width, at `coverage`, of the error in `predict(to_row(point))` that is due to the error of to_row.
    [[nodiscard]] virtual double propagate_error(const row_function& /*predict*/, std::span<const double> /*point*/,
                                                 double /*coverage*/) const {
        return 0;
    }

    /// Adds the process's constraints to `space`, and appends to `responses` those that the mapping itself predicts.
    virtual void extend_problem(design_space& /*space*/, std::vector<response>& /*responses*/) const {}

    /// Prepares `rows`, which has a column for each of the model's inputs, to be carried out: rounds or adds columns.
    virtual void finalize_table(table& /*rows*/) const {}

private:
    std::vector<std::string> variable_names_;
};

} // namespace boule::inline BOULE_ARCH

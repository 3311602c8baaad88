#pragma once

#include <boule/core/error.hpp>
#include <boule/core/matrix.hpp>
#include <boule/design/value_span.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// Keeps a weighted sum of a point's values within a span. Equal ends make it an equality.
struct linear_constraint {
    std::vector<double> weights{}; ///< One for each input.
    value_span span{};
    std::string text{}; ///< How messages name it.

    /// Whether `point` keeps it, to within 1e-10 of the sum of the terms' magnitudes.
    [[nodiscard]] bool allows(std::span<const double> point) const {
        double sum = 0;
        double tolerance = 0;
        for (std::size_t j = 0; j < weights.size(); ++j) {
            sum += weights[j] * point[j];
            tolerance += 1e-10 * std::abs(weights[j] * point[j]);
        }
        return sum >= span.low - tolerance && sum <= span.high + tolerance;
    }
};

/// The index of the input that has a name, or nothing.
using input_lookup = std::function<std::optional<std::size_t>(std::string_view)>;

namespace detail {

/// Reads sums of products. A name may hold operators, as in "pull rate (mm/h)", so the longest one that fits is taken.
class constraint_parser {
public:
    constraint_parser(std::string_view text, std::span<const std::string> names, input_lookup find_input)
        : text_(text), rest_(text), names_(names), find_input_(std::move(find_input)) {}

    [[nodiscard]] std::vector<linear_constraint> parse_constraints() {
        std::vector<linear_constraint> constraints;
        std::vector<double> left = parse_sum();
        while (!rest_.empty() || constraints.empty()) {
            const bool is_upper = consume("<=") || consume("≤");
            const bool is_lower = !is_upper && (consume(">=") || consume("≥"));
            check(is_upper || is_lower || consume("==") || consume("="), "it needs one of <=, >= and =");
            const std::vector<double> right = parse_sum();
            const double bound = right.back() - left.back();
            linear_constraint next{{}, {is_upper ? -infinity : bound, is_lower ? infinity : bound}, text_};
            for (std::size_t j = 0; j < names_.size(); ++j) {
                next.weights.push_back(left[j] - right[j]);
            }
            check(std::ranges::any_of(next.weights, [](double weight) { return weight != 0; }), "it limits no input");
            constraints.push_back(std::move(next));
            left = right;
        }
        return constraints;
    }

private:
    static constexpr std::string_view delimiters = "+-*/<>=\xe2"; // the last begins ≤ and ≥

    void check(bool condition, const std::string& reason) const {
        require(condition, "the constraint \"", text_, "\" cannot be read: ", reason);
    }

    bool consume(std::string_view token) {
        rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
        const bool is_present = rest_.starts_with(token);
        rest_.remove_prefix(is_present ? token.size() : 0);
        return is_present;
    }

    /// The weight of each input, then the constant.
    [[nodiscard]] std::vector<double> parse_sum() {
        std::vector<double> sum(names_.size() + 1);
        for (bool is_first = true;; is_first = false) {
            const bool has_plus = consume("+");
            const bool has_minus = consume("-");
            if (!is_first && !has_plus && !has_minus) {
                return sum;
            }
            double weight = has_minus ? -1 : 1;
            std::size_t index = names_.size();
            for (bool is_divisor = false;;) {
                const auto [number, input] = parse_factor();
                check(!input || (index == names_.size() && !is_divisor),
                      "it must be linear, so an input may be multiplied only by a number");
                index = input.value_or(index);
                weight = is_divisor ? weight / number : weight * number;
                is_divisor = consume("/");
                if (!is_divisor && !consume("*")) {
                    break;
                }
            }
            sum[index] += weight;
            check(std::isfinite(sum[index]), "a number in it is not finite");
        }
    }

    /// A number, an input, or a number before an input as in "2 b".
    [[nodiscard]] std::pair<double, std::optional<std::size_t>> parse_factor() {
        consume("");
        if (const std::optional<std::size_t> input = parse_name()) {
            return {1, input};
        }
        const std::string_view word = rest_.substr(0, rest_.find_first_of(delimiters));
        double number = 0;
        const auto parsed = std::from_chars(std::to_address(rest_.begin()), std::to_address(rest_.end()), number);
        const bool is_number = parsed.ec == std::errc{};
        rest_.remove_prefix(is_number ? static_cast<std::size_t>(parsed.ptr - std::to_address(rest_.begin())) : 0);
        consume("");
        const std::optional<std::size_t> input = is_number ? parse_name() : std::nullopt;
        check(is_number && (rest_.empty() || delimiters.contains(rest_.front())),
              word.empty() ? std::string("a number or an input is missing beside an operator")
                           : concat('"', word.substr(0, word.find_last_not_of(' ') + 1),
                                    "\" is neither a number nor an input; the inputs are ", join(names_)));
        return {number, input};
    }

    [[nodiscard]] std::optional<std::size_t> parse_name() {
        for (std::size_t end = rest_.size(); end > 0; --end) {
            if (end < rest_.size() && !delimiters.contains(rest_[end])) {
                continue;
            }
            std::string_view name = rest_.substr(0, rest_.find_last_not_of(' ', end - 1) + 1);
            if (name.size() > 2 && name.front() == name.back() && std::string_view("'\"`").contains(name.front())) {
                name = name.substr(1, name.size() - 2);
            }
            if (const std::optional<std::size_t> input = find_input_(name)) {
                rest_.remove_prefix(end);
                return input;
            }
        }
        return std::nullopt;
    }

    std::string text_;
    std::string_view rest_;
    std::span<const std::string> names_;
    input_lookup find_input_;
};

} // namespace detail

/// Reads `text` such as "a + 2*b <= 10", "a >= b" or "1 <= a - b <= 3", which gives two constraints. `names` are the
/// inputs' and `find_input` finds one of them. Throws invalid_option, quoting `text` and the fault.
[[nodiscard]] inline std::vector<linear_constraint>
parse_constraints(std::string_view text, std::span<const std::string> names, input_lookup find_input) {
    return detail::constraint_parser(text, names, std::move(find_input)).parse_constraints();
}

} // namespace boule::inline BOULE_ARCH

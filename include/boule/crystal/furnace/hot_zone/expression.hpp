#pragma once

#include <boule/core/error.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <functional>
#include <memory>
#include <numbers>
#include <span>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH::furnace::detail {

[[nodiscard]] constexpr bool is_identifier_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

/// A recursive-descent evaluator of + - * / ^, parentheses, numbers, variables and functions.
class expression_evaluator {
public:
    using variable_lookup = std::function<double(std::string_view)>;

    static constexpr std::size_t max_length = 1000; // also bounds the depth of recursion

    /// Throws invalid_option for a syntax error.
    [[nodiscard]] static double evaluate(std::string_view text, const variable_lookup& get_variable) {
        require(text.size() <= max_length, "an expression has ", text.size(), " characters; the limit is ", max_length);
        expression_evaluator parser(text, get_variable);
        const double value = parser.parse_sum();
        parser.expect(parser.rest_.empty(), "an operator");
        return value;
    }

private:
    expression_evaluator(std::string_view text, const variable_lookup& get_variable)
        : text_(text), rest_(text), get_variable_(&get_variable) {}

    void expect(bool condition, const char* expected) const {
        require(condition, "in \"", text_, "\", expected ", expected, " at character ",
                text_.size() - rest_.size() + 1);
    }

    /// Skips spaces, and then `symbol` if it is next.
    bool consume(char symbol) {
        rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
        const bool is_next = rest_.starts_with(symbol);
        rest_.remove_prefix(is_next ? 1 : 0);
        return is_next;
    }

    double parse_sum() {
        for (double value = parse_product();;) {
            if (consume('+')) {
                value += parse_product();
            } else if (consume('-')) {
                value -= parse_product();
            } else {
                return value;
            }
        }
    }

    double parse_product() {
        for (double value = parse_power();;) {
            if (consume('*')) {
                value *= parse_power();
            } else if (consume('/')) {
                value /= parse_power();
            } else {
                return value;
            }
        }
    }

    double parse_power() {
        if (consume('-')) {
            return -parse_power();
        }
        const double base = parse_operand();
        return consume('^') ? std::pow(base, parse_power()) : base;
    }

    double parse_operand() {
        double value = 0;
        if (consume('(')) {
            value = parse_sum();
            expect(consume(')'), ")");
            return value;
        }
        if (!rest_.empty() && (rest_[0] == '.' || (rest_[0] >= '0' && rest_[0] <= '9'))) {
            const char* const first = std::to_address(rest_.begin());
            const auto parsed = std::from_chars(first, std::to_address(rest_.end()), value);
            expect(parsed.ec == std::errc{}, "a finite number");
            rest_.remove_prefix(static_cast<std::size_t>(parsed.ptr - first));
            return value;
        }
        const std::string_view name(rest_.begin(), std::ranges::find_if_not(rest_, is_identifier_character));
        expect(!name.empty(), "a number, a name or (");
        rest_.remove_prefix(name.size());
        if (!consume('(')) {
            return name == "pi" ? std::numbers::pi : (*get_variable_)(name);
        }
        std::vector<double> arguments;
        do {
            arguments.push_back(parse_sum());
        } while (consume(','));
        expect(consume(')'), ", or )");
        return call_function(name, arguments);
    }

    [[nodiscard]] double call_function(std::string_view name, std::span<const double> arguments) const {
        const double x = arguments[0];
        if (name == "min" || name == "max") {
            return name == "min" ? std::ranges::min(arguments) : std::ranges::max(arguments);
        }
        if (name == "interpolate" && arguments.size() >= 3 && arguments.size() % 2 == 1) {
            double value = arguments[2];
            for (std::size_t i = 3; i < arguments.size(); i += 2) {
                require(arguments[i] > arguments[i - 2], "in \"", text_, "\", the positions of interpolate must rise");
                const double share = (x - arguments[i - 2]) / (arguments[i] - arguments[i - 2]);
                value += std::clamp(share, 0.0, 1.0) * (arguments[i + 1] - arguments[i - 1]);
            }
            return value;
        }
        const double radians = x * std::numbers::pi / 180;
        for (const auto& [known, value] : {std::pair<std::string_view, double>{"abs", std::abs(x)},
                                           {"sqrt", std::sqrt(x)},
                                           {"sin", std::sin(radians)},
                                           {"cos", std::cos(radians)},
                                           {"tan", std::tan(radians)}}) {
            if (name == known && arguments.size() == 1) {
                return value;
            }
        }
        fail<invalid_option>(
            "in \"", text_, "\", there is no function ", name, " of ", arguments.size(),
            " arguments; the functions are abs(x), sqrt(x), sin, cos and tan(degrees), min(..), max(..) "
            "and interpolate(x, x1, y1, x2, y2, ..)");
    }

    std::string_view text_;
    std::string_view rest_;
    const variable_lookup* get_variable_;
};

} // namespace boule::inline BOULE_ARCH::furnace::detail

#pragma once

#include <boule/core/config.hpp>
#include <boule/text/detail/unit_table.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace boule::inline BOULE_ARCH {

/// value × scale + offset. A difference of two values takes the scale alone.
struct unit_conversion {
    double scale = 1;
    double offset = 0;

    [[nodiscard]] double operator()(double value) const { return (value * scale) + offset; }
};

namespace detail {

[[nodiscard]] inline std::optional<unit_conversion> find_simple_conversion(std::string_view from, std::string_view to) {
    if (from == to) {
        return unit_conversion{};
    }
    const auto find = [](std::string_view spelling) {
        const std::string key = std::string(1, '|').append(spelling).append(1, '|');
        return std::ranges::find_if(
            known_units, [&](const unit_entry& unit) { return unit.spellings.find(key) != std::string_view::npos; });
    };
    const auto* source = find(from);
    const auto* target = find(to);
    if (source == known_units.end() || target == known_units.end() || source->quantity.empty() ||
        source->quantity != target->quantity) {
        return std::nullopt;
    }
    return unit_conversion{source->scale / target->scale, (source->offset - target->offset) / target->scale};
}

/// A unit's symbol with its exponent: cm and -2.
struct unit_factor {
    std::string_view symbol{};
    int exponent = 1;
};

/// The factors of "mm/h", "mm h^-1", "cm²/(K·min)" or "1/cm2". Every factor after a slash is in the denominator.
[[nodiscard]] inline std::vector<unit_factor> parse_unit_factors(std::string_view unit) {
    const auto take = [&unit](std::string_view prefix) {
        const bool is_found = unit.starts_with(prefix);
        unit.remove_prefix(is_found ? prefix.size() : 0);
        return is_found;
    };
    std::vector<unit_factor> factors;
    for (int sign = 1; !unit.empty();) {
        if (take("/")) {
            sign = -1;
        } else if (!(take(" ") || take("*") || take("·") || take("deg ") || take("Deg ") || take("(") || take(")") ||
                     (factors.empty() && take("1")))) {
            std::size_t size = unit.size();
            for (const std::string_view end :
                 {"/", " ", "*", "·", "(", ")", "^", "-", "⁻", "1", "2", "3", "¹", "²", "³"}) {
                size = std::min(size, unit.find(end, 1));
            }
            unit_factor& factor = factors.emplace_back(unit.substr(0, size), sign);
            unit.remove_prefix(size);
            take("^");
            factor.exponent *= take("-") || take("⁻") ? -1 : 1;
            factor.exponent *= take("1") || take("¹") ? 1 : take("2") || take("²") ? 2 : take("3") || take("³") ? 3 : 1;
        }
    }
    return factors;
}

} // namespace detail

/// How to express a value in another unit, such as °F as K, mm/h as mm/min or 1/cm² as mm^-2. Nothing if the units
/// measure different things, or if they are spelt differently and one is not known.
[[nodiscard]] inline std::optional<unit_conversion> conversion_between(std::string_view from, std::string_view to) {
    if (const std::optional<unit_conversion> direct = detail::find_simple_conversion(from, to)) {
        return direct;
    }
    const std::vector<detail::unit_factor> sources = detail::parse_unit_factors(from);
    const std::vector<detail::unit_factor> targets = detail::parse_unit_factors(to);
    if (sources.empty() || sources.size() != targets.size()) {
        return std::nullopt;
    }
    unit_conversion product;
    for (std::size_t k = 0; k < sources.size(); ++k) {
        const auto factor = detail::find_simple_conversion(sources[k].symbol, targets[k].symbol);
        if (!factor || sources[k].exponent != targets[k].exponent) {
            return std::nullopt;
        }
        if (sources.size() == 1 && sources[k].exponent == 1) {
            return factor; // with its offset
        }
        const double scale = std::pow(factor->scale, std::abs(sources[k].exponent));
        product.scale = sources[k].exponent > 0 ? product.scale * scale : product.scale / scale;
    }
    return product;
}

} // namespace boule::inline BOULE_ARCH
